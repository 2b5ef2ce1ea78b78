//! Runs code on one block after another.

use std::ops::Range;
use std::ptr::null_mut;

use tandem_base::DType;
use tandem_base::view::{View, ViewMut};
use tandem_copy::{Panel, Streams, Walk};

use crate::code::{Code, RESIDENTS};
use crate::registers::Registers;
use crate::routine::{Addresses, Held, INPUTS, REGISTERS, Routine, TARGET};

pub(crate) struct Machine<'a> {
    code: &'a Code,
    length: usize,
    /// Set if results should go past the caches.
    pub streams: Option<Streams>,
    /// Whether any block has had a negative exponent.
    pub failed: bool,
    addresses: Addresses,
    held: Held,
    _registers: Registers,
}

impl<'a> Machine<'a> {
    /// For blocks of up to `length` elements.
    #[inline]
    pub fn new(code: &'a Code, length: usize) -> Self {
        let mut registers = Registers::new(code, length);
        let mut addresses = Addresses::from_elem(null_mut(), INPUTS + code.inputs.len());
        addresses[REGISTERS] = registers.address(0);
        let held = [null_mut(); RESIDENTS];
        Self { code, length, streams: None, failed: false, addresses, held, _registers: registers }
    }

    /// For blocks like this one, with `input(i)` standing for the code's input `i`.
    pub fn routine(
        &self,
        input: &dyn Fn(usize) -> Panel,
        target: Option<Panel>,
        sizes: [usize; 2],
    ) -> Routine {
        Routine::new(self.code, self.length, input, (target, self.streams.is_some()), sizes)
    }

    /// Makes the registers ready for the blocks of `routine`.
    ///
    /// # Safety
    /// It was made for this code and this length, which its blocks do not exceed.
    #[inline]
    pub unsafe fn begin(&mut self, routine: &Routine) {
        self.held = [null_mut(); RESIDENTS];
        // SAFETY: the caller's promise.
        unsafe { routine.fill_constants(&self.addresses) };
    }

    /// Computes the block whose inputs and target start at these addresses.
    ///
    /// # Safety
    /// `routine` is the last that it began, and as for [`Routine::run`].
    #[inline]
    pub unsafe fn run(
        &mut self,
        routine: &Routine,
        input: impl Fn(usize) -> *mut u8,
        target: *mut u8,
    ) {
        let addresses = &mut self.addresses[..];
        addresses[TARGET] = target;
        addresses[INPUTS..].iter_mut().enumerate().for_each(|(load, at)| *at = input(load));
        // SAFETY: the caller's promise.
        self.failed |=
            unsafe { routine.run(addresses, Some(&mut self.held), self.streams.as_ref()) };
    }

    /// Computes some blocks of a walk over the output, if there is one, and the inputs that it loads.
    ///
    /// # Safety
    /// The walk is of these views' layouts, and its blocks are no longer than the machine's. No other
    /// thread has these blocks of the output, which is apart from an input or the very same elements.
    pub unsafe fn walk(
        &mut self,
        walk: &Walk,
        blocks: Range<usize>,
        inputs: &[View<'_>],
        output: Option<&ViewMut<'_>>,
    ) {
        let (code, mut latest) = (self.code, None::<Routine>);
        walk.visit(blocks, |block| {
            let input = |load: usize| block.panel(1 + load, &inputs[code.inputs[load]]);
            let (target, sizes) =
                (output.map(|to| block.panel(0, to)), [block.rows, block.columns]);
            // SAFETY: the caller's promise, and all the blocks of a walk have the same strides.
            unsafe {
                let routine = match &mut latest {
                    Some(routine) if [routine.rows, routine.columns] == sizes => routine,
                    _ => {
                        let routine = latest.insert(self.routine(&input, target, sizes));
                        self.begin(routine);
                        routine
                    }
                };
                self.run(
                    routine,
                    |load| input(load).address,
                    target.map_or(null_mut(), |to| to.address),
                );
            }
        });
    }
}

/// # Safety
/// `first` starts `length` signed integers of `dtype`.
pub(crate) unsafe fn has_negative(first: *const u8, dtype: DType, length: usize) -> bool {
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
