//! One array of elements with a primary (host) and a special (device) side.

mod borrow;
mod checks;
mod claim;
mod file;
mod hold;
mod parts;
mod replace;
mod shared;
pub(crate) mod spare;
mod state;
mod transfer;

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

pub use borrow::Writable;
pub use checks::{Check, Checks};
pub use claim::{Access, Claim};
pub use file::{FileId, MappedFile};
pub use hold::{Hold, HoldKind};
use parking_lot::{Mutex, MutexGuard};
pub use shared::Exposure;
pub use spare::Blank;
use state::State;
use tandem_base::{DType, Result, ensure};
use tandem_slots::Mark;
pub use transfer::transfer;

use crate::{Block, Budget, Device, Side, Space, Tick, counters};

/// Set while the primary side is current, so a host read would change no tick's meaning.
const HOST_READS: usize = 1;
/// Set while only the primary side is current and it is writable: likewise for a host write.
const HOST_WRITES: usize = 2;
const PIN: usize = 4;

/// What a new side holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Zeros,
    /// For a caller that writes every element before any user can read one.
    Unspecified,
}

/// Its lock covers check, copy and tick. It is never held across a kernel, an allocation or
/// another buffer's lock.
pub struct InteropDataBuffer {
    dtype: DType,
    /// The pin count and the two flags above, so the host's common case takes no lock.
    gate: AtomicUsize,
    /// Copies of the state's, which change only while the gate is shut and unpinned.
    primary: AtomicPtr<u8>,
    length: AtomicUsize,
    /// The one mark under which locks may borrow it, once it has one.
    mark: AtomicU64,
    /// True for a small result until anything but a claim or a borrow on the host uses it.
    untouched: AtomicBool,
    /// Where a missing primary side is allocated.
    host_space: Space,
    budget: Option<Arc<Budget>>,
    /// What the primary side lies in. It comes before the state, so that it ends before the memory.
    file: OnceLock<Box<dyn MappedFile>>,
    state: Mutex<State>,
}

impl InteropDataBuffer {
    /// A buffer whose one side is all of `block`.
    pub fn adopt(block: Block, dtype: DType, read_only: bool) -> Result<Arc<Self>> {
        Self::check_alignment(block.address(), dtype)?;
        let length = block.bytes() / dtype.size();
        Ok(Self::over(block, dtype, length, read_only, None))
    }

    /// Has its end bring the primary side up to date, after a raw tick has left it stale.
    pub fn make_persistent(&self) {
        self.state.lock().persistent = true;
    }

    pub fn check_alignment(address: NonNull<u8>, dtype: DType) -> Result<()> {
        let size = dtype.size();
        let aligned = address.addr().get().is_multiple_of(size);
        ensure!(aligned, Argument, "{dtype} needs {size}-byte alignment, which {address:p} lacks");
        Ok(())
    }

    #[inline]
    pub(crate) fn over(
        block: Block,
        dtype: DType,
        length: usize,
        read_only: bool,
        budget: Option<&Arc<Budget>>,
    ) -> Arc<Self> {
        let on_host = block.space().device() == Device::Cpu;
        let host_space = if on_host { block.space() } else { Space::Host };
        let state = State::new(block, read_only);
        counters::add_buffers(1);
        Arc::new(Self {
            dtype,
            gate: state.flags().into(),
            primary: state.address(Side::Primary).into(),
            length: length.into(),
            mark: Mark::NONE.0.into(),
            untouched: false.into(),
            host_space,
            budget: budget.cloned(),
            file: OnceLock::new(),
            state: Mutex::new(state),
        })
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.length.load(Relaxed)
    }

    /// How many elements of `dtype` it holds: its own, or complex ones' parts, or pairs of reals.
    #[inline]
    pub fn length_as(&self, dtype: DType) -> usize {
        self.bytes() >> dtype.size().trailing_zeros()
    }

    /// Null if that side is not allocated.
    pub fn address(&self, side: Side) -> *mut u8 {
        self.state.lock().address(side)
    }

    /// The device of its special side, or the CPU if it has none.
    pub fn device(&self) -> Device {
        self.state.lock().device
    }

    pub fn locality(&self) -> i32 {
        self.state.lock().ticks.locality()
    }

    pub fn is_read_only(&self) -> bool {
        self.state.lock().read_only
    }

    pub fn is_constant(&self) -> bool {
        self.state.lock().constant
    }

    /// The budget that its blocks count against.
    pub fn budget(&self) -> Option<&Arc<Budget>> {
        self.budget.as_ref()
    }

    /// Whether a user's manager lent one of its blocks.
    pub fn is_managed(&self) -> bool {
        self.state.lock().blocks.iter().flatten().any(Block::is_managed)
    }

    /// Takes the blocks that it has now off its budget.
    pub fn leave_budget(&self) {
        self.state.lock().blocks.iter_mut().flatten().for_each(Block::leave_budget);
    }

    /// Its share of the live bytes.
    pub fn live_bytes(&self) -> usize {
        self.state.lock().blocks.iter().flatten().map(Block::live_bytes).sum()
    }

    /// Gives the special side to `device`, unless another device has it. Nothing moves yet.
    pub fn attach(&self, device: Device) -> Result<()> {
        self.untouched.store(false, Relaxed);
        self.state.lock().attach(device)
    }

    /// The device that raw calls on `side` mean.
    pub fn device_of(&self, side: Side) -> Device {
        match (side, self.device()) {
            (Side::Primary, _) => Device::Cpu,
            (Side::Special, Device::Cpu) => Device::DEFAULT_SPECIAL,
            (Side::Special, device) => device,
        }
    }

    /// Allocates `side`, filled with zeros, if it is missing. It stays stale.
    pub fn allocate_side(&self, side: Side) -> Result<()> {
        self.lock_with(self.device_of(side), Contents::Zeros).map(drop)
    }

    /// ND4J's raw tick: it declares `side` current without copying anything.
    pub fn tick(&self, side: Side, tick: Tick) -> Result<()> {
        let mut state = self.lock_with(self.device_of(side), Contents::Zeros)?;
        if tick == Tick::Write {
            state.check_writable()?;
        }
        // Nobody may see what a block held before, or make a read-only buffer's data differ.
        if state.unfilled[side as usize] || state.read_only {
            self.refresh(&mut state, side)?;
        }
        state.ticks.tick(side, tick);
        self.publish(&state);
        Ok(())
    }

    /// Copies to `side` if it is stale, then ticks a read of it.
    pub fn sync(&self, side: Side) -> Result<()> {
        let mut state = self.lock_with(self.device_of(side), Contents::Unspecified)?;
        self.refresh(&mut state, side)?;
        self.publish(&state);
        Ok(())
    }

    /// Makes it read-only for good, and moves its bytes from the live to the constant counters.
    pub fn make_constant(&self) -> Result<()> {
        let mut state = self.state.lock();
        ensure!(state.writable_holds() == 0, State, "the buffer is leased or locked for writing");
        if std::mem::take(&mut state.counted) {
            counters::add_buffers(-1);
        }
        (state.constant, state.read_only) = (true, true);
        state.blocks.iter_mut().flatten().for_each(Block::make_constant);
        self.publish(&state);
        Ok(())
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.length() * self.dtype.size()
    }

    fn space_of(&self, device: Device) -> Space {
        if device == Device::Cpu { self.host_space } else { device.space() }
    }

    /// Locks the state, with the side that `device` computes on allocated.
    fn lock_with(&self, device: Device, contents: Contents) -> Result<MutexGuard<'_, State>> {
        let side = Side::of(device);
        let mut state = self.state.lock();
        self.untouched.store(false, Relaxed);
        loop {
            state.attach(device)?;
            if state.blocks[side as usize].is_some()
                || (side == Side::Primary && state.alias_primary())
            {
                if side == Side::Primary {
                    state.wait_for_host()?;
                } else {
                    // A copy may follow. A host write that ends during it must wait and tick.
                    let before = self.gate.fetch_and(!HOST_WRITES, SeqCst);
                    self.wait_for_writers_if(before & HOST_WRITES != 0);
                }
                return Ok(state);
            }
            let bytes = self.bytes();
            let block = MutexGuard::unlocked(&mut state, || {
                let block = Block::allocate(self.space_of(device), bytes, self.budget.as_ref())?;
                if contents == Contents::Zeros { block.zeroed() } else { Ok(block) }
            })?;
            // While the lock was open another thread may have allocated, expanded or moved.
            let in_place = side == Side::Primary || state.device == device;
            if state.blocks[side as usize].is_none() && bytes == self.bytes() && in_place {
                state.install(side, block);
                state.unfilled[side as usize] = contents == Contents::Unspecified;
                self.primary.store(state.address(Side::Primary), Relaxed);
            }
        }
    }

    /// Brings an allocated side up to date, and checks a file that the copy read or wrote.
    fn refresh(&self, state: &mut State, side: Side) -> Result<()> {
        let written = side == Side::Primary && !state.ticks.is_current(side);
        state.sync(side, self.bytes())?;
        self.check_file(0..self.length(), written)
    }

    /// Sets the gate's flags from the state, whose lock the caller holds.
    fn publish(&self, state: &State) {
        self.untouched.store(false, Relaxed);
        let flags = state.flags();
        let before = self.gate.fetch_update(SeqCst, Relaxed, |gate| {
            (gate % PIN != flags).then_some(gate - gate % PIN + flags)
        });
        self.wait_for_writers_if(before.is_ok_and(|gate| gate & !flags & HOST_WRITES != 0));
    }

    /// A write under a lock never ticks, so whoever shuts the gate to writes sees it out.
    fn wait_for_writers_if(&self, just_shut: bool) {
        if just_shut {
            self.mark().wait_for_writers();
        }
    }
}

impl Drop for InteropDataBuffer {
    #[inline]
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if state.persistent {
            // Only a failed GPU can refuse, and its other calls say so.
            let _ = state.sync(Side::Primary, *self.length.get_mut() * self.dtype.size());
        }
        if state.counted {
            counters::add_buffers(-1);
        }
    }
}
