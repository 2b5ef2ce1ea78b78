//! Rewrites a program into fewer loops for the CPU, with the same bits.

use smallvec::{SmallVec, smallvec};
use tandem_base::DType;

use crate::row::is_half;
use crate::rows::compound;
use crate::{Node, Program, Step};

impl Program {
    /// The shorter program, if there is one. `stored` gives the dtype of each input.
    ///
    /// Its rows have [`crate::Row::cpu_loop`]s, but may have no formula for a device.
    pub fn shortened(&self, stored: impl Fn(usize) -> DType) -> Option<Program> {
        if self.nodes.len() <= 3 && !is_half(self.dtype()) {
            return None;
        }
        let mut uses: SmallVec<[usize; 16]> = smallvec![0; self.nodes.len()];
        self.nodes.iter().flat_map(|node| node.step.operands()).for_each(|&node| uses[node] += 1);
        let (mut short, mut changed) = (Program::default(), false);
        // Where each node went, and how often each new one is used.
        let mut moved = SmallVec::<[usize; 16]>::new();
        let mut new_uses = SmallVec::<[usize; 16]>::new();
        for (&Node { mut step, dtype }, &uses) in self.nodes.iter().zip(&uses) {
            step.operands_mut().iter_mut().for_each(|operand| *operand = moved[*operand]);
            let shorter = match step {
                Step::Cast(from) if is_half(dtype) && new_uses[from] == 1 => {
                    short.in_halves(from, dtype, &stored)
                }
                Step::Apply(outer, operands) if outer.arity == 2 => (0..2).find_map(|position| {
                    let (from, other) = (operands[position], operands[1 - position]);
                    let Step::Apply(inner, [a, b, _]) = short.nodes[from].step else { return None };
                    let suits = new_uses[from] == 1 && matches!(dtype, DType::F32 | DType::F64);
                    let row = compound(inner, outer, position).filter(|_| suits)?;
                    Some(Step::Apply(row, [a, b, other]))
                }),
                _ => None,
            };
            changed |= shorter.is_some();
            moved.push(short.nodes.len());
            short.nodes.push(Node { step: shorter.unwrap_or(step), dtype });
            new_uses.resize(short.nodes.len(), uses);
        }
        changed.then(|| short.up_to(short.nodes.len() - 1))
    }

    /// The step that does `node` and rounds it to `half`, if its operands were widened from that.
    fn in_halves(
        &mut self,
        node: usize,
        half: DType,
        stored: impl Fn(usize) -> DType,
    ) -> Option<Step> {
        let Node { step: Step::Apply(row, mut operands), dtype: DType::F32 } = self.nodes[node]
        else {
            return None;
        };
        row.widening_loop(half)?;
        for operand in &mut operands[..row.arity] {
            *operand = match self.nodes[*operand].step {
                Step::Cast(from) if self.nodes[from].dtype == half => from,
                step @ Step::Input(input) if stored(input) == half => {
                    self.nodes.push(Node { step, dtype: half });
                    self.nodes.len() - 1
                }
                _ => return None,
            };
        }
        Some(Step::Apply(row, operands))
    }
}
