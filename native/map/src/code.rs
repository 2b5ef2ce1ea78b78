//! Gives a program's nodes registers, each of which holds a block of elements.

use smallvec::{SmallVec, smallvec};
use tandem_base::DType;
use tandem_copy::{Panel, transfer};
use tandem_elementwise::{Loop, Node, Program, Step};
use tandem_view::View;

/// How many constants and repeating inputs get a register to themselves, and so are laid out once
/// for many blocks.
const RESIDENTS: usize = 16;

pub(crate) struct Code<'a> {
    pub instructions: SmallVec<[Instruction; 6]>,
    /// Those that it reads, in the order that loads refer to them.
    pub inputs: SmallVec<[&'a View<'a>; 4]>,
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
    /// The element is at the start of the word.
    Fill(u64),
    Cast(usize, DType),
    Exponent(usize),
    Apply(Loop, [usize; 3]),
}

impl<'a> Code<'a> {
    pub fn new(program: &Program, inputs: &'a [View<'a>], output: DType) -> Self {
        let nodes = &program.nodes[..];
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
            let action = code.action(node, inputs);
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

    fn action(&mut self, node: &Node, inputs: &'a [View<'a>]) -> Action {
        let made = |node: usize| self.instructions[node];
        match node.step {
            Step::Input(index) => {
                self.cost += 1;
                self.inputs.push(&inputs[index]);
                Action::Load(self.inputs.len() - 1)
            }
            Step::Constant(number) => fill(number.bits(), number.dtype(), node.dtype),
            Step::Cast(from) => match made(from) {
                Instruction { action: Action::Fill(word), dtype, .. } => {
                    fill(word, dtype, node.dtype)
                }
                Instruction { register, dtype, .. } => Action::Cast(register, dtype),
            },
            Step::Exponent(from) => Action::Exponent(made(from).register),
            Step::Apply(row, operands) => {
                let (run, _) = (row.formula(made(operands[row.arity - 1]).dtype))
                    .expect("a program applies only formulas that exist");
                let registers = operands.map(|operand| made(operand).register);
                self.cost += row.cost();
                Action::Apply(run, registers)
            }
        }
    }
}

fn fill(mut word: u64, from: DType, to: DType) -> Action {
    let mut cast = 0u64;
    let panel = |word: *mut u64, dtype| Panel::dense(word.cast(), dtype, 1);
    // SAFETY: a word holds one element of any dtype.
    unsafe { transfer(panel(&raw mut word, from), panel(&raw mut cast, to), 1, 1) };
    Action::Fill(cast)
}
