//! Operands on the device, and their names in kernels.

use std::rc::Rc;

use tandem_base::view::{ScratchBlock, View};
use tandem_base::{DType, Kind, Layout, Scalar, Width};

use super::replay::{Recorder, Slot, WIDEST_PACK};

/// Elements on the device, or one number.
#[derive(Clone)]
pub struct Tensor {
    /// What the layout's offset counts from.
    base: usize,
    pub dtype: DType,
    pub layout: Layout,
    number: Option<Scalar>,
    /// It may go back to the cache as soon as its work is queued.
    _temporary: Option<Rc<Temporary>>,
    /// In a run that is being recorded, where it lies.
    origin: Option<(Slot, Recorder)>,
}

struct Temporary {
    _block: Box<dyn ScratchBlock>,
    origin: Option<(Slot, Recorder)>,
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if let Some((slot, recorder)) = &self.origin {
            recorder.give_back(*slot);
        }
    }
}

impl Tensor {
    pub fn of(view: &View<'_>) -> Self {
        let (base, dtype, layout) = (view.base().addr(), view.dtype(), view.layout().clone());
        Self { base, dtype, layout, number: None, _temporary: None, origin: None }
    }

    /// The operand at `index` of a run that may be recorded.
    pub fn recorded(view: &View<'_>, index: usize, recorder: Option<&Recorder>) -> Self {
        Self { origin: recorder.map(|recorder| (index, recorder.clone())), ..Self::of(view) }
    }

    pub fn number(number: Scalar) -> Self {
        let (dtype, layout) = (number.dtype(), Layout::default());
        Self { base: 0, dtype, layout, number: Some(number), _temporary: None, origin: None }
    }

    /// A temporary in a block of `bytes`, of a run that may be recorded.
    pub fn over(
        block: Box<dyn ScratchBlock>,
        bytes: usize,
        dtype: DType,
        layout: Layout,
        recorder: Option<&Recorder>,
    ) -> Self {
        let base = block.address().addr().get();
        let origin = recorder.and_then(|to| Some((to.take(base, bytes)?, to.clone())));
        let _temporary = Some(Rc::new(Temporary { _block: block, origin: origin.clone() }));
        Self { base, dtype, layout, number: None, _temporary, origin }
    }

    pub fn with(&self, layout: Layout) -> Self {
        Self { layout, _temporary: self._temporary.clone(), origin: self.origin.clone(), ..*self }
    }

    /// The same elements as unsigned integers if any is so wide. They move unchanged.
    pub fn bits(&self) -> Self {
        let dtype = match self.dtype.width() {
            Width::One => DType::U8,
            Width::Two => DType::U16,
            Width::Four => DType::U32,
            Width::Eight => DType::U64,
            Width::Sixteen => self.dtype,
        };
        Self { dtype, ..self.clone() }
    }

    /// The parts of complex elements, along a new last axis of size 2.
    pub fn parts(&self) -> Self {
        Self { dtype: self.dtype.part(), ..self.with(self.layout.of_parts()) }
    }

    /// The real (0) or the imaginary (1) parts of complex elements.
    pub fn part(&self, which: usize) -> Self {
        Self { dtype: self.dtype.part(), ..self.with(self.layout.of_part(which)) }
    }

    pub fn transposed(&self) -> Self {
        let rank = self.layout.rank();
        self.with(self.layout.select((0..rank - 2).chain([rank - 1, rank - 2])))
    }

    /// With a new axis of size 1.
    pub fn expanded(&self, axis: usize) -> Self {
        let mut layout = self.layout.clone();
        layout.shape.insert(axis, 1);
        layout.strides.insert(axis, 0);
        self.with(layout)
    }

    /// Moves its start along an axis.
    pub fn advance(&mut self, axis: usize, steps: usize) {
        let distance = self.layout.strides[axis].wrapping_mul(steps as isize);
        self.layout.offset = self.layout.offset.wrapping_add_signed(distance);
    }

    pub fn is_number(&self) -> bool {
        self.number.is_some()
    }

    pub fn length(&self) -> usize {
        self.layout.length()
    }

    /// The last two sizes.
    pub fn sides(&self) -> [usize; 2] {
        *self.layout.shape.last_chunk().expect("the plan asks for two axes or more")
    }

    pub fn origin(&self) -> Option<Slot> {
        self.origin.as_ref().map(|origin| origin.0)
    }

    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        assert!(WIDEST_PACK.is_multiple_of(bytes));
        self.start().is_multiple_of(bytes)
    }

    /// How many elements come before its first in an aligned pack of `lanes`.
    pub fn phase(&self, lanes: usize) -> usize {
        assert!(WIDEST_PACK.is_multiple_of(lanes * self.dtype.size()));
        self.start() / self.dtype.size() % lanes
    }

    /// The bits of a number, once it is cast to `dtype`.
    pub fn number_as(&self, dtype: DType) -> u64 {
        let number = self.number.expect("it is a number");
        tandem_copy::cast_word(number.bits(), number.dtype(), dtype)
    }

    /// That of its first element. A run that asks for it is worked out anew each time.
    pub fn address(&self) -> usize {
        self.origin.iter().for_each(|(_, recorder)| recorder.give_up());
        self.start()
    }

    /// It wraps because nothing checks the offset of an empty layout.
    fn start(&self) -> usize {
        self.base.wrapping_add(self.layout.offset.wrapping_mul(self.dtype.size()))
    }

    /// As the prelude's `Operand`.
    pub(super) fn operand(&self) -> [i64; 2] {
        match self.number {
            Some(Scalar::Int(value)) => [value, -1],
            Some(Scalar::Float(value)) => [value.to_bits() as i64, -2],
            None => [self.start() as i64, self.dtype.code().into()],
        }
    }
}

/// The type that holds an element in memory.
pub fn stored(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "flag",
        DType::I8 => "i8",
        DType::U8 => "u8",
        DType::I16 => "i16",
        DType::U16 => "u16",
        DType::I32 => "i32",
        DType::U32 => "u32",
        DType::I64 => "i64",
        DType::U64 => "u64",
        DType::F16 => "f16",
        DType::BF16 => "bf16",
        DType::F32 => "f32",
        DType::F64 => "f64",
        DType::C64 => "c64",
        DType::C128 => "c128",
    }
}

/// Defines the prelude's list of each dtype's code and stored type.
pub fn dtypes_macro() -> String {
    let entries = DType::ALL.map(|dtype| format!(" X({}, {})", dtype.code(), stored(dtype)));
    format!("#define DTYPES(X){}\n", entries.concat())
}

/// The widest type of a dtype's kind, except that floats below float64 have float32.
pub fn widened(dtype: DType) -> &'static str {
    match dtype.kind() {
        Kind::Float if dtype == DType::F64 => "f64",
        Kind::Float => "f32",
        Kind::Complex => stored(dtype),
        Kind::Signed => "i64",
        Kind::Bool | Kind::Unsigned => "u64",
    }
}

/// As [`widened`], but integers wrap around.
pub fn wrapping(dtype: DType) -> &'static str {
    if dtype.part().is_float() { widened(dtype) } else { "u64" }
}
