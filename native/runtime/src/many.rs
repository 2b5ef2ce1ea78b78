//! Runs a small call on the CPU that has several results, or more operands than a thread's lock can
//! name. That lock watches every handle instead, and the rules are those of [`crate::unpinned`].

use smallvec::SmallVec;
use tandem_base::{Layout, Result};
use tandem_cpu::{MOST_INPUTS, Refusal, Side, SmallKernel, Written};
use tandem_memory::{Blank, Writable};
use tandem_ops::Plan;
use tandem_slots::ThreadLock;

use crate::borrows::Borrows;
use crate::handles::BUFFERS;
use crate::operands::overlap;
use crate::pinned::Handles;
use crate::policy::budget_of;
use crate::prepared::{Argument, writes_directly};
use crate::signature::Signature;
use crate::unpinned::{Input, Span};

/// Each given output is compared with each other operand.
const MOST_OPERANDS: usize = 32;

type Outputs<T> = SmallVec<[T; 4]>;

pub struct Many {
    inputs: Vec<Input>,
    /// Those that the caller gives come first.
    outputs: Vec<Span>,
    given: usize,
    kernel: SmallKernel,
}

impl Many {
    /// For a call on the CPU. The operands' offsets count from their lowest elements.
    pub fn new(signature: &Signature, plan: &Plan) -> Option<Box<Self>> {
        let (inputs, given) = (signature.inputs(), signature.outputs());
        let mut pairs = plan.outputs.iter().zip(given).enumerate();
        if (signature.operands.len() <= MOST_INPUTS && plan.outputs.len() == 1)
            || signature.operands.len() > MOST_OPERANDS
            || !pairs.all(|(index, (output, to))| writes_directly(signature, index, output, to))
        {
            return None;
        }
        let new = &plan.outputs[given.len()..];
        let dense: Outputs<_> =
            new.iter().map(|new| Layout::dense(&new.shape, new.order)).collect();
        let written = (given.iter().map(|to| (to.dtype, &to.layout)))
            .chain(new.iter().map(|new| new.dtype).zip(&dense))
            .map(|(dtype, layout)| Written { dtype, layout });
        let written: Outputs<_> = written.collect();
        let kernel = tandem_cpu::prepare_many(plan, inputs, &written, signature.helpers)?;
        let inputs = inputs.iter().map(|input| Input::of(signature, input));
        let outputs = written.iter().map(|output| Span::of(output.dtype, output.layout));
        let (inputs, outputs) = (inputs.collect::<Option<_>>()?, outputs.collect::<Option<_>>()?);
        Some(Box::new(Self { inputs, outputs, given: given.len(), kernel }))
    }

    /// Adds the new results to `handles`. After a refusal, nothing has changed.
    pub fn run(
        &mut self,
        arguments: &[Argument],
        policy: i64,
        handles: &mut Handles,
    ) -> Result<Result<(), Refusal>> {
        // They outlive the lock, under which none can be freed.
        let mut blanks = Outputs::new();
        let lock = self.lock_with(&mut blanks, policy)?;
        let filled = Borrows::during(&lock, |borrows| self.fill(borrows, arguments, &mut blanks));
        let outcome = filled.unwrap_or(Err(Refusal::Operands));
        if outcome.is_ok() {
            blanks.reverse();
            for result in &self.outputs[self.given..] {
                let finish = |mark| blanks.pop().expect("each result has one").finish(mark);
                handles.push(BUFFERS.insert_at(&lock, result.dtype.code(), finish)?);
            }
        }
        Ok(outcome)
    }

    /// Takes the lock, once `blanks` has a buffer for each new result.
    #[inline(always)]
    fn lock_with(&self, blanks: &mut Outputs<Blank>, policy: i64) -> Result<ThreadLock> {
        let (budget, watch) = (budget_of(policy)?, || ThreadLock::watching_all(self.given > 0));
        let mut lock = watch();
        for &Span { dtype, length, .. } in &self.outputs[self.given..] {
            if let Some(spare) =
                budget.is_none().then(|| Blank::spare(&lock, dtype, length)).flatten()
            {
                blanks.push(spare);
            } else {
                drop(lock);
                blanks.push(Blank::new(budget.as_ref(), dtype, length)?);
                lock = watch();
            }
        }
        Ok(lock)
    }

    #[inline(always)]
    fn fill(
        &mut self,
        borrows: &Borrows<'_>,
        arguments: &[Argument],
        blanks: &mut [Blank],
    ) -> Option<Result<(), Refusal>> {
        let (read, written) = arguments.split_at(self.inputs.len());
        let mut sides = SmallVec::<[Side<'_>; 8]>::new();
        for (input, &argument) in self.inputs.iter().zip(read) {
            sides.push(input.side(borrows, argument)?);
        }
        let mut given = Outputs::<Writable<'_>>::new();
        for (output, &argument) in self.outputs.iter().zip(written) {
            let elements = output.borrow_to_write(borrows, argument)?;
            let place = elements.addresses();
            if given.iter().any(|earlier| overlap(&earlier.addresses(), &place)) {
                return None;
            }
            for (side, input) in sides.iter_mut().zip(&self.inputs) {
                *side = input.beside(*side, &place)?;
            }
            given.push(elements);
        }
        let mut outputs = Outputs::new();
        given.drain(..).for_each(|elements| outputs.push(elements.into_bytes()));
        blanks.iter_mut().for_each(|blank| outputs.push(blank.bytes_mut()));
        Some(self.kernel.run_many(&sides, &mut outputs))
    }
}
