//! The steps of a list and the memory that they name, checked once.

use std::ops::Range;

use tandem_base::{DType, Result, ensure, error, shape};
use tandem_memory::Device;
use tandem_ops::Writes;
use tandem_ops::list::tag;

use super::arena::Arena;
use crate::prepared::Prepared;
use crate::signature::Reader;

pub type Calls = Vec<Box<Prepared>>;

pub struct Program {
    /// The caller's come first.
    pub slots: Vec<Slot>,
    /// How many slots are the caller's.
    pub given: usize,
    pub steps: Vec<Operands>,
    /// There is none unless all the steps run on one device.
    pub arena: Option<Arena>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Captured,
    Argument,
    Number,
    Temporary,
    Result,
}

/// The elements of one buffer, or a number.
pub struct Slot {
    pub kind: Kind,
    pub dtype: DType,
    /// What the steps reach. Spans count real numbers, since a buffer can be seen as complex ones too.
    pub span: Range<usize>,
    /// Whether a step sees complex numbers in it.
    pub has_pairs: bool,
    /// From the first step that uses it to the last. It is empty if none does.
    pub life: Range<usize>,
    pub is_written: bool,
    /// The device of the tensors that name it, unless they differ in that.
    pub home: Option<Device>,
}

pub struct Operands {
    signature: Vec<i64>,
    /// The inputs, the given outputs and the new results. A fixed number has no place.
    pub places: Vec<Option<Place>>,
}

#[derive(Clone)]
pub struct Place {
    pub slot: usize,
    /// That of the operand's layout.
    pub offset: usize,
    /// From its lowest element to its highest.
    pub span: Range<usize>,
}

impl Slot {
    pub fn is_local(&self) -> bool {
        matches!(self.kind, Kind::Temporary | Kind::Result)
    }

    pub fn bytes(&self) -> usize {
        self.span.len() * self.dtype.part().size()
    }

    /// In elements of its own dtype.
    pub fn length(&self) -> usize {
        self.span.len() / parts(self.dtype)
    }
}

/// The real numbers in an element.
pub fn parts(dtype: DType) -> usize {
    1 + usize::from(dtype.is_complex())
}

impl Program {
    /// The words are two counted lists. A slot is its kind, its dtype's code and its length. A step
    /// is its counted signature, and then a slot and an offset for each operand and new result.
    pub fn parse(words: &[i64]) -> Result<(Self, Calls)> {
        let mut reader = Reader(words);
        let slots = (0..reader.word()?).map(|_| slot(&mut reader)).collect::<Result<Vec<_>>>()?;
        let given = slots.iter().take_while(|slot| !slot.is_local()).count();
        ensure!(slots[given..].iter().all(Slot::is_local), Argument, "slots are out of order");
        let mut program = Self { slots, given, steps: Vec::new(), arena: None };
        let mut calls = Calls::new();
        for _ in 0..reader.word()? {
            let signature = reader.counted()?.to_vec();
            let call = Prepared::new(&signature)?;
            let count = call.signature.inputs().len() + call.plan.outputs.len();
            let place = |index| program.place(&call, index, [reader.word()?, reader.word()?]);
            let places = (0..count).map(place).collect::<Result<_>>()?;
            program.steps.push(Operands { signature, places });
            calls.push(call);
        }
        let is_made = |slot: &Slot| !slot.life.is_empty();
        ensure!(program.slots[given..].iter().all(is_made), Argument, "no step makes a slot");
        program.arena = Arena::plan(&program, &calls);
        Ok((program, calls))
    }

    pub fn prepare(&self) -> Result<Calls> {
        self.steps.iter().map(|step| Prepared::new(&step.signature)).collect()
    }

    /// Checks one operand of the next step, and notes its use of a slot.
    fn place(
        &mut self,
        call: &Prepared,
        index: usize,
        [number, offset]: [i64; 2],
    ) -> Result<Option<Place>> {
        let (signature, now) = (&call.signature, self.steps.len());
        let (inputs, operand) = (signature.inputs().len(), signature.operands.get(index));
        let is_number = operand.is_some_and(|operand| operand.weak.is_some());
        if is_number && number == tag::NO_SLOT {
            return Ok(None);
        }
        let misfit = || error!(Argument, "operand {index} of step {now} does not fit its slot");
        let slot = self.slots.get_mut(number as usize).ok_or_else(misfit)?;
        let (dtype, home, length, span) = match operand {
            Some(operand) => {
                let (layout, reach) = (&operand.layout, operand.layout.span(usize::MAX)?.end);
                let low =
                    if reach == 0 { 0 } else { (offset as usize).wrapping_sub(layout.offset) };
                let span = low..low.checked_add(reach).ok_or_else(misfit)?;
                (operand.dtype, signature.devices[index], layout.length(), span)
            }
            None => {
                let output = &call.plan.outputs[index - inputs];
                let length = shape::length(&output.shape)?;
                (output.dtype, call.device, length, 0..length)
            }
        };
        dtype.bytes(span.end)?;
        let (length, span) =
            (length * parts(dtype), span.start * parts(dtype)..span.end * parts(dtype));
        let is_first = slot.life.is_empty();
        // Whatever a step reads of the list's own memory, an earlier one has written.
        let fits = match slot.kind {
            _ if dtype.part() != slot.dtype.part() || is_number != (slot.kind == Kind::Number) => {
                false
            }
            _ if !slot.is_local() => operand.is_some(),
            _ if is_first => {
                let overwrites = operand.is_none() || signature.op.writes != Writes::Update;
                index >= inputs
                    && overwrites
                    && dtype == slot.dtype
                    && span == slot.span
                    && length == span.len()
            }
            _ => operand.is_some() && slot.life.start < now && span.end <= slot.span.end,
        };
        if !fits {
            return Err(misfit());
        }
        if slot.span.is_empty() {
            slot.span = span.clone();
        } else if !span.is_empty() {
            slot.span = slot.span.start.min(span.start)..slot.span.end.max(span.end);
        }
        slot.has_pairs |= dtype.is_complex();
        if slot.has_pairs && !slot.span.is_empty() {
            slot.span.start &= !1;
        }
        slot.life = if is_first { now } else { slot.life.start }..now + 1;
        slot.home = Some(home).filter(|&home| is_first || slot.home == Some(home));
        slot.is_written |= index >= inputs;
        Ok(Some(Place { slot: number as usize, offset: offset as usize, span }))
    }
}

fn slot(reader: &mut Reader<'_>) -> Result<Slot> {
    let kind = match reader.word()? {
        tag::CAPTURED => Kind::Captured,
        tag::ARGUMENT => Kind::Argument,
        tag::NUMBER => Kind::Number,
        tag::TEMPORARY => Kind::Temporary,
        tag::RESULT => Kind::Result,
        other => return Err(error!(Argument, "there is no kind of slot {other}")),
    };
    let (dtype, length) = (DType::from_code(reader.word()?)?, reader.word()? as usize);
    dtype.bytes(length)?;
    Ok(Slot {
        kind,
        dtype,
        span: 0..length * parts(dtype),
        has_pairs: false,
        life: 0..0,
        is_written: false,
        home: None,
    })
}
