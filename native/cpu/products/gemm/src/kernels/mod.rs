//! The innermost loops. Each is written once and compiled into one table an instruction set, so
//! the code around them is compiled only once for each element type.

mod dots;
mod halves;
mod indexed;
mod lanes;
mod pack;
mod plain;
mod row;
mod runs;
mod terms;
mod tile;

pub use halves::Stored;
pub use indexed::IndexedRows;
pub use lanes::{Lanes, Unit};
pub use pack::Packing;
pub use plain::{by_terms, plain, stepped};
pub use row::ROW_TERMS;
pub use runs::Runs;
use tandem_base::{Complex, DType, Element};
use tandem_simd::{Isa, pulp};
pub use tile::{Ahead, Strip, fenced, fenced_index};

/// A type that products are accumulated in. Integers wrap.
pub trait Number: Element {
    /// How many multiply-adds of float32 take as long as one of these.
    const COST: usize = size_of::<Self>() / 4;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// The table for the current instruction set.
    fn kernels() -> &'static Kernels<Self>;
}

/// `c = a × b + addend`, each given by its first element and the stride between its rows.
#[derive(Clone, Copy)]
pub struct Operands<T> {
    pub a: *const T,
    pub a_stride: isize,
    pub b: *const T,
    pub b_stride: isize,
    pub depth: usize,
    pub addend: Addend<T>,
    pub c: *mut T,
    pub c_stride: isize,
}

impl<T: Number> Operands<T> {
    /// For the part of the result that starts at `row` and `column`. The right side is not moved.
    #[inline]
    pub fn moved_to(mut self, row: usize, column: usize) -> Self {
        self.a = self.a.wrapping_offset(row as isize * self.a_stride);
        self.c = self.c_at(row, column);
        if !self.addend.start.is_null() {
            self.addend.start = self.addend.at(row, column);
        }
        self
    }

    /// With a left side whose rows are slices of `T`.
    #[inline(always)]
    pub fn with_left(self, left: crate::Matrix<'_>) -> Self {
        let (a, a_stride) = left.row_parts();
        Self { a, a_stride, depth: left.columns(), ..self }
    }

    /// With the result so far as the addend.
    #[inline(always)]
    pub fn added_to_itself(self) -> Self {
        Self { addend: Addend { start: self.c, stride: self.c_stride, step: 1 }, ..self }
    }

    #[inline(always)]
    pub fn c_at(&self, row: usize, column: usize) -> *mut T {
        self.c.wrapping_offset(row as isize * self.c_stride).wrapping_add(column)
    }
}

/// A bias, the result so far, or nothing if `start` is null.
#[derive(Clone, Copy)]
pub struct Addend<T> {
    pub start: *const T,
    pub stride: isize,
    /// Between columns: 0 or 1.
    pub step: usize,
}

impl<T: Number> Addend<T> {
    pub const NONE: Self = Self { start: std::ptr::null(), stride: 0, step: 0 };

    #[inline(always)]
    pub fn can_read(bias: crate::Matrix<'_>) -> bool {
        bias.parts::<T>().2 == 0 || bias.is_row_major()
    }

    #[inline(always)]
    pub fn of(bias: Option<crate::Matrix<'_>>) -> Self {
        bias.map_or(Self::NONE, |bias| {
            let (start, stride, step) = bias.parts();
            assert!(Self::can_read(bias), "a bias is dense or broadcast");
            Self { start, stride, step: usize::from(step == 1) }
        })
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *const T {
        self.start.wrapping_offset(row as isize * self.stride).wrapping_add(column * self.step)
    }

    #[inline(always)]
    pub(crate) unsafe fn added_to(&self, sum: T, row: usize, column: usize) -> T {
        // SAFETY: the caller vouches for the row and the column.
        if self.start.is_null() { sum } else { sum.plus(unsafe { *self.at(row, column) }) }
    }
}

type TileKernel<T> = unsafe fn(&Strip<T>);
type IndexedKernel<T> = unsafe fn(&IndexedRows<'_, T>);
type DotKernel<T> = unsafe fn(&Operands<T>, usize, isize);

pub struct Kernels<T: 'static> {
    pub(crate) lanes: usize,
    /// By rows and then by vectors, both counted from 1.
    pub(crate) tiles: &'static [&'static [TileKernel<T>]],
    pub(crate) row: unsafe fn(&Operands<T>, usize),
    /// By vectors, counted from 1. Complex numbers have none.
    pub(crate) indexed: &'static [IndexedKernel<T>],
    /// By columns, counted from 1.
    pub(crate) dots: &'static [DotKernel<T>],
    /// The same for left sides of other dtypes.
    widening_dots: &'static [(DType, &'static [DotKernel<T>])],
    runs: &'static [Runs<T>],
    pub(crate) pack: unsafe fn(Packing<T>),
    /// How much of the right side is packed at once: about half the L2 cache of such a CPU.
    pub(crate) block_bytes: usize,
}

impl<T> Kernels<T> {
    pub(crate) fn tile_rows(&self) -> usize {
        self.tiles.len()
    }

    pub(crate) fn tile_columns(&self) -> usize {
        self.tiles[0].len() * self.lanes
    }
}

impl<T: Number> Kernels<T> {
    /// The dot products that read a left side of `dtype` where it lies.
    pub(crate) fn dots_for(&self, dtype: DType) -> Option<&'static [DotKernel<T>]> {
        #[cfg(target_arch = "x86_64")]
        if dtype == DType::F16 && !is_x86_feature_detected!("f16c") {
            return None;
        }
        let mut all = [(T::DTYPE, self.dots)].into_iter().chain(self.widening_dots.iter().copied());
        all.find(|&(stored, _)| stored == dtype).map(|(_, dots)| dots)
    }

    /// The kernel for a left side of `dtype` that is quickest for so many columns. A pass costs
    /// about one column more than it has.
    pub(crate) fn runs_for(&self, dtype: DType, columns: usize) -> Option<&'static Runs<T>> {
        self.dots_for(dtype)?;
        let all = self.runs.iter().filter(|runs| runs.dtype == dtype);
        all.min_by_key(|runs| columns.div_ceil(runs.columns) * (runs.columns + 1))
    }
}

/// The rows and vectors of the tiles, the rows by columns of the dot products and the other types
/// that they read, and the size of a block in KiB.
macro_rules! table {
    ($T:ty, $S:ty, [$($rows:literal)+] x $vectors:tt, $dots:tt of [$($A:ty),*], $kib:literal $(, runs: $runs:expr)?) => {
        table!($T, $S, [$($rows)+] x $vectors, $dots of [$($A),*], $kib,
            indexed: table!(@indexed $T, $S, { [$($rows),+].len() }, $vectors), runs: [$($runs,)? &[]][0])
    };
    ($T:ty, $S:ty, [$($rows:literal)+] x $vectors:tt, $dots:tt of [$($A:ty),*], $kib:literal, indexed: $indexed:expr, runs: $runs:expr) => {
        &Kernels::<$T> {
            lanes: <$T as Lanes<$S>>::LANES,
            tiles: &[$(table!(@row $T, $S, $rows, $vectors)),+],
            row: row::row::<$T, $S>,
            indexed: $indexed,
            dots: table!(@dots $T, $S, $T, $dots),
            widening_dots: &[$((<$A>::DTYPE, table!(@dots $T, $S, $A, $dots))),*],
            runs: $runs,
            pack: table!(@pack $T, $S, $vectors),
            block_bytes: $kib << 10,
        }
    };
    (@dots $T:ty, $S:ty, $A:ty, [$($rows:literal x $columns:literal),+]) => {
        &[$(dots::dots::<$T, $S, $A, $rows, $columns>),+]
    };
    (@row $T:ty, $S:ty, $rows:literal, [$($vectors:literal)+]) => {
        &[$(tile::tiles::<$T, $S, $rows, $vectors>),+]
    };
    (@indexed $T:ty, $S:ty, $rows:tt, [$($vectors:literal)+]) => {
        &[$(indexed::indexed::<$T, $S, $rows, $vectors>),+]
    };
    (@pack $T:ty, $S:ty, [$($vectors:literal)+]) => {
        pack::pack::<$T, $S, { [$($vectors),+].len() }>
    };
}

/// The sums, a row of the right side and a broadcast fill 15 of 16 registers, or 28 of 32.
macro_rules! floats {
    ($($T:ty: $halves:tt, $runs:expr;)+) => {$(
        impl Number for $T {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self * other
            }

            fn kernels() -> &'static Kernels<Self> {
                match Isa::current() {
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512 => table!($T, pulp::x86::V4, [1 2 3 4 5 6 7 8] x [1 2 3],
                        [4 x 1, 4 x 2, 4 x 3, 4 x 4, 4 x 5, 4 x 6] of $halves, 512),
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2 => table!($T, pulp::x86::V3, [1 2 3 4 5 6] x [1 2],
                        [4 x 1, 4 x 2, 3 x 3, 2 x 4, 2 x 5] of $halves, 256, runs: $runs),
                    #[cfg(target_arch = "aarch64")]
                    Isa::Neon => table!($T, pulp::aarch64::Neon, [1 2 3 4 5 6 7 8] x [1 2 3],
                        [4 x 1, 4 x 2, 4 x 3, 4 x 4, 4 x 5, 4 x 6] of $halves, 512),
                    _ => table!($T, pulp::Scalar128b, [1 2 3 4] x [1 2], [4 x 1, 4 x 2] of [], 128),
                }
            }
        }
    )+};
}

/// Each sum takes two registers, so a tile has half the rows of a real one.
macro_rules! complex {
    ($($T:ty),+) => {$(
        impl Number for $T {
            const COST: usize = size_of::<Self>() / 2;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self * other
            }

            fn kernels() -> &'static Kernels<Self> {
                match Isa::current() {
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512 => table!($T, pulp::x86::V4, [1 2 3 4] x [1 2 3],
                        [4 x 1, 4 x 2, 3 x 3] of [], 512, indexed: &[], runs: &[]),
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2 => table!($T, pulp::x86::V3, [1 2 3] x [1 2], [4 x 1, 2 x 2] of [], 256, indexed: &[], runs: &[]),
                    #[cfg(target_arch = "aarch64")]
                    Isa::Neon => table!($T, pulp::aarch64::Neon, [1 2 3 4] x [1 2 3],
                        [4 x 1, 4 x 2, 3 x 3] of [], 512, indexed: &[], runs: &[]),
                    _ => table!($T, pulp::Scalar128b, [1 2] x [1 2], [4 x 1] of [], 128, indexed: &[], runs: &[]),
                }
            }
        }
    )+};
}

/// Integer multiplies are slow enough that a small tile keeps them busy.
macro_rules! integers {
    ($($T:ty),+) => {$(
        impl Number for $T {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }

            fn kernels() -> &'static Kernels<Self> {
                match Isa::current() {
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2 | Isa::Avx512 => table!($T, pulp::x86::V3, [1 2 3] x [1 2], [4 x 1, 4 x 2] of [], 256),
                    #[cfg(target_arch = "aarch64")]
                    Isa::Neon => table!($T, pulp::aarch64::Neon, [1 2 3] x [1 2], [4 x 1, 4 x 2] of [], 256),
                    _ => table!($T, pulp::Scalar128b, [1 2 3] x [1 2], [4 x 1, 4 x 2] of [], 128),
                }
            }
        }
    )+};
}

floats! {
    f32: [tandem_base::bf16, tandem_base::f16], runs::AVX2;
    f64: [], &[];
}
complex!(Complex<f32>, Complex<f64>);
integers!(i32, i64);

/// The tiles of AVX-512 and of NEON in portable code, so that any machine tests their shapes.
#[cfg(test)]
pub const WIDE_TILES: [&Kernels<f32>; 2] = [
    table!(f32, pulp::Scalar512b, [1 2 3 4 5 6 7 8] x [1 2 3], [4 x 1, 4 x 2, 4 x 3] of [], 512),
    table!(f32, pulp::Scalar128b, [1 2 3 4 5 6 7 8] x [1 2 3], [4 x 1, 4 x 2, 4 x 3] of [], 512),
];
#[cfg(test)]
pub const WIDE_COMPLEX_TILES: [&Kernels<Complex<f64>>; 2] = [
    table!(Complex<f64>, pulp::Scalar512b, [1 2 3 4] x [1 2 3], [4 x 1, 4 x 2, 3 x 3] of [], 512, indexed: &[], runs: &[]),
    table!(Complex<f64>, pulp::Scalar128b, [1 2 3 4] x [1 2 3], [4 x 1, 4 x 2, 3 x 3] of [], 512, indexed: &[], runs: &[]),
];
