use bytemuck::{cast_slice, cast_slice_mut};
use tandem_base::{DType, Scalar};
use tandem_gemm::mmul_small;
use tandem_map::Side;
use tandem_ops::elementwise::{Dense, Elementwise, Type};
use tandem_ops::{Kernel, Op};

/// An elementwise op's one loop, for inputs that need no cast.
pub struct DenseOp {
    kernel: Dense,
    input: DType,
}

/// One input of a [`DenseOp`].
#[derive(Clone, Copy)]
pub enum DenseSide<'a> {
    Elements(&'a [u8]),
    Number(Scalar),
    /// The output's own elements. Only the first input can be that.
    Output,
}

impl DenseOp {
    /// The loop, if `op` has one for these inputs that cannot fail.
    #[inline(always)]
    pub fn find(op: &Op, types: &[Type]) -> Option<Self> {
        let Kernel::Elementwise(Elementwise::Row(row)) = op.kernel else { return None };
        let (kernel, input) = match *types {
            _ if row.arity != types.len() => return None,
            [Type::Strong(a), Type::Strong(b)] if a == b => (row.dense(a)?, a),
            _ => row.dense_with(types)?,
        };
        Some(Self { kernel, input })
    }

    #[inline]
    pub fn output(&self) -> DType {
        self.kernel.output()
    }

    /// Fills `out` on this thread. A unary op takes its input twice.
    #[inline(always)]
    pub fn run(&self, sides: [DenseSide<'_>; 2], out: &mut [u8]) {
        let (from, to) = (self.input.size(), self.output().size());
        let (length, out) = (out.len() >> to.trailing_zeros(), out.as_mut_ptr());
        assert!(out.addr() & (to - 1) == 0 && !matches!(sides[1], DenseSide::Output));
        let start = |side| match side {
            DenseSide::Elements(bytes) => {
                assert!(bytes.len() == length * from && bytes.as_ptr().addr() & (from - 1) == 0);
                Side::Elements(bytes.as_ptr())
            }
            DenseSide::Output => {
                assert!(from == to);
                Side::Elements(out)
            }
            DenseSide::Number(number) => Side::Number(number),
        };
        // SAFETY: each side holds `length` aligned elements, and only the first can be the output.
        unsafe {
            tandem_map::run_dense(
                self.kernel,
                self.input,
                [start(sides[0]), start(sides[1])],
                out,
                length,
            )
        }
    }
}

/// Multiplies dense matrices of `m × k` and `k × n`. It asks for `out` only if it can.
#[inline(always)]
pub fn small_product<'o>(
    dtype: DType,
    a: &[u8],
    b: &[u8],
    out: impl FnOnce() -> Option<&'o mut [u8]>,
    sizes: [usize; 3],
) -> Option<()> {
    macro_rules! of {
        ($T:ty) => {
            mmul_small::<$T>(cast_slice(a), cast_slice(b), || out().map(cast_slice_mut), sizes)
        };
    }
    match dtype {
        DType::F32 => of!(f32),
        DType::F64 => of!(f64),
        _ => None,
    }
}

/// Stretches `source` to `length` elements in `room`, if they fit: by repeating it whole, or else
/// each of its elements.
pub fn repeat<'a>(
    source: &[u8],
    dtype: DType,
    length: usize,
    whole: bool,
    room: &'a mut [u64],
) -> Option<&'a [u8]> {
    fn each<const SIZE: usize>(source: &[u8], out: &mut [u8]) {
        let times = out.len() / source.len();
        let runs = out.as_chunks_mut::<SIZE>().0.chunks_exact_mut(times);
        runs.zip(source.as_chunks().0).for_each(|(run, &element)| run.fill(element));
    }
    let bytes = length.checked_mul(dtype.size()).filter(|&bytes| bytes > 0)?;
    let out = cast_slice_mut(room).get_mut(..bytes)?;
    match dtype.size() {
        _ if whole => {
            out.chunks_exact_mut(source.len()).for_each(|row| row.copy_from_slice(source))
        }
        1 => each::<1>(source, out),
        2 => each::<2>(source, out),
        4 => each::<4>(source, out),
        _ => each::<8>(source, out),
    }
    Some(out)
}
