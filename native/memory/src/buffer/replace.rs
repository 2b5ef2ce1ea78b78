//! Calls that give a buffer other blocks. They refuse while anything uses the old ones.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use tandem_base::{Result, ensure};

use super::{InteropDataBuffer, PIN, State};
use crate::{Block, Device, Side, Tick};

const SIDES: [Side; 2] = [Side::Primary, Side::Special];

impl InteropDataBuffer {
    /// Grows to `length` elements, keeping the contents and adding zeros. It never shrinks.
    pub fn expand(&self, length: usize) -> Result<()> {
        let bytes = self.dtype.bytes(length)?;
        let spaces_of =
            |state: &State| state.blocks.each_ref().map(|b| b.as_ref().map(Block::space));
        let check = |state: &State| {
            state.check_writable()?;
            let foreign = state.blocks.iter().flatten().any(Block::is_foreign);
            ensure!(!foreign, State, "mapped, wrapped or external memory cannot be expanded");
            Ok(())
        };
        loop {
            let state = self.state.lock();
            check(&state)?;
            let spaces = spaces_of(&state);
            drop(state);
            if length <= self.length() {
                return Ok(());
            }
            let mut grown = [None, None];
            for (block, space) in grown.iter_mut().zip(spaces) {
                let allocate = |space| Block::allocate(space, bytes, self.budget.as_ref());
                *block = space.map(allocate).transpose()?.map(Block::zeroed).transpose()?;
            }
            let done = self.exclusively(|state| {
                check(state)?;
                if spaces_of(state) != spaces || length <= self.length() {
                    return Ok(false);
                }
                state.wait_for_host()?;
                for side in SIDES.into_iter().filter(|&side| state.ticks.is_current(side)) {
                    if let (Some(old), Some(new)) =
                        (&state.blocks[side as usize], &grown[side as usize])
                    {
                        // SAFETY: the old block holds the buffer's bytes, and the new one is ours.
                        unsafe { new.fill_from(old.address(), old.space(), self.bytes())? };
                    }
                }
                std::mem::swap(&mut state.blocks, &mut grown);
                state.shared_with = None;
                self.length.store(length, Relaxed);
                Ok(true)
            })?;
            if done {
                return Ok(());
            }
        }
    }

    /// Makes `block` the side that its space belongs to, and the only current one. If its length
    /// is not the buffer's, the buffer takes that length and drops its other side.
    pub fn set_side(&self, block: Block) -> Result<()> {
        Self::check_alignment(block.address(), self.dtype)?;
        let (device, length) = (block.space().device(), block.bytes() / self.dtype.size());
        let side = Side::of(device);
        ensure!(!self.is_mapped(), State, "the memory of a mapped file cannot be replaced");
        self.exclusively(|state| {
            state.check_writable()?;
            state.attach(device)?;
            if self.length.swap(length, Relaxed) != length {
                state.blocks[side.other() as usize] = None;
            }
            state.persistent = false;
            state.install(side, block);
            state.ticks.tick(side, Tick::Write);
            Ok(())
        })
    }

    /// Moves the special side to `device`. For the CPU, it brings the data home and drops that side.
    pub fn set_device(&self, device: Device) -> Result<()> {
        while self.device() != device {
            ensure!(!self.is_constant(), ReadOnly, "a constant buffer stays on its device");
            // Data that is only on the old device needs somewhere to go.
            let bytes = self.bytes();
            let moved = if device == Device::Cpu {
                self.sync(Side::Primary)?;
                None
            } else if self.state.lock().blocks[Side::Special as usize].is_some() {
                Some(Block::allocate(device.space(), bytes, self.budget.as_ref())?.zeroed()?)
            } else {
                None
            };
            self.exclusively(|state| {
                let old = state.blocks[Side::Special as usize].as_ref();
                match moved.zip(old) {
                    Some((new, old)) if bytes == self.bytes() => {
                        if state.has_lost_device() && state.ticks.is_current(Side::Primary) {
                            state.ticks.tick(Side::Primary, Tick::Write);
                        } else {
                            // SAFETY: the old block holds the buffer's bytes, and the new one is ours.
                            unsafe { new.fill_from(old.address(), old.space(), bytes)? };
                        }
                        state.install(Side::Special, new);
                    }
                    None if state.ticks.is_current(Side::Primary) => {
                        state.blocks[Side::Special as usize] = None;
                        state.ticks.tick(Side::Primary, Tick::Write);
                    }
                    // Another thread changed the buffer while the lock was open: look again.
                    _ => return Ok(()),
                }
                state.device = device;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Runs `change` with the gate shut, so that no claim or borrow exists or can begin.
    fn exclusively<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        ensure!(state.holds.iter().all(|&open| open == 0), State, "the buffer is leased or locked");
        let shut = self.gate.fetch_update(SeqCst, Relaxed, |gate| (gate < PIN).then_some(0));
        ensure!(shut.is_ok(), State, "the buffer is in use by another call");
        self.mark().wait_for_all();
        let outcome = change(&mut state);
        self.primary.store(state.address(Side::Primary), Relaxed);
        self.publish(&state);
        outcome
    }
}
