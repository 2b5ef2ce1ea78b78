//! The prepared kernel of a small call that has more inputs than a thread's lock can name.

use smallvec::SmallVec;
use tandem_base::{Layout, Result};
use tandem_cpu::{MOST_INPUTS, Refusal, Side, SmallKernel, Written};
use tandem_memory::{Blank, Device};
use tandem_ops::{Operand, Plan};

use crate::operands::Source;
use crate::signature::Signature;
use crate::unpinned::Span;

pub struct Many {
    inputs: Vec<Span>,
    /// None once it has asked for counted scratch space, as it would on each run.
    kernel: Option<SmallKernel>,
}

impl Many {
    /// For a call on the CPU with one new result. The offsets count from the lowest elements.
    pub fn new(signature: &Signature, plan: &Plan) -> Option<Box<Self>> {
        let ([result], []) = (&plan.outputs[..], signature.outputs()) else { return None };
        let inputs = signature.inputs();
        if inputs.len() <= MOST_INPUTS || signature.devices.iter().any(|&d| d != Device::Cpu) {
            return None;
        }
        let layout = &Layout::dense(&result.shape, result.order);
        let written = Written { dtype: result.dtype, layout };
        let kernel = Some(tandem_cpu::prepare(plan, inputs, written, signature.helpers)?);
        let spans = inputs.iter().map(|input| Span::of(input.dtype, &input.layout));
        Some(Box::new(Self { inputs: spans.collect::<Option<_>>()?, kernel }))
    }

    /// Whether it filled the result. If not, the general kernel does, or says what is wrong.
    pub fn run(
        &mut self,
        sources: &[Source<'_>],
        operands: &[Operand],
        result: &mut Blank,
    ) -> Result<bool> {
        let Some(kernel) = &mut self.kernel else { return Ok(false) };
        let mut sides = SmallVec::<[Side<'_>; 8]>::new();
        for ((source, operand), span) in sources.iter().zip(operands).zip(&self.inputs) {
            let Source::Buffer(claim) = source else { return Ok(false) };
            let lowest = operand.layout.offset - span.below;
            sides.push(Side::Elements(claim.bytes(lowest, span.length)?));
        }
        let outcome = kernel.run_many(&sides, result.bytes_mut());
        if outcome == Err(Refusal::Scratch) {
            self.kernel = None;
        }
        Ok(outcome.is_ok())
    }
}
