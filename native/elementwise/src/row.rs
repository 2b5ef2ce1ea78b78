use tandem_base::{DType, Kind, Result};

use crate::rule::Rule;
use crate::{Loop, Signature, Type};

/// An elementwise op.
pub struct Row {
    pub name: &'static str,
    pub arity: usize,
    pub(crate) rule: Rule,
    loops: [Option<Loop>; DType::CODES],
    /// For a half that is computed in float32. Not every CPU can run float16's.
    widening: [Option<Loop>; DType::CODES],
    /// By [`Kind`], and last for the bits of a half.
    sources: [&'static str; 6],
}

/// A loop on operands of one dtype, which needs no cast and cannot fail.
#[derive(Clone, Copy)]
pub struct UniformLoop {
    run: Loop,
    output: DType,
}

impl Row {
    pub(crate) const fn new(name: &'static str, arity: usize, rule: Rule) -> Self {
        let loops = [None; DType::CODES];
        Self { name, arity, rule, loops, widening: loops, sources: [""; 6] }
    }

    pub(crate) const fn with_widening(mut self, half: DType, run: Loop) -> Self {
        self.widening[half.code() as usize] = Some(run);
        self
    }

    /// The loop for float32.
    #[cfg(target_arch = "x86_64")]
    pub(crate) const fn single(&self) -> Loop {
        self.loops[DType::F32.code() as usize].expect("the row takes floats")
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) const fn with_single(mut self, run: Loop) -> Self {
        self.loops[DType::F32.code() as usize] = Some(run);
        self
    }

    pub(crate) const fn with(mut self, dtypes: &[DType], source: &'static str, run: Loop) -> Self {
        let mut i = 0;
        while i < dtypes.len() {
            self.loops[dtypes[i].code() as usize] = Some(run);
            self.sources[source_index(dtypes[i])] = source;
            i += 1;
        }
        self
    }

    pub(crate) const fn with_complex(
        self,
        source: &'static str,
        [single, double]: [Loop; 2],
    ) -> Self {
        self.with(&[DType::C64], source, single).with(&[DType::C128], source, double)
    }

    /// The dtypes that operands of these types are cast to, and that of the result.
    pub fn signature(&self, operands: &[Type]) -> Result<Signature> {
        self.rule.resolve(operands, |dtype| self.computes_in(dtype).is_some())
    }

    /// The loop and the C++ expression whose last operand has `dtype`.
    ///
    /// The expression's operands are `a`, `b` and `c`. `T` is their type and `U` an unsigned type of
    /// at least its width and 32 bits. Its value is converted to the type of the result. It may call
    /// the functions of the CUDA backend's `math.cu` and `complex.cu`.
    #[inline]
    pub fn formula(&self, dtype: DType) -> Option<(Loop, &'static str)> {
        Some((self.loops[dtype.code() as usize]?, self.sources[source_index(dtype)]))
    }

    /// The loop on this CPU whose last operand has `dtype`. A half may have one without a formula.
    #[inline]
    pub fn cpu_loop(&self, dtype: DType) -> Option<Loop> {
        self.loops[dtype.code() as usize].or_else(|| self.widening_loop(dtype))
    }

    #[inline]
    pub(crate) fn widening_loop(&self, half: DType) -> Option<Loop> {
        self.widening[half.code() as usize].filter(|_| half == DType::BF16 || has_avx2())
    }

    #[inline(always)]
    pub fn uniform_loop(&self, dtype: DType) -> Option<UniformLoop> {
        let run = self.cpu_loop(dtype)?;
        let fails = self.rule == Rule::Power && dtype.kind() == Kind::Signed;
        (self.arity < 3 && !fails).then_some(UniformLoop { run, output: self.rule.output(dtype) })
    }

    /// As [`Self::uniform_loop`], where some operands may be numbers. It gives their dtype too.
    #[inline]
    pub fn uniform_loop_with(&self, operands: &[Type]) -> Option<(UniformLoop, DType)> {
        let mut strong = operands.iter().filter(|operand| matches!(operand, Type::Strong(_)));
        let dtype = strong.next()?.dtype();
        let uniform = match strong.next() {
            Some(other) => other.dtype() == dtype,
            None if self.arity == 1 => true,
            // A number as an exponent may choose another row.
            None if self.rule == Rule::Power => false,
            // Any number takes a float's dtype, which saves working out a signature.
            None if dtype.part().is_float() && self.rule != Rule::Logical => true,
            None => self.signature(operands).ok()?.operands == [dtype; 3],
        };
        self.uniform_loop(dtype).filter(|_| uniform).map(|dense| (dense, dtype))
    }

    /// Roughly how many additions one element takes as long as.
    pub fn cost(&self) -> usize {
        if self.rule.is_costly() { 6 } else { 1 }
    }

    /// The dtype of the loop that serves `dtype`.
    pub(crate) fn computes_in(&self, dtype: DType) -> Option<DType> {
        let widened = if is_half(dtype) { DType::F32 } else { dtype };
        [dtype, widened].into_iter().find(|&dtype| self.formula(dtype).is_some())
    }
}

impl UniformLoop {
    #[inline]
    pub fn output(&self) -> DType {
        self.output
    }

    /// Computes `length` adjacent elements on this thread. A unary op ignores `b`.
    ///
    /// # Safety
    /// As [`Loop`].
    #[inline]
    pub unsafe fn run(&self, a: *const u8, b: *const u8, out: *mut u8, length: usize) {
        // SAFETY: the caller's promise.
        unsafe { (self.run)(a, b, std::ptr::null(), out, length) }
    }
}

/// With FMA and F16C.
pub(crate) fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return tandem_simd::Isa::current() != tandem_simd::Isa::Baseline
        && is_x86_feature_detected!("f16c");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

pub(crate) const fn is_half(dtype: DType) -> bool {
    matches!(dtype, DType::F16 | DType::BF16)
}

const fn source_index(dtype: DType) -> usize {
    if is_half(dtype) { 5 } else { dtype.kind() as usize }
}
