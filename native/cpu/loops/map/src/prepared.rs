//! A program over a few blocks, with its code and its walk worked out once.

use tandem_base::Result;
use tandem_base::view::{View, ViewMut};
use tandem_copy::Walk;
use tandem_elementwise::Program;

use crate::code::Code;
use crate::machine::Machine;
use crate::registers::block_lengths;

pub struct Prepared {
    code: Code,
    walk: Walk,
}

impl Prepared {
    /// For operands with the dtypes and layouts of these, whose elements it does not read. It gives
    /// none for a program that can fail, which takes two passes.
    pub fn new(program: &Program, inputs: &[View<'_>], output: &View<'_>) -> Result<Option<Self>> {
        if program.can_fail() {
            return Ok(None);
        }
        let code = Code::new(program, output.dtype());
        let (length, tile) = block_lengths(&code);
        let walk = Walk::new(code.layouts(inputs, output.layout())?, length, tile);
        Ok(Some(Self { code, walk }))
    }

    /// Does what [`crate::run`] would, on this thread.
    ///
    /// # Safety
    /// The operands have the dtypes and layouts that it was made for, offsets included.
    #[inline]
    pub unsafe fn run(&self, inputs: &[View<'_>], output: &mut ViewMut<'_>) {
        let Self { code, walk } = self;
        let mut machine = Machine::new(code, walk.block_length());
        walk.visit(0..walk.blocks(), |block| {
            let input = |load: usize| block.panel(1 + load, &inputs[code.inputs[load]]);
            // SAFETY: by the caller's promise, the blocks lie inside the views.
            unsafe { machine.run(input, Some(block.panel(0, output)), block.rows, block.columns) };
        });
    }
}
