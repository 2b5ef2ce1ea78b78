//! The loops that kernels make over a block of lines: folds and maps.
//!
//! Short lines spend their time on what is done once a line, so each pass takes a whole block, and
//! a kernel does that work for all its lines in one vector loop. A long line is cut into segments
//! for the pool. The number of threads has no part in the order of the arithmetic.
//!
//! An operand holds each line in turn, or just one that every line shares. Closures must be marked
//! `#[inline(always)]`, so that they are compiled for each instruction set.

mod fold;
mod lanes;
mod map;
pub(crate) mod segments;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

pub(crate) use fold::Totals;
pub(crate) use lanes::Float;
use tandem_base::view::StackBuffer;
use tandem_simd::pulp::Simd;

/// Elements in a block. A fold fetches a page ahead, which is then all of the next block.
pub(crate) const BLOCK: usize = 1024;
/// A kernel can keep a value for each line of a block on its stack.
pub(crate) const MOST_LINES: usize = 128;
/// A line up to this long goes one vector at a time, with no loop to set up.
pub(crate) const SHORT: usize = 128;
const SHORT_LANES: usize = 8;

/// Room for a value of each line.
pub(crate) type PerLine<T> = StackBuffer<T, MOST_LINES>;

#[derive(Clone, Copy)]
pub(crate) struct Passes<S> {
    pub simd: S,
    pub lines: usize,
    pub length: usize,
}

/// The same line of each operand.
#[derive(Clone, Copy)]
struct Operands<T, const OUTS: usize, const N: usize> {
    outs: [*mut T; OUTS],
    inputs: [*const T; N],
}

// SAFETY: it only says where elements are, and threads take other segments of them.
unsafe impl<T, const OUTS: usize, const N: usize> Sync for Operands<T, OUTS, N> {}

impl<S: Simd> Passes<S> {
    /// Checks that each operand holds the lines, and then finds any of them.
    #[inline(always)]
    fn operands<T, const OUTS: usize, const N: usize>(
        self,
        mut outs: [&mut [T]; OUTS],
        inputs: [&[T]; N],
    ) -> impl Fn(usize) -> Operands<T, OUTS, N> {
        let pitch = |elements: usize| {
            assert!(elements == self.length || elements >= self.lines * self.length);
            if elements > self.length { self.length } else { 0 }
        };
        let mut starts = [(std::ptr::null_mut(), 0); OUTS];
        for (start, out) in starts.iter_mut().zip(&mut outs) {
            *start = (out.as_mut_ptr(), pitch(out.len()));
        }
        let inputs: [_; N] =
            array((std::ptr::null(), 0), |n| (inputs[n].as_ptr(), pitch(inputs[n].len())));
        move |line| Operands {
            outs: array(std::ptr::null_mut(), |o| starts[o].0.wrapping_add(line * starts[o].1)),
            inputs: array(std::ptr::null(), |n| inputs[n].0.wrapping_add(line * inputs[n].1)),
        }
    }
}

/// How many lines of `length` make a block of about that many `elements`.
#[inline]
pub(crate) fn lines_in_block(length: usize, elements: usize) -> usize {
    if length <= elements / MOST_LINES { MOST_LINES } else { (elements / length).max(1) }
}

/// As `std::array::from_fn`, which the compiler may decline to inline into a vector loop.
#[inline(always)]
fn array<T: Copy, const N: usize>(blank: T, element: impl Fn(usize) -> T) -> [T; N] {
    let mut array = [blank; N];
    for (i, slot) in array.iter_mut().enumerate() {
        *slot = element(i);
    }
    array
}
