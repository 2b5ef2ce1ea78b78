//! Runs code on one block after another.

use smallvec::SmallVec;
use tandem_base::DType;
use tandem_copy::{Panel, Streams, transfer};

use crate::code::{Action, Code, Instruction};
use crate::registers::Registers;

pub(crate) struct Machine<'a> {
    code: &'a Code,
    slots: SmallVec<[Slot; 8]>,
    /// Set if results should go past the caches.
    pub streams: Option<Streams>,
    /// Whether any block has had a negative exponent.
    pub failed: bool,
    registers: Registers,
}

/// The state of a register.
struct Slot {
    own: *mut u8,
    /// Where its elements are: in its own memory, or still in an input that is dense there.
    value: *mut u8,
    /// What a resident was last laid out from: an address, its two strides, rows and columns.
    held: Option<[usize; 5]>,
}

impl<'a> Machine<'a> {
    /// For blocks of up to `length` elements.
    pub fn new(code: &'a Code, length: usize) -> Self {
        let mut machine = Self::without_slots(code, length);
        machine.add_slots();
        machine
    }

    /// The two halves of [`Self::new`], for a block that takes less time than moving the slots.
    #[inline(always)]
    pub fn without_slots(code: &'a Code, length: usize) -> Self {
        let registers = Registers::new(code, length);
        Self { code, slots: SmallVec::new(), streams: None, failed: false, registers }
    }

    #[inline(always)]
    pub fn add_slots(&mut self) {
        for register in 0..self.code.registers {
            let own = self.registers.address(register);
            self.slots.push(Slot { own, value: own, held: None });
        }
    }

    /// Computes a block, with `input(i)` standing for the code's input `i`.
    ///
    /// # Safety
    /// The block is no longer than the machine's, and every panel holds it. `target` is writable,
    /// and is either apart from an input or the very same elements.
    #[inline]
    pub unsafe fn run(
        &mut self,
        input: impl Fn(usize) -> Panel,
        target: Option<Panel>,
        rows: usize,
        columns: usize,
    ) {
        let (instructions, slots) = (&self.code.instructions[..], &mut self.slots[..]);
        let dense = |address, dtype| Panel::dense(address, dtype, columns);
        let mut result = dense(std::ptr::null_mut(), DType::Bool);
        for (position, instruction) in instructions.iter().enumerate() {
            let &Instruction { action, dtype, register, resident } = instruction;
            let own = slots[register].own;
            let is_direct = |to: &Panel| {
                position + 1 == instructions.len()
                    && self.streams.is_none()
                    && to.dtype == dtype
                    && to.is_dense(rows, columns)
            };
            let to = target.filter(is_direct).map_or(own, |to| to.address);
            let mut lay_out = |from: Panel, source: usize| {
                let key = [source, from.row_stride as _, from.column_stride as _, rows, columns];
                if !resident || slots[register].held.replace(key) != Some(key) {
                    // SAFETY: the panel holds the block, and the register has room for it.
                    unsafe { transfer(from, dense(own, dtype), rows, columns) };
                }
                own
            };
            let value = match action {
                Action::Load(load) => match input(load) {
                    from if from.dtype == dtype && from.is_dense(rows, columns) => from.address,
                    from => lay_out(from, from.address as usize),
                },
                Action::Fill(mut words) => lay_out(Panel::repeating(&mut words, dtype), 0),
                Action::Cast(from, was) => {
                    // SAFETY: both sides hold the block.
                    unsafe {
                        transfer(dense(slots[from].value, was), dense(to, dtype), rows, columns)
                    };
                    to
                }
                Action::Exponent(from) => {
                    // SAFETY: both registers hold the block, and the second has then been written.
                    unsafe {
                        transfer(dense(slots[from].value, dtype), dense(own, dtype), rows, columns);
                        self.failed |= has_negative(own, dtype, rows * columns);
                    }
                    own
                }
                Action::Apply(run, operands) => {
                    let [a, b, c] = operands.map(|operand| {
                        slots.get(operand).map_or(std::ptr::null_mut(), |slot| slot.value)
                    });
                    let to = if to == b || to == c { own } else { to };
                    // SAFETY: the operands have the loop's types, and only `a` can be the output.
                    unsafe { run(a, b, c, to, rows * columns) };
                    to
                }
            };
            slots[register].value = value;
            result = dense(value, dtype);
        }
        // SAFETY: both sides hold the block, and no other block has these elements of the target.
        unsafe {
            match (target, &self.streams) {
                (Some(to), _) if (to.address, to.dtype) == (result.address, result.dtype) => {}
                (Some(to), Some(streams)) => streams.transfer(result, to, rows, columns),
                (Some(to), None) => transfer(result, to, rows, columns),
                (None, _) => {}
            }
        }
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
    match dtype.width() {
        tandem_base::Width::One => any!(i8),
        tandem_base::Width::Two => any!(i16),
        tandem_base::Width::Four => any!(i32),
        tandem_base::Width::Eight | tandem_base::Width::Sixteen => any!(i64),
    }
}
