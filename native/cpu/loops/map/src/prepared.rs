//! A program over a few blocks, with its code and its walk worked out once.

use std::ptr::null_mut;

use smallvec::SmallVec;
use tandem_base::Result;
use tandem_base::view::{View, ViewMut};
use tandem_copy::{Panel, Walk};
use tandem_elementwise::{Node, Program, Step};

use crate::code::Code;
use crate::machine::Machine;
use crate::registers::{FEW_REGISTERS, Registers, StackRegisters, block_lengths, pitch};
use crate::routine::{Addresses, REGISTERS, Routine};

pub struct Prepared {
    code: Code,
    blocks: Blocks,
}

enum Blocks {
    One(Box<Only>),
    Several(Box<Walk>),
}

struct Only {
    routine: Routine,
    /// Where it starts in the output and in each input that is loaded, in bytes.
    starts: SmallVec<[usize; 4]>,
    fits_stack: bool,
}

impl Prepared {
    /// For operands with the dtypes and layouts of these, whose elements it does not read. It gives
    /// none for a program that can fail, which takes two passes.
    pub fn new(program: &Program, inputs: &[View<'_>], output: &View<'_>) -> Result<Option<Self>> {
        if program.can_fail() {
            return Ok(None);
        }
        let code = Code::new(program, inputs, output.dtype());
        let (length, tile) = block_lengths(&code);
        // A few registers are quickest as one block, even if they then leave the L1 cache.
        let length = if code.registers <= FEW_REGISTERS { tile } else { length };
        let walk = Walk::new(code.layouts(inputs, output.layout())?, length, tile);
        let mut only = None;
        walk.visit(0..usize::from(walk.blocks() == 1), |block| {
            let input = |load: usize| block.panel(1 + load, &inputs[code.inputs[load]]);
            let (target, sizes) = (block.panel(0, output), [block.rows, block.columns]);
            let length = block.rows * block.columns;
            let start = |panel: Panel, view: &View<'_>| {
                panel.address.addr().wrapping_sub(view.base().addr())
            };
            let loads =
                code.inputs.iter().enumerate().map(|(load, &i)| start(input(load), &inputs[i]));
            only = Some(Blocks::One(Box::new(Only {
                routine: Routine::new(&code, length, &input, (Some(target), false), sizes),
                starts: [start(target, output)].into_iter().chain(loads).collect(),
                fits_stack: pitch(&code, length) * code.registers <= size_of::<StackRegisters>(),
            })));
        });
        Ok(Some(Self { code, blocks: only.unwrap_or_else(|| Blocks::Several(Box::new(walk))) }))
    }

    /// For a copy and cast of the one input, if that is one block.
    pub fn copy(inputs: &[View<'_>], output: &View<'_>) -> Result<Option<Self>> {
        let nodes = [Node { step: Step::Input(0), dtype: output.dtype() }].into_iter().collect();
        let prepared = Self::new(&Program { nodes }, inputs, output)?;
        Ok(prepared.filter(|prepared| matches!(prepared.blocks, Blocks::One(..))))
    }

    /// Does what [`crate::run`] would, on this thread.
    ///
    /// # Safety
    /// The operands have the dtypes and layouts that it was made for, offsets included.
    #[inline]
    pub unsafe fn run(&self, inputs: &[View<'_>], output: &mut ViewMut<'_>) {
        let code = &self.code;
        let Only { routine, starts, fits_stack } = match &self.blocks {
            Blocks::One(only) => &**only,
            Blocks::Several(walk) => {
                let mut machine = Machine::new(code, walk.block_length());
                // SAFETY: by the caller's promise, the walk is of these views.
                return unsafe { machine.walk(walk, 0..walk.blocks(), inputs, Some(output)) };
            }
        };
        let (mut addresses, starts) = (Addresses::new(), &starts[..]);
        addresses.push(null_mut());
        addresses.push(output.base_mut().wrapping_add(starts[0]));
        for (&input, &start) in code.inputs.iter().zip(&starts[1..]) {
            addresses.push(inputs[input].base().cast_mut().wrapping_add(start));
        }
        let (mut stack, mut kept) = (StackRegisters::uninit(), None);
        addresses[REGISTERS] = match fits_stack {
            true => stack.as_mut_ptr().cast(),
            false => kept.insert(Registers::new(code, routine.rows * routine.columns)).address(0),
        };
        // SAFETY: the registers hold the block, which by the caller's promise lies inside the views.
        unsafe {
            routine.fill_constants(&addresses);
            routine.run(&addresses, None, None);
        }
    }
}
