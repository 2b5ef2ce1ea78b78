use bytemuck::Pod;

use crate::Key;

/// What sorting needs of an instruction set. A value proves that the CPU has it.
///
/// Lane numbers are constants once inlined, so that the compiler can choose each shuffle.
pub trait Vectors<K: Key>: Copy {
    type Vector: Pod;
    const LANES: usize;

    fn splat(self, key: K) -> Self::Vector;
    /// The lesser and the greater of each pair of lanes.
    fn order(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);
    /// Moves lane `i` to lane `i ^ mask`.
    fn swap(self, a: Self::Vector, mask: usize) -> Self::Vector;
    /// The lanes of `set` whose number has `bit`, and the others of `clear`.
    fn blend(self, clear: Self::Vector, set: Self::Vector, bit: usize) -> Self::Vector;
    /// The even lanes of `a` then `b`, and their odd lanes.
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> (Self::Vector, Self::Vector);
    /// Moves the lanes above the pivot to the end, and counts them.
    fn split(self, a: Self::Vector, pivot: Self::Vector) -> (Self::Vector, usize);
}
