//! Images whose channels are adjacent in memory. The channels are the lanes of vectors, and the
//! results are transposed a tile at a time, which spares a transposed copy of the whole input.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_copy::{Panel, transfer};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::planes::with_dense;
use crate::rows::{Real, share, sides};

pub(crate) const LANES: usize = 16;
/// The elements of a tile, which stays in the L1 cache.
const TILE: usize = 4096;

pub(crate) fn suits(input: &View<'_>) -> bool {
    let mut axes = input.layout().axes();
    axes.nth_back(2).is_some_and(|(channels, stride)| channels >= LANES && stride == 1)
}

/// [`LANES`] channels of one image.
#[derive(Clone, Copy)]
pub(crate) struct Channels<'a, T> {
    /// From the first of them on, to the end of the image or further.
    values: &'a [T],
    width: usize,
    depth: usize,
}

impl<T: Copy> Channels<'_, T> {
    /// # Safety
    /// The pixel is in the image. A check for each would take as long as the arithmetic.
    #[inline(always)]
    pub unsafe fn at(self, row: usize, column: usize) -> [T; LANES] {
        let start = (row * self.width + column) * self.depth;
        // SAFETY: the caller's promise.
        unsafe { self.values.as_ptr().add(start).cast::<[T; LANES]>().read() }
    }
}

/// Fills a dense output. `place` says what the channels at a row and column share, and `compute`
/// gives some of them. Mark both `#[inline(always)]`.
pub(crate) fn run<T: Real, K>(
    context: Context<'_>,
    input: &View<'_>,
    output: &ViewMut<'_>,
    place: impl Fn(usize, usize) -> K + Sync,
    compute: impl Fn(&K, Channels<'_, T>) -> [T; LANES] + Sync,
) -> Result<()> {
    let (rank, [height, width], [rows, columns]) =
        (input.shape().len(), sides(input), sides(output));
    let order = (0..rank - 3).chain([rank - 2, rank - 1, rank - 3]);
    let (depth, area) = (input.shape()[rank - 3], rows * columns);
    let (tile, images) =
        ((TILE / depth).next_multiple_of(16).max(16).min(area), output.length() / (depth * area));
    let tiles = area.div_ceil(tile);
    with_dense::<T>(context, &input.with_layout(input.layout().select(order))?, &mut |pixels| {
        let length = pixels.len().max(output.length());
        share(context, images * tiles, length, tile * depth, &|units, room: &mut [T]| {
            for (image, first) in units.map(|unit| (unit / tiles, unit % tiles * tile)) {
                let values = &pixels[image * height * width * depth..];
                let (channels, count) = (Channels { values, width, depth }, tile.min(area - first));
                let results = &mut room[..count * depth];
                tandem_simd::dispatch(Tile {
                    channels,
                    first,
                    columns,
                    results,
                    place: &place,
                    compute: &compute,
                });
                let from = Panel::dense(room.as_mut_ptr().cast(), T::DTYPE, depth).transposed();
                let offset = output.layout().offset + image * depth * area + first;
                let to =
                    Panel::checked(output, offset as isize, (depth, area as isize), (count, 1));
                // SAFETY: the room holds the tile, and its place was checked and is no other tile's.
                unsafe { transfer(from, to, depth, count) };
            }
        })
    })
}

struct Tile<'a, T, P, C> {
    channels: Channels<'a, T>,
    /// Its first pixel's place in a plane of the output, which has that many columns.
    first: usize,
    columns: usize,
    results: &'a mut [T],
    place: &'a P,
    compute: &'a C,
}

impl<T: Real, K, P, C> WithSimd for Tile<'_, T, P, C>
where
    P: Fn(usize, usize) -> K,
    C: Fn(&K, Channels<'_, T>) -> [T; LANES],
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { channels, first, columns, results, place, compute } = self;
        let (mut row, mut column) = (first / columns, first % columns);
        for results in results.chunks_exact_mut(channels.depth) {
            let shared = place(row, column);
            for vector in 0..channels.depth.div_ceil(LANES) {
                // The last vector steps back to fit.
                let start = (vector * LANES).min(channels.depth - LANES);
                let some = Channels { values: &channels.values[start..], ..channels };
                results[start..][..LANES].copy_from_slice(&compute(&shared, some));
            }
            (row, column) = if column + 1 == columns { (row + 1, 0) } else { (row, column + 1) };
        }
    }
}
