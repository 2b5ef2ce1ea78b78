use tandem_base::DType;
use tandem_ops::Op;

use crate::elementwise::{Dense, dense};

/// An elementwise op's one loop, for inputs of one dtype that need no cast.
pub struct DenseOp {
    kernel: Dense,
    input: DType,
}

impl DenseOp {
    #[inline]
    pub fn find(op: &Op, input: DType) -> Option<Self> {
        dense(op, input).map(|kernel| Self { kernel, input })
    }

    #[inline]
    pub fn output(&self) -> DType {
        self.kernel.output()
    }

    /// Fills `out` on this thread. A unary op ignores the values of `b`.
    #[inline]
    pub fn run(&self, a: &[u8], b: &[u8], out: &mut [u8]) {
        let (from, to) = (self.input.size(), self.output().size());
        let length = a.len() >> from.trailing_zeros();
        assert!(b.len() == a.len() && out.len() == length * to);
        assert!(
            (a.as_ptr().addr() | b.as_ptr().addr()) & (from - 1) == 0
                && out.as_ptr().addr() & (to - 1) == 0
        );
        // SAFETY: all three hold `length` aligned elements, and `out` is borrowed alone.
        unsafe { self.kernel.run(a.as_ptr(), b.as_ptr(), out.as_mut_ptr(), length) }
    }
}
