//! On a GPU, stretches of steps that always launch the same kernels are replayed as CUDA graphs.
//!
//! A step that draws random numbers, checks indices or waits for a value runs between two graphs.

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::View;
use tandem_cuda::{Capture, Graph};

use super::program::Program;
use super::step::{Frame, Step};

/// Fewer launches take no longer than a graph and the copies that it needs.
pub const LEAST_STEPS: usize = 3;

/// In bytes. A step that needs more runs for so long that its launch does not matter.
const MOST_SCRATCH: usize = 64 << 20;

/// The sets of addresses that a stretch remembers.
const MOST_PLACINGS: usize = 4;

#[derive(Default)]
pub struct Graphs {
    runs: usize,
    stretches: Vec<Stretch>,
    /// The bytes after the arena that the kernels in graphs take their scratch space from.
    pub scratch: usize,
}

struct Stretch {
    steps: Range<usize>,
    /// Those that it uses and that are not in the arena.
    slots: Vec<usize>,
    /// The latest first.
    placings: Vec<Placing>,
}

/// A graph holds addresses, and the allocator soon repeats the ones that it gives.
struct Placing {
    addresses: Vec<usize>,
    state: State,
}

enum State {
    Seen,
    Captured(Graph),
    /// An operand is aligned otherwise than when its kernel was recorded.
    Refused,
}

impl Graphs {
    /// A kernel records its launches on its second run, or once they are verified. So the stretches
    /// are looked for then, and ever more rarely afterwards.
    pub fn count_run(&mut self, program: &Program, steps: &[Step]) {
        self.runs = self.runs.saturating_add(1);
        if self.runs < 3 || !(self.runs - 2).is_power_of_two() {
            return;
        }
        let scratch_of = |step: &Step| {
            step.steady_kernel()?.scratch_in_graph().filter(|&bytes| bytes <= MOST_SCRATCH)
        };
        let (mut ranges, mut start, mut may_be_unchecked) = (Vec::new(), 0, false);
        for (now, step) in steps.iter().enumerate() {
            if scratch_of(step).is_none() {
                ranges.push(start..now);
                (start, may_be_unchecked) = (now + 1, true);
            } else if step.writes_outside && may_be_unchecked {
                // It must wait for the checks, while the steps before it need not.
                ranges.push(start..now);
                (start, may_be_unchecked) = (now, false);
            }
        }
        ranges.push(start..steps.len());
        ranges.retain(|range| range.len() >= LEAST_STEPS);
        if ranges.iter().eq(self.stretches.iter().map(|stretch| &stretch.steps)) {
            return;
        }
        self.scratch = steps.iter().filter_map(scratch_of).max().unwrap_or(0);
        self.stretches = ranges.into_iter().map(|steps| Stretch::new(program, steps)).collect();
    }

    pub fn run(
        &mut self,
        gpu: u8,
        steps: &mut [Step],
        frame: &mut Frame<'_>,
        scratch: &View<'_>,
        done: &mut usize,
    ) -> Result<()> {
        let mut stretches = self.stretches.iter_mut().peekable();
        while *done < steps.len() {
            if let Some(stretch) = stretches.next_if(|stretch| stretch.steps.start == *done)
                && stretch.launch(gpu, &steps[stretch.steps.clone()], frame, scratch)?
            {
                *done = stretch.steps.end;
            } else {
                steps[*done].run(frame)?;
                *done += 1;
            }
        }
        Ok(())
    }
}

impl Stretch {
    fn new(program: &Program, steps: Range<usize>) -> Self {
        let places = program.steps[steps.clone()].iter().flat_map(|step| &step.places).flatten();
        let mut slots: Vec<_> = places.map(|place| place.slot).collect();
        slots.retain(|&slot| program.arena.as_ref().is_none_or(|x| x.offsets[slot].is_none()));
        slots.sort_unstable();
        slots.dedup();
        Self { steps, slots, placings: Vec::new() }
    }

    /// False if it has no graph for this run's addresses, and so has done nothing.
    #[allow(unsafe_code, reason = "only a run knows that its memory is where a graph has it")]
    fn launch(
        &mut self,
        gpu: u8,
        steps: &[Step],
        frame: &mut Frame<'_>,
        scratch: &View<'_>,
    ) -> Result<bool> {
        let outside = self.slots.iter().map(|&slot| frame.memory.address(slot));
        let addresses = outside.chain([scratch.base().addr()]);
        let is_alike = |known: &Placing| known.addresses.iter().copied().eq(addresses.clone());
        let Some(found) = self.placings.iter().position(is_alike) else {
            self.placings.insert(0, Placing { addresses: addresses.collect(), state: State::Seen });
            self.placings.truncate(MOST_PLACINGS);
            return Ok(false);
        };
        self.placings[..=found].rotate_right(1);
        let state = &mut self.placings[0].state;
        if let State::Seen = state {
            *state = capture(gpu, steps, frame, scratch)?.map_or(State::Refused, State::Captured);
        }
        let State::Captured(graph) = state else { return Ok(false) };
        if !graph.is_current() {
            return Ok(false);
        }
        if steps.iter().any(|step| step.writes_outside) {
            frame.checks.wait()?;
        }
        // SAFETY: this run holds the arena and each other slot at the addresses of the capture.
        unsafe { graph.launch() }.map(|()| true)
    }
}

fn capture(
    gpu: u8,
    steps: &[Step],
    frame: &Frame<'_>,
    scratch: &View<'_>,
) -> Result<Option<Graph>> {
    let mut capture = Capture::begin(gpu)?;
    for step in steps {
        let Some(kernel) = step.steady_kernel() else { return Ok(None) };
        if !capture.add(kernel, &step.views(frame)?, scratch)? {
            return Ok(None);
        }
    }
    capture.finish()
}
