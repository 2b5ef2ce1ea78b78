//! Cuts rows into the panels that the tile kernel streams through.

use tandem_simd::pulp::{Simd, WithSimd};

use super::lanes::{Lanes, Unit};

/// `rows` rows of `columns` adjacent elements, bound for panels that are `step` elements apart.
pub struct Packing<T> {
    pub from: *const T,
    pub stride: isize,
    /// Where each row starts, or null if `stride` says so.
    pub terms: *const usize,
    pub rows: usize,
    pub columns: usize,
    pub to: *mut T,
    pub step: usize,
}

/// Fills panels that are `VECTORS` vectors wide, and pads the last vector with zeros.
///
/// # Safety
/// The CPU has `S`, the rows are readable, and whole panels are writable.
pub unsafe fn pack<T: Lanes<S>, S: Unit, const VECTORS: usize>(packing: Packing<T>) {
    // SAFETY: the caller vouches for the CPU.
    let simd = unsafe { S::token() };
    Simd::vectorize(simd, Pack::<T, S, VECTORS>(simd, packing))
}

struct Pack<T, S, const VECTORS: usize>(S, Packing<T>);

impl<T: Lanes<S>, S: Unit, const VECTORS: usize> WithSimd for Pack<T, S, VECTORS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<Same: Simd>(self, _: Same) {
        let Self(simd, Packing { from, stride, terms, rows, columns, to, step }) = self;
        let width = VECTORS * T::LANES;
        let (panels, rest) = (columns / width, columns % width);
        // A few rows at a time, so that each panel is written in runs of several cache lines.
        for band in crate::blocks(rows, 8) {
            // SAFETY: the promise of the caller of `pack`.
            unsafe {
                let place = |row: usize, panel: usize| {
                    let start = if terms.is_null() {
                        row as isize * stride
                    } else {
                        *terms.add(row) as isize
                    };
                    let from = from.offset(start).add(panel * width);
                    (from, to.add(panel * step + row * width))
                };
                for panel in 0..panels {
                    for row in band.clone() {
                        let (from, to) = place(row, panel);
                        for v in 0..VECTORS {
                            T::store(to.add(v * T::LANES), T::load(from.add(v * T::LANES)));
                        }
                    }
                }
                for part in crate::blocks(rest, T::LANES) {
                    for row in band.clone() {
                        let (from, to) = place(row, panels);
                        let lanes = std::slice::from_raw_parts(from.add(part.start), part.len());
                        T::store(to.add(part.start), T::load_part(simd, lanes));
                    }
                }
            }
        }
    }
}
