//! Runs a small call on the CPU under its thread's lock alone, with no pin on any operand.
//!
//! Nothing may be allocated, synced or ticked under that lock. A run that would need to says what
//! stopped it, and has changed nothing.

use std::ops::Range;

use tandem_base::{DType, Layout, Result, shape};
use tandem_cpu::{MOST_INPUTS, Refusal, Side, SmallKernel, Written};
use tandem_memory::{Blank, Writable};
use tandem_ops::{Operand, Output, Plan, Writes};
use tandem_slots::{Mark, ThreadLock};

use crate::borrows::Borrows;
use crate::elements::{as_long, decode};
use crate::handles::BUFFERS;
use crate::operands::{lie_alike, overlap};
use crate::policy::budget_of;
use crate::prepared::{Argument, writes_directly};
use crate::signature::{Signature, number};
use tandem_ops::frame::{DOUBLE_TAG, LONG_TAG};

/// The inputs come first, and an output that the caller gives is last.
pub type Arguments = [Argument; MOST_INPUTS];

/// The handle or the value of a new result, or 0 for a given one.
pub type Outcome = Result<i64, Obstacle>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The cache does not have the call, or the call is not one for this lock.
    Unprepared,
    /// The call was planned for other numbers.
    Numbers,
    /// No closed result of that size is at hand.
    Allocation,
    /// The kernel needs counted scratch space.
    Scratch,
    /// An operand is closed, stale, overlapping or wrong.
    Operands,
}

pub struct Unpinned {
    inputs: [Input; MOST_INPUTS],
    output: Span,
    place: Place,
    kernel: SmallKernel,
}

/// Where the result goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    New,
    Given,
    Value,
}

#[derive(Clone, Copy)]
pub enum Input {
    /// The flag says whether the kernel may write it in place.
    Tensor(Span, bool),
    /// With its tag.
    Number(i64),
    Absent,
}

impl Input {
    pub fn of(signature: &Signature, operand: &Operand) -> Option<Self> {
        let in_place = signature.op.writes == Writes::Elementwise
            && signature.outputs().first().is_some_and(|given| lie_alike(operand, given));
        Some(match operand.weak {
            Some(_) if operand.dtype.is_float() => Self::Number(DOUBLE_TAG),
            Some(_) => Self::Number(LONG_TAG),
            None => Self::Tensor(Span::of(operand.dtype, &operand.layout)?, in_place),
        })
    }

    #[inline(always)]
    pub fn side<'s>(&self, borrows: &Borrows<'s>, argument: Argument) -> Option<Side<'s>> {
        match *self {
            Self::Tensor(span, _) => {
                let (dtype, bytes) = borrows.read(span.start(argument), span.length)?;
                (dtype == span.dtype).then_some(Side::Elements(bytes))
            }
            Self::Number(tag) if tag == argument.0 => number(tag, argument.1).map(Side::Number),
            Self::Number(_) => None,
            Self::Absent => Some(Side::Absent),
        }
    }

    /// The side as a kernel may see it while it writes `output`, unless they overlap harmfully.
    #[inline(always)]
    pub fn beside<'s>(&self, side: Side<'s>, output: &Range<usize>) -> Option<Side<'s>> {
        let Side::Elements(bytes) = side else { return Some(side) };
        let read = bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len();
        if !overlap(&read, output) {
            return Some(side);
        }
        (matches!(self, Self::Tensor(_, true)) && read == *output).then_some(Side::Output)
    }
}

/// The elements from a tensor's lowest to its highest.
#[derive(Clone, Copy)]
pub struct Span {
    pub dtype: DType,
    /// How many come before the one that its offset names.
    below: usize,
    pub length: usize,
}

impl Span {
    pub fn of(dtype: DType, layout: &Layout) -> Option<Self> {
        Some(Self { dtype, below: layout.offset, length: layout.span(usize::MAX).ok()?.end })
    }

    /// The elements of a given output. Ask for them after the inputs.
    #[inline(always)]
    pub fn borrow_to_write<'s>(
        self,
        borrows: &Borrows<'s>,
        argument: Argument,
    ) -> Option<Writable<'s>> {
        let (stored, elements) = borrows.write(self.start(argument), self.length)?;
        (stored == self.dtype).then_some(elements)
    }

    /// An offset that wraps is outside any buffer.
    #[inline(always)]
    fn start(self, Argument(handle, offset): Argument) -> (i64, usize) {
        (handle, (offset as usize).wrapping_sub(self.below))
    }
}

/// Takes the thread's lock, and names the handles in it.
#[inline(always)]
pub fn watch([a, b, last]: &Arguments) -> ThreadLock {
    ThreadLock::watching(Mark::of(last.0), [Mark::of(a.0), Mark::of(b.0)])
}

impl Unpinned {
    /// For a call on the CPU. The operands' offsets count from their lowest elements.
    pub fn new(signature: &Signature, plan: &Plan) -> Option<Self> {
        let ([result], given) = (&plan.outputs[..], signature.outputs().first()) else {
            return None;
        };
        if signature.operands.len() > MOST_INPUTS
            || given.is_some_and(|given| !writes_directly(signature, 0, result, given))
        {
            return None;
        }
        let dense;
        let written = match given {
            Some(Operand { dtype, layout, .. }) => Written { dtype: *dtype, layout },
            None => {
                dense = Layout::dense(&result.shape, result.order);
                Written { dtype: result.dtype, layout: &dense }
            }
        };
        let kernel = tandem_cpu::prepare(plan, signature.inputs(), written, signature.helpers)?;
        let mut inputs = [Input::Absent; MOST_INPUTS];
        for (input, operand) in inputs.iter_mut().zip(signature.inputs()) {
            *input = Input::of(signature, operand)?;
        }
        let output = Span::of(written.dtype, written.layout)?;
        let new = if signature.by_value { Place::Value } else { Place::New };
        Some(Self { inputs, output, place: given.map_or(new, |_| Place::Given), kernel })
    }

    /// `lock` watches the arguments.
    #[inline(always)]
    pub fn run(
        &mut self,
        lock: &ThreadLock,
        arguments: &Arguments,
        result: &mut Fresh,
    ) -> Result<Outcome> {
        let filled = Borrows::during(
            lock,
            #[inline(always)]
            |borrows| self.fill(borrows, arguments, result),
        );
        match filled {
            None => Ok(Err(Obstacle::Operands)),
            Some(Err(obstacle)) => Ok(Err(obstacle)),
            Some(Ok(())) if self.place == Place::Given => Ok(Ok(0)),
            Some(Ok(())) if self.place == Place::Value => {
                Ok(Ok(as_long(decode(self.output.dtype, result.word(self.output.dtype)))))
            }
            Some(Ok(())) => {
                let finish = |mark| result.blank.take().expect("it was filled").finish(mark);
                BUFFERS.insert_at(lock, self.output.dtype.code(), finish).map(Ok)
            }
        }
    }

    #[inline(always)]
    fn fill(
        &mut self,
        borrows: &Borrows<'_>,
        arguments: &Arguments,
        result: &mut Fresh,
    ) -> Option<Result<(), Obstacle>> {
        let [a, b, c] = &self.inputs;
        let mut a = a.side(borrows, arguments[0])?;
        let mut b = b.side(borrows, arguments[1])?;
        let c = c.side(borrows, arguments[2])?;
        let Span { dtype, length, .. } = self.output;
        let out = if self.place == Place::Given {
            let out = self.output.borrow_to_write(borrows, arguments[MOST_INPUTS - 1])?;
            let place = out.addresses();
            (a, b) = (self.inputs[0].beside(a, &place)?, self.inputs[1].beside(b, &place)?);
            out.into_bytes()
        } else if self.place == Place::Value {
            result.word(dtype)
        } else {
            if result.takes_spares && result.blank.is_none() {
                result.blank = Blank::spare(borrows, dtype, length);
            }
            let Some(blank) = &mut result.blank else { return Some(Err(Obstacle::Allocation)) };
            blank.bytes_mut()
        };
        Some(self.kernel.run([a, b, c], out).map_err(|refusal| match refusal {
            Refusal::Numbers => Obstacle::Numbers,
            Refusal::Scratch => Obstacle::Scratch,
            Refusal::Operands => Obstacle::Operands,
        }))
    }
}

/// A new result. It must outlive the lock, under which it cannot be freed.
pub struct Fresh {
    takes_spares: bool,
    blank: Option<Blank>,
    /// Room for a result that is given by value.
    word: u64,
}

impl Fresh {
    #[inline(always)]
    pub fn under(policy: i64) -> Result<Self> {
        Ok(Self { takes_spares: budget_of(policy)?.is_none(), blank: None, word: 0 })
    }

    #[inline(always)]
    fn word(&mut self, dtype: DType) -> &mut [u8] {
        &mut bytemuck::bytes_of_mut(&mut self.word)[..dtype.size()]
    }

    pub fn allocate(&mut self, output: &Output, policy: i64) -> Result<()> {
        let length = shape::length(&output.shape)?;
        self.blank = Some(Blank::new(budget_of(policy)?.as_ref(), output.dtype, length)?);
        Ok(())
    }
}
