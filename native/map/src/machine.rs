//! Runs code on one block after another.

use smallvec::{SmallVec, smallvec};
use tandem_base::DType;
use tandem_copy::{Block, Panel, transfer};
use tandem_view::ViewMut;

use crate::code::{Action, Code, Instruction};
use crate::registers::File;

pub(crate) struct Machine<'a, 'v> {
    code: &'a Code<'v>,
    file: File,
    output: Option<&'a ViewMut<'a>>,
    /// Where each register's elements are: in the file, or still in an input that is dense there.
    values: SmallVec<[*mut u8; 8]>,
    /// What a resident register was last laid out from: an address, rows and columns.
    held: SmallVec<[[usize; 3]; 8]>,
}

impl<'a, 'v> Machine<'a, 'v> {
    /// Without an output, it only finds out whether the code fails.
    pub fn new(code: &'a Code<'v>, file: File, output: Option<&'a ViewMut<'a>>) -> Self {
        let values = smallvec![std::ptr::null_mut(); code.registers];
        Self { code, file, output, values, held: smallvec![[0; 3]; code.registers] }
    }

    /// Returns false if the code fails.
    ///
    /// # Safety
    /// The block is of the output's layout and then those of the code's inputs. It fits a register,
    /// and no other thread is given its part of the output.
    #[inline]
    pub unsafe fn run(&mut self, block: &Block<'_>) -> bool {
        let (rows, columns) = (block.rows, block.columns);
        let (last, others) = self.code.instructions.split_last().expect("code is never empty");
        let target = self.output.map(|output| block.panel(0, output));
        let direct = target.filter(|to| to.dtype == last.dtype && to.is_dense(rows, columns));
        let mut succeeded = true;
        // SAFETY: the caller's promise covers the registers and the target.
        unsafe {
            for instruction in others {
                succeeded &= self.step(instruction, block, None);
            }
            succeeded &= self.step(last, block, direct.map(|to| to.address));
            let result = Panel::dense(self.values[last.register], last.dtype, columns);
            if let Some(target) = target.filter(|&target| target != result) {
                transfer(result, target, rows, columns);
            }
        }
        succeeded
    }

    /// Computes into `direct` where it can, and else into the instruction's register.
    ///
    /// # Safety
    /// As [`Self::run`], and `direct` is writable for the block's elements.
    #[inline(always)]
    unsafe fn step(
        &mut self,
        instruction: &Instruction,
        block: &Block<'_>,
        direct: Option<*mut u8>,
    ) -> bool {
        let &Instruction { action, dtype, register, resident } = instruction;
        let (rows, columns) = (block.rows, block.columns);
        let dense = |address, dtype| Panel::dense(address, dtype, columns);
        let own = self.file.address(register);
        let mut lay_out = |from: Panel, source: usize| {
            let held = std::mem::replace(&mut self.held[register], [source, rows, columns]);
            if !resident || held != [source, rows, columns] {
                // SAFETY: the panel holds the block, and the register has room for it.
                unsafe { transfer(from, dense(own, dtype), rows, columns) };
            }
            own
        };
        let mut succeeded = true;
        self.values[register] = match action {
            Action::Load(input) => match block.panel(1 + input, self.code.inputs[input]) {
                from if from.dtype == dtype && from.is_dense(rows, columns) => from.address,
                from => lay_out(from, from.address as usize),
            },
            Action::Fill(mut word) => {
                let address = (&raw mut word).cast();
                lay_out(Panel { address, dtype, row_stride: 0, column_stride: 0 }, 0)
            }
            Action::Cast(from, was) => {
                let to = direct.unwrap_or(own);
                // SAFETY: both sides hold the block.
                unsafe { transfer(dense(self.values[from], was), dense(to, dtype), rows, columns) };
                to
            }
            Action::Exponent(from) => {
                // SAFETY: both registers hold the block, and this one has now been written.
                unsafe {
                    transfer(dense(self.values[from], dtype), dense(own, dtype), rows, columns);
                    succeeded = !has_negative(own, dtype, rows * columns);
                }
                own
            }
            Action::Apply(run, operands) => {
                let [a, b, c] = operands.map(|operand| self.values[operand]);
                let to = direct.filter(|to| ![a, b, c].contains(to)).unwrap_or(own);
                // SAFETY: the operands have the loop's types, and the output is apart from them.
                unsafe { run(a, b, c, to, rows * columns) };
                to
            }
        };
        succeeded
    }
}

/// # Safety
/// `first` starts `length` signed integers of `dtype`.
unsafe fn has_negative(first: *const u8, dtype: DType, length: usize) -> bool {
    macro_rules! any {
        ($T:ty) => {
            // SAFETY: the caller's promise.
            unsafe { std::slice::from_raw_parts(first.cast::<$T>(), length) }
                .iter()
                .fold(0, |all, x| all | x)
                < 0
        };
    }
    match dtype {
        DType::I8 => any!(i8),
        DType::I16 => any!(i16),
        DType::I32 => any!(i32),
        _ => any!(i64),
    }
}
