//! Runs a list on one device: hold the caller's tensors once, take one block for all temporaries,
//! and run the kernels.

use std::ops::Range;

use smallvec::SmallVec;
use tandem_base::{DType, Layout, Result};
use tandem_memory::{Access, Checks, Claim, Device, Scratchpad, transfer};
use tandem_ops::{Operand, Output};

use super::arena::Arena;
use super::graphs::Graphs;
use super::memory::{Memory, Part};
use super::program::{Calls, Kind, Program};
use super::step::{Frame, Pending, Step};
use super::{Run, Timer};
use crate::buffers::{self, PinnedBuffer};
use crate::cancellation::Watch;
use crate::operands::{Source, Target};
use crate::pinned::Handles;
use crate::prepared::{Argument, other_operands};
use crate::{handles, policy};

type Held<T> = SmallVec<[T; 8]>;

/// All of a list that a run changes.
pub struct Instance {
    pub steps: Vec<Step>,
    graphs: Graphs,
}

impl Instance {
    pub fn new(program: &Program, calls: Calls) -> Self {
        let step = |(now, call)| Step::new(program, now, call);
        Self { steps: calls.into_iter().enumerate().map(step).collect(), graphs: Graphs::default() }
    }
}

/// A tensor of the caller's, as the vector of all that the steps reach of it.
struct Given {
    slot: usize,
    buffer: PinnedBuffer,
    vector: Operand,
}

/// Gives `None`, and has run no step, if the list or these tensors do not suit an arena.
pub fn run(
    program: &Program,
    instance: &mut Instance,
    run: &mut Run<'_>,
) -> Result<Option<Handles>> {
    let Some(arena) = &program.arena else { return Ok(None) };
    if let Device::Cuda(_) = arena.device {
        for step in &mut instance.steps {
            if !step.call.has_gpu_kernel()? {
                return Ok(None);
            }
        }
        instance.graphs.count_run(program, &instance.steps);
    }
    let mut given = Held::new();
    for (index, (slot, &Argument(handle, by))) in
        program.slots[..program.given].iter().zip(run.arguments).enumerate()
    {
        if slot.kind == Kind::Number || slot.life.is_empty() {
            continue;
        }
        let buffer = buffers::pin(handle)?;
        if buffer.dtype().part() != slot.dtype.part() {
            return Err(other_operands());
        }
        if arena.device != Device::Cpu {
            buffer.check_leases(arena.device, slot.is_written)?;
        }
        if slot.is_written
            && buffer.shared_on(arena.device, true).is_some_and(|d| d != arena.device)
        {
            return Ok(None);
        }
        let layout = Layout::vector(slot.span.start.wrapping_add(by as usize), slot.span.len());
        let vector = Operand { dtype: slot.dtype.part(), layout, weak: None };
        given.push(Given { slot: index, buffer, vector });
    }
    policy::under(run.policy, arena.device.space(), |pad| {
        run_holding(program, arena, instance, &given, pad, run)
    })
}

fn run_holding(
    program: &Program,
    arena: &Arena,
    Instance { steps, graphs }: &mut Instance,
    given: &[Given],
    pad: Scratchpad<'_>,
    run: &mut Run<'_>,
) -> Result<Option<Handles>> {
    let (mut sources, mut claims) = (Held::new(), Held::<(&Given, Claim<'_>)>::new());
    let mut checks = Checks::default();
    for tensor in given {
        let slot = &program.slots[tensor.slot];
        if pad.space.gpu().is_some() {
            tensor.buffer.add_checks_to(&mut checks);
        }
        if slot.is_written {
            claims.push((
                tensor,
                tensor.buffer.claim_as(tensor.vector.dtype, arena.device, Access::Update)?,
            ));
        } else {
            let home = slot.home.unwrap_or(arena.device);
            sources.push((tensor, Source::of(&tensor.buffer, &tensor.vector, home, pad)?));
        }
    }
    if !claims.is_empty() && are_entangled(&sources, &claims)? {
        return Ok(None);
    }
    let mut results = SmallVec::<[_; 2]>::new();
    for (index, slot) in program.slots.iter().enumerate().skip(program.given) {
        if slot.kind == Kind::Result {
            let output = Output::new(slot.dtype, &[slot.length()]);
            let target = match arena.device {
                Device::Cpu => Target::blank(&output, pad)?,
                _ => Target::Array(pad.array(slot.dtype, slot.length())?),
            };
            results.push((index, output, target));
        }
    }
    let bytes = arena.bytes.saturating_add(graphs.scratch);
    let mut block = (bytes > 0).then(|| pad.array(DType::U8, bytes)).transpose()?;
    let block = block.as_mut().map(|block| block.view_mut(Layout::vector(0, bytes))).transpose()?;

    let mut memory = Memory::new(program.slots.len());
    for (index, (slot, offset)) in program.slots.iter().zip(&arena.offsets).enumerate() {
        if let (Some(block), &Some(offset)) = (&block, offset) {
            memory.bind_in(index, block, offset, slot.bytes());
        }
    }
    for (tensor, source) in &sources {
        let view = source.view(&tensor.vector)?;
        if arena.offsets[tensor.slot].is_some() {
            let mut copy = memory.like(Part::whole(program, tensor.slot), &view)?;
            transfer((&view, pad.space), (&mut copy, pad.space))?;
        } else {
            memory.bind(tensor.slot, &view);
        }
    }
    for (tensor, claim) in &mut claims {
        memory.bind_mut(tensor.slot, &claim.view_mut(tensor.vector.layout.clone())?);
    }
    let mut copied_out = Vec::new();
    for (index, output, target) in &mut results {
        match (arena.offsets[*index], target.view_mut(output)?) {
            (Some(_), view) => copied_out.push((*index, view)),
            (None, view) => memory.bind_mut(*index, &view),
        }
    }

    let is_aligned = |&Given { slot, ref vector, .. }: &Given| {
        !program.slots[slot].has_pairs
            || memory.address(slot).is_multiple_of(2 * vector.dtype.size())
    };
    if !given.iter().all(is_aligned) {
        return Ok(None);
    }

    let checks = Pending::of(checks);
    let mut frame = Frame { memory, arguments: run.arguments, pad, checks, watch: Watch::new() };
    let outcome = match (pad.space.gpu(), &block) {
        _ if run.timer.is_some() => steps.iter_mut().try_for_each(|step| {
            Timer::time(run.timer.as_mut(), arena.device, || step.run(&mut frame))
                .map(|()| run.done += 1)
        }),
        (Some(gpu), Some(block)) => {
            let scratch = block.with_layout(Layout::vector(arena.bytes, graphs.scratch))?;
            graphs.run(gpu, steps, &mut frame, &scratch, &mut run.done)
        }
        _ => steps.iter_mut().try_for_each(|step| step.run(&mut frame).map(|()| run.done += 1)),
    };
    // A file that lost pages explains whatever else a kernel found wrong.
    sources.iter().try_for_each(|(tensor, source)| source.check(&tensor.vector))?;
    outcome?;
    let Frame { memory, checks, .. } = frame;
    for (index, mut view) in copied_out {
        let copy = memory.like(Part::whole(program, index), &view)?;
        transfer((&copy, pad.space), (&mut view, pad.space))?;
    }
    drop(memory);
    let checks = checks.joined();
    claims.into_iter().for_each(|(_, claim)| claim.commit());

    let mut made = Handles::new();
    for (_, output, target) in results {
        match target.finish(&output, arena.device, pad, false, &checks) {
            Ok(handle) => made.extend(handle),
            Err(error) => {
                made.into_iter().for_each(|handle| drop(handles::release(handle)));
                return Err(error);
            }
        }
    }
    Ok(Some(made))
}

/// Whether a tensor that is written may share memory with another, which the plan cannot know. Two
/// buffers can be over the same bytes, and two mappings over the same file.
fn are_entangled(sources: &[(&Given, Source<'_>)], claims: &[(&Given, Claim<'_>)]) -> Result<bool> {
    let read = sources.iter().filter_map(|(tensor, source)| match source {
        Source::Buffer(claim) if !claim.is_mapped() => Some((*tensor, claim, false)),
        _ => None,
    });
    let mut extents = SmallVec::<[(Range<usize>, bool); 16]>::new();
    for (tensor, claim, writes) in read.chain(claims.iter().map(|(x, claim)| (*x, claim, true))) {
        if claim.is_mapped() {
            return Ok(true);
        }
        let span = tensor.vector.layout.span(tensor.buffer.length_as(tensor.vector.dtype))?;
        extents.push((claim.place(&span).1, writes));
    }
    extents.sort_unstable_by_key(|(extent, _)| extent.start);
    let (mut any_end, mut written_end) = (0, 0);
    for (extent, writes) in extents {
        if extent.start < if writes { any_end } else { written_end } {
            return Ok(true);
        }
        any_end = any_end.max(extent.end);
        written_end = written_end.max(if writes { extent.end } else { 0 });
    }
    Ok(false)
}
