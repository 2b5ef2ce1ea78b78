//! The pass of a resize along rows. A block of rows is transposed, so that each column becomes a
//! row to blend, and the results are transposed back. That also parts interleaved channels.

use tandem_base::view::View;
use tandem_copy::{Panel, transfer};

use crate::blend::{Blend, LANES, Pixel, Rows};
use crate::windows::Windows;

/// Of the transposed columns, and of their results, which are to stay in the L1 cache.
const TILE_BYTES: usize = 12 << 10;

/// How the pixels of a row lie.
#[derive(Clone, Copy)]
pub(crate) struct Interleaving {
    /// The adjacent elements of one pixel: the size of the channels' axis, or 1 for planes.
    pub channels: usize,
    /// From one pixel to the next.
    step: usize,
}

impl Interleaving {
    /// None if the rows run backwards, or are mostly gaps.
    pub fn of(images: &View<'_>) -> Option<Self> {
        let mut axes = images.layout().axes().rev();
        let (width, step) = axes.next()?;
        let step = usize::try_from(if width > 1 { step } else { 1 }).ok()?;
        let channels = match axes.nth(1) {
            Some((channels, 1)) if channels <= step => channels,
            _ => 1,
        };
        (step <= 4 * channels).then_some(Self { channels, step })
    }

    /// The elements from a first pixel to the end of a last one.
    pub fn length(self, pixels: usize) -> usize {
        (pixels - 1) * self.step + self.channels
    }

    /// Whether the channels alone fill vectors, so that the input needs no transposing.
    fn is_deep(self) -> bool {
        self.channels >= LANES / 2
    }

    /// The rows that are blended at once.
    pub fn block(self) -> usize {
        if self.is_deep() { 1 } else { LANES }
    }
}

pub(crate) struct Across<'a, P: Pixel> {
    windows: &'a Windows<P>,
    /// Before and after.
    widths: [usize; 2],
    interleaving: Interleaving,
    /// The new columns that are made at once.
    tile: usize,
    /// The room for transposed columns, and for their results.
    columns: usize,
    results: usize,
}

impl<'a, P: Pixel> Across<'a, P> {
    /// No run has more channels or rows than these.
    pub fn new(
        windows: &'a Windows<P>,
        widths @ [from, to]: [usize; 2],
        interleaving: Interleaving,
        channels: usize,
        rows: usize,
    ) -> Self {
        let block = interleaving.block().min(rows);
        let fitting = TILE_BYTES / size_of::<P>() / (block * channels);
        let most = (fitting.saturating_mul(to) / from.max(to)).max(LANES);
        let tile = to.div_ceil(to.div_ceil(most)).next_multiple_of(16).min(to);
        let columns = match interleaving.is_deep() {
            true => 0,
            false => interleaving.length(windows.longest_reach(tile)).saturating_mul(block),
        };
        let columns = columns.next_multiple_of(LANES);
        Self { windows, widths, interleaving, tile, columns, results: tile * channels * block }
    }

    pub fn room(&self) -> usize {
        self.columns.saturating_add(self.results)
    }

    /// Resizes `rows` rows of `channels` channels into planes that lie `area` elements apart.
    ///
    /// # Safety
    /// The source and the target hold those, and no other thread touches that part of the target.
    pub unsafe fn run(
        &self,
        source: Rows<P>,
        rows: usize,
        channels: usize,
        target: Panel,
        area: usize,
        room: &mut [P],
    ) {
        let Self { windows, widths: [from, to], interleaving, tile, .. } = *self;
        if from == to && interleaving.step == 1 {
            // SAFETY: the caller's promise.
            return unsafe { transfer(panel(source), target, rows, to) };
        }
        let (columns, results) = room.split_at_mut(self.columns);
        for row in (0..rows).step_by(interleaving.block()) {
            let block = interleaving.block().min(rows - row);
            let lanes = channels * block;
            for first in (0..to).step_by(tile) {
                let some = first..to.min(first + tile);
                let pixels = if interleaving.is_deep() {
                    Rows::dense(source.row(row), interleaving.step)
                } else {
                    let reach = windows.reach(some.clone());
                    let length = interleaving.length(reach.len());
                    let columns = columns[..length * block].as_mut_ptr();
                    let part = source.at(row, reach.start * interleaving.step);
                    // SAFETY: the reach lies in the rows, and the columns have room.
                    unsafe { transpose(part, panel(Rows::dense(columns, block)), [block, length]) };
                    Rows::dense(columns, interleaving.step * block).numbered_from(reach.start)
                };
                let (count, results) = (some.len(), results[..some.len() * lanes].as_mut_ptr());
                let (turned, target) = (Rows::dense(results, lanes), target.at(row, first));
                // The CPU does not foresee reads of some of each pixel's channels.
                let ahead = if channels < interleaving.channels { source.pitch } else { 0 };
                // SAFETY: each pixel has these lanes, and their places are the caller's.
                unsafe {
                    P::blend(Blend { ahead, ..Blend::new(pixels, windows, some, lanes, results) });
                    if block == 1 {
                        let planes = Panel { row_stride: area as isize, ..target };
                        transpose(turned, planes, [count, channels]);
                        continue;
                    }
                    for channel in 0..channels {
                        let plane = target.moved((channel * area) as isize);
                        transpose(turned.at(0, channel * block), plane, [count, block]);
                    }
                }
            }
        }
    }
}

fn panel<P: Pixel>(rows: Rows<P>) -> Panel {
    Panel { row_stride: rows.pitch, ..Panel::dense(rows.start.cast(), P::DTYPE, 0) }
}

/// Makes `to`'s rows of `from`'s columns. Unlike [`transfer`], it counts on both being in the cache.
///
/// # Safety
/// As [`transfer`], and the columns of `to` are adjacent.
unsafe fn transpose<P: Pixel>(from: Rows<P>, to: Panel, [rows, columns]: [usize; 2]) {
    #[cfg(target_arch = "x86_64")]
    if to.dtype == P::DTYPE
        && (rows / 2).min(columns) * size_of::<P>() >= 16
        && crate::avx2::is_selected()
    {
        let to = Rows { start: to.address.cast(), pitch: to.row_stride };
        // SAFETY: the caller's promise, and what was just checked.
        unsafe {
            match size_of::<P>() {
                1 => return crate::avx2::transpose::<P, 16>(from, to, [rows, columns]),
                4 => return crate::avx2::transpose::<P, 4>(from, to, [rows, columns]),
                _ => {}
            }
        }
    }
    // SAFETY: the caller's promise.
    unsafe { transfer(panel(from).transposed(), to, columns, rows) }
}
