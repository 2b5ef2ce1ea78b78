//! A program over a few blocks, with its code and its walk worked out once.

use smallvec::SmallVec;
use tandem_base::Result;
use tandem_base::view::{View, ViewMut};
use tandem_copy::{Panel, Walk, transfer};
use tandem_elementwise::{Node, Program, Step};

use crate::code::{Action, Code, Instruction};
use crate::machine::Machine;
use crate::registers::block_lengths;

pub struct Prepared {
    code: Code,
    blocks: Blocks,
}

enum Blocks {
    /// Its rows and columns, and where it lies in the output and in each input that is loaded.
    One([usize; 2], SmallVec<[Place; 4]>),
    Several(Box<Walk>),
}

/// A block's offset in a view, and the strides of its rows and columns.
struct Place([isize; 3]);

impl Place {
    fn of(panel: Panel, view: &View<'_>) -> Self {
        let bytes = panel.address.addr().wrapping_sub(view.base().addr());
        Self([
            (bytes >> view.dtype().size().ilog2()) as isize,
            panel.row_stride,
            panel.column_stride,
        ])
    }

    #[inline(always)]
    fn panel(&self, view: &View<'_>) -> Panel {
        Panel::of(view, self.0[0], self.0[1], self.0[2])
    }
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
        let walk = Walk::new(code.layouts(inputs, output.layout())?, length, tile);
        let mut only = None;
        walk.visit(0..usize::from(walk.blocks() == 1), |block| {
            let views = [output].into_iter().chain(code.inputs.iter().map(|&input| &inputs[input]));
            let places = views.enumerate().map(|(i, view)| Place::of(block.panel(i, view), view));
            only = Some(Blocks::One([block.rows, block.columns], places.collect()));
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
        let walk = match &self.blocks {
            &Blocks::One([rows, columns], ref places) => {
                let input = |load: usize| places[1 + load].panel(&inputs[code.inputs[load]]);
                let to = places[0].panel(output);
                if let [Instruction { action: Action::Load(_), dtype, .. }] = code.instructions[..]
                    && dtype == to.dtype
                {
                    // SAFETY: by the caller's promise, the block lies inside the views.
                    return unsafe { transfer(input(0), to, rows, columns) };
                }
                let mut machine = Machine::without_slots(code, rows * columns);
                machine.add_slots();
                // SAFETY: by the caller's promise, the block lies inside the views.
                return unsafe { machine.run(input, Some(to), rows, columns) };
            }
            Blocks::Several(walk) => walk,
        };
        let mut machine = Machine::new(code, walk.block_length());
        walk.visit(0..walk.blocks(), |block| {
            let input = |load: usize| block.panel(1 + load, &inputs[code.inputs[load]]);
            // SAFETY: by the caller's promise, the blocks lie inside the views.
            unsafe { machine.run(input, Some(block.panel(0, output)), block.rows, block.columns) };
        });
    }
}
