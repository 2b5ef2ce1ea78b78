//! The register-tiled kernel for a left side whose elements are found through tables.

use tandem_simd::pulp::{Simd, WithSimd};

use super::lanes::{Lanes, Unit};
use super::tile::fenced;

/// Rows of the result, as far as one panel of the right side reaches.
pub struct IndexedRows<'a, T> {
    pub a: *const T,
    /// Where each row starts in `a` and in `c`.
    pub rows: &'a [[usize; 2]],
    /// Both starts of a row must be below these.
    pub limits: [usize; 2],
    /// From the start of a row of `a` to each of its terms.
    pub terms: &'a [usize],
    pub b: *const T,
    pub b_stride: usize,
    pub c: *mut T,
    pub adds: bool,
}

/// Computes `VECTORS` vectors of each row, `ROWS` rows at a time.
///
/// # Safety
/// The CPU has `S`, `b` has a row for each term, and rows within the limits lie in `a` and `c`.
pub unsafe fn indexed<T: Lanes<S>, S: Unit, const ROWS: usize, const VECTORS: usize>(
    of: &IndexedRows<'_, T>,
) {
    // SAFETY: the caller vouches for the CPU.
    let simd = unsafe { S::token() };
    Simd::vectorize(simd, Tiles::<T, S, ROWS, VECTORS>(simd, of))
}

struct Tiles<'a, T, S, const ROWS: usize, const VECTORS: usize>(S, &'a IndexedRows<'a, T>);

impl<T: Lanes<S>, S: Unit, const ROWS: usize, const VECTORS: usize> WithSimd
    for Tiles<'_, T, S, ROWS, VECTORS>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        let (tiles, rest) = self.1.rows.as_chunks::<ROWS>();
        for tile in tiles {
            self.tile(tile, ROWS);
        }
        if !rest.is_empty() {
            self.tile(&std::array::from_fn(|row| rest[row.min(rest.len() - 1)]), rest.len());
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
impl<T: Lanes<S>, S: Unit, const ROWS: usize, const VECTORS: usize> Tiles<'_, T, S, ROWS, VECTORS> {
    /// Stores only the first `count` rows.
    #[inline(always)]
    fn tile(&self, rows: &[[usize; 2]; ROWS], count: usize) {
        let Self(simd, &IndexedRows { a, limits, terms, mut b, b_stride, c, adds, .. }) = *self;
        let mut starts = [a; ROWS];
        for row in 0..ROWS {
            assert!(rows[row][0] < limits[0] && rows[row][1] < limits[1]);
            starts[row] = fenced(a.wrapping_add(rows[row][0]));
        }
        let zero = T::splat(simd, T::default());
        let mut sums = [[zero; VECTORS]; ROWS];
        // SAFETY: the promise of the caller of `indexed`, for rows that were checked above.
        unsafe {
            for &term in terms {
                let mut right = [zero; VECTORS];
                for v in 0..VECTORS {
                    right[v] = T::load(b.add(v * T::LANES));
                }
                for row in 0..ROWS {
                    let left = T::splat(simd, *starts[row].add(term));
                    for v in 0..VECTORS {
                        sums[row][v] = T::mul_add(simd, left, right[v], sums[row][v]);
                    }
                }
                b = fenced(b.wrapping_add(b_stride));
            }
            for row in 0..ROWS {
                if row < count {
                    for v in 0..VECTORS {
                        let (to, sum) = (c.add(rows[row][1] + v * T::LANES), sums[row][v]);
                        T::store(to, if adds { T::add(simd, sum, T::load(to)) } else { sum });
                    }
                }
            }
        }
    }
}
