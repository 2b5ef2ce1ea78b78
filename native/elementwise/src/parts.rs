//! Finds the parts of a program that a broadcast would repeat, so that they can be computed once.

use tandem_base::Shape;

use crate::{Node, Program, Step};

tandem_base::shared_constants! {
    /// Below this many elements, a second pass costs more than the repeats.
    LEAST_LENGTH: usize = 4096;
}

const LEAST_REPEATS: usize = 4;
/// Bounds the passes, and the time to find them.
const MOST_PARTS: usize = 8;

/// A program whose result is stored, and is read as a further input.
pub struct Part {
    pub program: Program,
    pub shape: Shape,
}

impl Part {
    pub fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>().saturating_mul(self.program.dtype().size())
    }
}

impl Program {
    /// Takes out the parts that are repeated when inputs of these shapes broadcast to `shape`.
    ///
    /// A part reads only those inputs. The program reads the parts as the inputs after them.
    pub fn take_parts(&mut self, inputs: &[&[usize]], shape: &[usize]) -> Vec<Part> {
        let length: usize = shape.iter().product();
        if length < LEAST_LENGTH {
            return Vec::new();
        }
        // Bit 0 of a mask is set if a value varies along the last axis, and so on.
        let sizes = |mask: u64| {
            let axes = shape.iter().rev().enumerate().rev();
            axes.map(move |(bit, &size)| if mask >> bit & 1 == 1 { size } else { 1 })
        };
        let repeats = |mask| sizes(mask).product::<usize>() <= length / LEAST_REPEATS;
        let (mut masks, mut computes, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        for node in &self.nodes {
            let operands = node.step.operands();
            let mask = match node.step {
                Step::Input(input) => {
                    inputs[input].iter().fold(0, |mask, &size| mask << 1 | u64::from(size > 1))
                }
                _ => operands.iter().fold(0, |mask, &operand| mask | masks[operand]),
            };
            for &operand in operands {
                let ends_a_part = computes[operand] && repeats(masks[operand]) && !repeats(mask);
                if ends_a_part && roots.len() < MOST_PARTS && !roots.contains(&operand) {
                    roots.push(operand);
                }
            }
            let applies = matches!(node.step, Step::Apply(..));
            computes.push(applies || operands.iter().any(|&operand| computes[operand]));
            masks.push(mask);
        }
        let part = |&root| Part { program: self.up_to(root), shape: sizes(masks[root]).collect() };
        let parts = roots.iter().map(part).collect();
        for (index, &root) in roots.iter().enumerate() {
            self.nodes[root].step = Step::Input(inputs.len() + index);
        }
        *self = self.up_to(self.nodes.len() - 1);
        parts
    }

    /// The nodes that `root` needs.
    pub(crate) fn up_to(&self, root: usize) -> Program {
        let mut needed = vec![false; root + 1];
        needed[root] = true;
        for node in (0..=root).rev() {
            if needed[node] {
                self.nodes[node].step.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let (mut program, mut moved) = (Program::default(), vec![0; root + 1]);
        for position in (0..=root).filter(|&position| needed[position]) {
            let Node { mut step, dtype } = self.nodes[position];
            step.operands_mut().iter_mut().for_each(|operand| *operand = moved[*operand]);
            moved[position] = program.nodes.len();
            program.nodes.push(Node { step, dtype });
        }
        program
    }
}
