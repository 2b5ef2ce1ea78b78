//! Where each temporary lies in one block. Those that are never alive together share bytes.

use std::collections::BTreeMap;

use tandem_memory::{ALIGNMENT, Device};
use tandem_ops::{Args, Writes};

use super::graphs;
use super::program::{Calls, Kind, Place, Program, Slot};
use crate::operands::lie_alike;
use crate::prepared::{Prepared, writes_directly};

/// That of the driver's own blocks.
const GPU_ALIGNMENT: usize = 256;

/// In bytes. Writing over an input that is smaller saves no cache, and costs its small kernel.
const LEAST_OVERWRITTEN: usize = 64 << 10;

/// In bytes. A larger argument or result is not copied to give it a fixed address.
const LARGEST_COPIED: usize = 1 << 20;

pub struct Arena {
    pub device: Device,
    pub bytes: usize,
    /// For each slot that lies in it. A graph holds addresses, so on a GPU small arguments are
    /// copied in, and small results out.
    pub offsets: Vec<Option<usize>>,
    /// For each step, whether it writes its result over an input.
    pub overwrites: Vec<bool>,
}

impl Arena {
    pub fn plan(program: &Program, calls: &Calls) -> Option<Self> {
        let (device, slots) = (calls.first()?.device, &program.slots);
        let is_reachable = |slot: &Slot| {
            let is_staged = slot.home == Some(Device::Cpu) && !slot.is_written;
            slot.life.is_empty() || slot.home == Some(device) || is_staged
        };
        if calls.iter().any(|call| call.device != device) || !slots.iter().all(is_reachable) {
            return None;
        }
        let has_graphs = matches!(device, Device::Cuda(_)) && calls.len() >= graphs::LEAST_STEPS;
        let is_copied = |slot: &Slot| {
            let moves = match slot.kind {
                Kind::Result => true,
                Kind::Argument => !slot.is_written,
                Kind::Captured => slot.home != Some(device),
                Kind::Number | Kind::Temporary => false,
            };
            has_graphs && moves && slot.bytes() <= LARGEST_COPIED
        };
        let alignment = if matches!(device, Device::Cuda(_)) { GPU_ALIGNMENT } else { ALIGNMENT };
        let room = |slot: &Slot| slot.bytes().max(1).next_multiple_of(alignment);
        let (mut heap, mut offsets) = (Heap::default(), vec![None; slots.len()]);
        for (offset, slot) in offsets.iter_mut().zip(&slots[..program.given]) {
            *offset = if is_copied(slot) { Some(heap.take(room(slot))?) } else { None };
        }
        let mut overwrites = Vec::new();
        for (now, (step, call)) in program.steps.iter().zip(calls).enumerate() {
            let mut used: Vec<_> = step.places.iter().flatten().map(|place| place.slot).collect();
            let spent = spent_input(program, now, call);
            if let (Some(input), Some(&output)) = (spent, used.last()) {
                offsets[output] = offsets[input];
            }
            overwrites.push(spent.is_some());
            used.sort_unstable();
            used.dedup();
            for &number in &used {
                let slot = &slots[number];
                if offsets[number].is_none() && (slot.kind == Kind::Temporary || is_copied(slot)) {
                    offsets[number] = Some(heap.take(room(slot))?);
                }
            }
            for number in used.into_iter().filter(|&number| Some(number) != spent) {
                let slot = &slots[number];
                if slot.kind == Kind::Temporary && slot.life.end == now + 1 {
                    heap.give_back(offsets[number]?, room(slot));
                }
            }
        }
        Some(Self { device, bytes: heap.end, offsets, overwrites })
    }
}

/// A temporary that an elementwise step is the last to read, just where it writes a new one.
fn spent_input(program: &Program, now: usize, call: &Prepared) -> Option<usize> {
    let (signature, places) = (&call.signature, &program.steps[now].places);
    let (written, read) = places.split_last()?;
    let (written, [output]) = (written.as_ref()?, signature.outputs()) else { return None };
    let new = &program.slots[written.slot];
    if signature.op.writes != Writes::Elementwise
        || !writes_directly(signature, 0, &call.plan.outputs[0], output)
        || new.kind != Kind::Temporary
        || new.life.start != now
        || new.bytes() < LEAST_OVERWRITTEN
    {
        return None;
    }
    // The loop of a single op is at its fastest only if no later input is the output.
    let candidates = if matches!(call.plan.args, Args::Fusion(_)) { read.len() } else { 1 };
    read.iter().flatten().map(|place| place.slot).find(|&number| {
        let slot = &program.slots[number];
        let is_read_in_place = |(index, (place, input)): (usize, (&Option<_>, _))| match place {
            Some(Place { slot, span, .. }) if *slot == number => {
                index < candidates && *span == written.span && lie_alike(input, output)
            }
            _ => true,
        };
        (slot.kind, slot.life.end, slot.bytes()) == (Kind::Temporary, now + 1, new.bytes())
            && read.iter().zip(signature.inputs()).enumerate().all(is_read_in_place)
    })
}

/// Gives out the smallest gap that fits, or else grows.
#[derive(Default)]
struct Heap {
    /// The length of each, by its start.
    gaps: BTreeMap<usize, usize>,
    end: usize,
}

impl Heap {
    /// `None` if no block could be that large.
    fn take(&mut self, bytes: usize) -> Option<usize> {
        let fitting = self.gaps.iter().filter(|gap| *gap.1 >= bytes).min_by_key(|gap| *gap.1);
        let last = self.gaps.last_key_value().filter(|gap| gap.0 + gap.1 == self.end);
        let (start, length) = fitting.or(last).map_or((self.end, 0), |gap| (*gap.0, *gap.1));
        self.gaps.remove(&start);
        if length > bytes {
            self.gaps.insert(start + bytes, length - bytes);
        }
        self.end = self.end.max(start.checked_add(bytes)?);
        Some(start)
    }

    fn give_back(&mut self, start: usize, bytes: usize) {
        let bytes = bytes + self.gaps.remove(&(start + bytes)).unwrap_or(0);
        match self.gaps.range_mut(..start).next_back() {
            Some((&before, length)) if before + *length == start => *length += bytes,
            _ => drop(self.gaps.insert(start, bytes)),
        }
    }
}
