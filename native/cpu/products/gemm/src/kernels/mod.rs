//! The innermost loops. Each is written once and compiled into one table an instruction set, so
//! the code around them is compiled only once for each element type.

mod dots;
mod indexed;
mod lanes;
mod pack;
mod plain;
mod tile;

pub use indexed::IndexedRows;
pub use pack::Packing;
pub use plain::{plain, stepped};
use tandem_base::Element;
use tandem_simd::{Isa, pulp};
pub use tile::Strip;

/// A type that products are accumulated in. Integers wrap.
pub trait Number: Element {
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
    unsafe fn added_to(&self, sum: T, row: usize, column: usize) -> T {
        // SAFETY: the caller vouches for the row and the column.
        if self.start.is_null() { sum } else { sum.plus(unsafe { *self.at(row, column) }) }
    }
}

type TileKernel<T> = unsafe fn(&Strip<T>);
type IndexedKernel<T> = unsafe fn(&IndexedRows<'_, T>);
type DotKernel<T> = unsafe fn(&Operands<T>, usize);

pub struct Kernels<T: 'static> {
    pub(crate) lanes: usize,
    /// By rows and then by vectors, both counted from 1.
    pub(crate) tiles: &'static [&'static [TileKernel<T>]],
    /// By vectors, counted from 1.
    pub(crate) indexed: &'static [IndexedKernel<T>],
    /// By columns, counted from 1.
    pub(crate) dots: &'static [DotKernel<T>],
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

macro_rules! table {
    ($T:ty, $S:ty, [$($rows:literal)+] x $vectors:tt, $kib:literal) => {
        &Kernels::<$T> {
            lanes: <$T as lanes::Lanes<$S>>::LANES,
            tiles: &[$(table!(@row $T, $S, $rows, $vectors)),+],
            indexed: table!(@indexed $T, $S, { [$($rows),+].len() }, $vectors),
            dots: &[dots::dots::<$T, $S, 1>, dots::dots::<$T, $S, 2>, dots::dots::<$T, $S, 3>],
            pack: table!(@pack $T, $S, $vectors),
            block_bytes: $kib << 10,
        }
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
    ($($T:ty),+) => {$(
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
                    Isa::Avx512 => table!($T, pulp::x86::V4, [1 2 3 4 5 6 7 8] x [1 2 3], 512),
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2 => table!($T, pulp::x86::V3, [1 2 3 4 5 6] x [1 2], 256),
                    #[cfg(target_arch = "aarch64")]
                    Isa::Neon => table!($T, pulp::aarch64::Neon, [1 2 3 4 5 6 7 8] x [1 2 3], 512),
                    _ => table!($T, pulp::Scalar128b, [1 2 3 4] x [1 2], 128),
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
                    Isa::Avx2 | Isa::Avx512 => table!($T, pulp::x86::V3, [1 2 3] x [1 2], 256),
                    #[cfg(target_arch = "aarch64")]
                    Isa::Neon => table!($T, pulp::aarch64::Neon, [1 2 3] x [1 2], 256),
                    _ => table!($T, pulp::Scalar128b, [1 2 3] x [1 2], 128),
                }
            }
        }
    )+};
}

floats!(f32, f64);
integers!(i32, i64);

/// The tiles of AVX-512 and of NEON in portable code, so that any machine tests their shapes.
#[cfg(test)]
pub const WIDE_TILES: [&Kernels<f32>; 2] = [
    table!(f32, pulp::Scalar512b, [1 2 3 4 5 6 7 8] x [1 2 3], 512),
    table!(f32, pulp::Scalar128b, [1 2 3 4 5 6 7 8] x [1 2 3], 512),
];
