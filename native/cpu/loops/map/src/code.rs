//! Gives a program's nodes registers, each of which holds a block of elements.

use smallvec::{SmallVec, smallvec};
use tandem_base::view::View;
use tandem_base::{DType, Layout, Result};
use tandem_copy::{Layouts, cast_word};
use tandem_elementwise::{Loop, Node, Program, Step};

/// How many constants and repeating inputs get a register to themselves, and so are laid out once
/// for many blocks.
pub(crate) const RESIDENTS: usize = 16;

pub(crate) struct Code {
    pub instructions: SmallVec<[Instruction; 6]>,
    /// The positions of those that it reads, in the order that loads refer to them.
    pub inputs: SmallVec<[usize; 4]>,
    pub registers: usize,
    /// The bytes in the widest element.
    pub width: usize,
    /// Roughly how many additions one element takes as long as.
    pub cost: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub action: Action,
    pub dtype: DType,
    pub register: usize,
    /// Whether nothing else writes the register.
    pub resident: bool,
}

/// Operands are registers.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Load(usize),
    /// The element is at the start of the words. An imaginary part is zero.
    Fill([u64; 2]),
    Cast(usize),
    Exponent(usize),
    /// Operands past the arity are past the last register.
    Apply(Loop, [usize; 3]),
}

impl Code {
    pub fn new(program: &Program, inputs: &[View<'_>], output: DType) -> Self {
        let shortened = program.shortened(|input| inputs[input].dtype());
        let nodes = &shortened.as_ref().unwrap_or(program).nodes[..];
        let mut code = Self {
            instructions: SmallVec::with_capacity(nodes.len()),
            inputs: SmallVec::new(),
            registers: 0,
            width: output.size(),
            cost: 1,
        };
        let mut last_use: SmallVec<[usize; 8]> = smallvec![0; nodes.len()];
        for (position, node) in nodes.iter().enumerate() {
            node.step.operands().iter().for_each(|&operand| last_use[operand] = position);
        }
        let mut free: SmallVec<[usize; 8]> = SmallVec::new();
        let mut residents = 0;
        for (position, node) in nodes.iter().enumerate() {
            let action = code.action(node);
            let resident =
                residents < RESIDENTS && matches!(action, Action::Fill(_) | Action::Load(_));
            residents += usize::from(resident);
            let register = if resident { None } else { free.pop() }.unwrap_or(code.registers);
            code.registers = code.registers.max(register + 1);
            code.width = code.width.max(node.dtype.size());
            code.instructions.push(Instruction { action, dtype: node.dtype, register, resident });
            // Operands are freed only now, because a loop's output must be apart from them.
            for &operand in node.step.operands() {
                let Instruction { register, resident, .. } = code.instructions[operand];
                if last_use[operand] == position && !resident {
                    last_use[operand] = 0;
                    free.push(register);
                }
            }
        }
        code
    }

    /// `result`, then the layout of each input that it reads, in the same shape.
    pub fn layouts(&self, inputs: &[View<'_>], result: &Layout) -> Result<Layouts> {
        let mut layouts = Layouts::with_capacity(1 + self.inputs.len());
        layouts.push(result.clone());
        for &input in &self.inputs {
            layouts.push(inputs[input].layout().broadcast_to(&result.shape)?);
        }
        Ok(layouts)
    }

    fn action(&mut self, node: &Node) -> Action {
        let made = |node: usize| self.instructions[node];
        match node.step {
            Step::Input(index) => {
                self.cost += 1;
                self.inputs.push(index);
                Action::Load(self.inputs.len() - 1)
            }
            Step::Constant(number) => {
                Action::Fill([cast_word(number.bits(), number.dtype(), node.dtype), 0])
            }
            Step::Cast(from) => match made(from) {
                Instruction { action: Action::Fill([word, _]), dtype, .. } => {
                    Action::Fill([cast_word(word, dtype, node.dtype), 0])
                }
                Instruction { register, .. } => Action::Cast(register),
            },
            Step::Exponent(from) => Action::Exponent(made(from).register),
            Step::Apply(row, operands) => {
                let run = (row.cpu_loop(made(operands[row.arity - 1]).dtype))
                    .expect("a program applies only formulas that exist");
                let mut registers = [usize::MAX; 3];
                (0..row.arity).for_each(|i| registers[i] = made(operands[i]).register);
                self.cost += row.cost();
                Action::Apply(run, registers)
            }
        }
    }
}
