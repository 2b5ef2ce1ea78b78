//! Chooses how to compute a product. The choice fixes the order of every sum, and depends on
//! nothing but shapes, strides and dtypes, so any split among threads gives the same bits.

use tandem_base::DType;

use crate::direct::{STREAMS, pitch_of_sums};
use crate::kernels::{Kernels, ROW_TERMS, Runs};
use crate::{Number, Outline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// The textbook loop.
    Plain,
    /// One dot product an element.
    Dots,
    /// Tiles that read the right side where it lies, because it is small or is used only once.
    Direct,
    /// Tiles that read a packed copy of the right side from the L2 cache.
    Packed,
    /// The same, with a copy that was packed beforehand for all threads.
    Shared,
}

/// How the left side reaches the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Left {
    InPlace,
    /// The rows of one strip of tiles are converted or copied into the L1 cache just before their use.
    Strips,
    /// Many rows are copied at once, as a transposition needs.
    Blocks,
}

/// How to compute a product on one thread, accumulating in `T`. It serves any other product that
/// has the same dtypes and strides and is no larger.
#[derive(Clone, Copy)]
pub struct Plan<T: 'static> {
    pub(crate) kernels: &'static Kernels<T>,
    /// Whether it computes `cᵀ = bᵀ × aᵀ`. The fields below describe that product.
    pub(crate) swapped: bool,
    pub(crate) route: Route,
    /// What takes the place of the kernels of [`Route::Dots`].
    pub(crate) runs: Option<&'static Runs<T>>,
    /// Whether the last few columns of its panels go to dot products.
    pub(crate) has_edge: bool,
    pub(crate) left: Left,
    /// The most rows, terms and columns in one step.
    pub(crate) step: [usize; 3],
    /// The most terms that a tile adds up before it stores them. It divides those of a step.
    pub(crate) chain: usize,
    /// The largest block of a result that has to be staged.
    pub(crate) stage: [usize; 2],
    /// Scratch elements for the left side, the right side or the sums of its streams, its packed copy,
    /// and the result.
    pub(crate) room: [usize; 4],
}

/// Bytes that stay in any L1 cache beside the other operands.
const L1_BYTES: usize = 16 << 10;
/// Rows that lie a multiple of this apart compete for the same cache sets.
const L1_WAY_BYTES: usize = 4 << 10;
/// Such rows are worth a dense copy if they are read more often than this.
pub(crate) const MANY_PASSES: usize = 4;
/// A copy of just one strip of them pays if it serves this many tiles.
const MANY_TILES: usize = 6;
/// How many adjacent rows of a large right side make one stream.
const STREAM_ROWS: usize = 64;
/// One row by rows this long is quickest a few terms at a time.
const LONG_ROW_BYTES: usize = 2 << 10;
/// Bytes of a converted left side or a staged result that stay in L2 beside the packed block.
const STAGE_BYTES: usize = 48 << 10;
/// Up to this many columns, dot products beat a vector that is partly empty.
const FEW_COLUMNS: usize = 4;
/// The most columns for which dot products beat tiles on a left side of 16-bit floats.
const MOST_WIDENED: usize = 15;
/// Fewer terms than this do not pay for the horizontal sum of a dot product.
const SHORT_DOT: usize = 16;
/// From this many on, it is small beside a tile that is a quarter empty or one vector wide.
const LONG_DOT: usize = 256;

impl<T: Number> Plan<T> {
    /// Plans `a × b = c`, given in that order. Without `helpers`, it takes the textbook loop.
    pub fn new(helpers: bool, product: [Outline; 3]) -> Self {
        Self::with_kernels(T::kernels(), helpers, product)
    }

    pub(crate) fn with_kernels(
        kernels: &'static Kernels<T>,
        helpers: bool,
        product: [Outline; 3],
    ) -> Self {
        let swapped = helpers && is_better_swapped(kernels, product);
        let [a, b, c] = product;
        let [a, b, c] = if swapped { [b, a, c].map(Outline::transposed) } else { product };
        let ([m, k], [_, n]) = (a.sizes, b.sizes);
        let (size, width) = (size_of::<T>(), kernels.tile_columns());

        let b_row_bytes = if b.has_rows_of::<T>() { b.strides[0].unsigned_abs().max(n) } else { n }
            .saturating_mul(size);
        let b_bytes = k.saturating_mul(b_row_bytes);
        let runs = suitable_runs(kernels, a, n).filter(|_| helpers);
        let (route, most_depth) = if !helpers {
            (Route::Plain, 256)
        } else if let Some(runs) = runs {
            (Route::Dots, L1_BYTES / size / n.div_ceil(runs.columns))
        } else if suits_dots(kernels, a.dtype, k, n) {
            (Route::Dots, L1_BYTES / size)
        } else if b_bytes <= L1_BYTES {
            (Route::Direct, k)
        } else if b.is_row_major() && m <= 2 * kernels.tile_rows() {
            // Each row in a step is one more stream for the prefetcher to follow.
            let least = match m {
                1 if b.has_rows_of::<T>() && n * size >= LONG_ROW_BYTES => ROW_TERMS,
                ..=2 if b_bytes > 4 * kernels.block_bytes => STREAMS / 2,
                3 | 4 if b_bytes > 32 * kernels.block_bytes => STREAMS / 2,
                _ => STREAMS,
            };
            let most = if least == ROW_TERMS { least } else { 256 };
            (Route::Direct, (L1_BYTES / b_row_bytes.max(1)).clamp(least, most))
        } else {
            (Route::Packed, if size == 4 { 384 } else { 256 })
        };
        let chain =
            even_step(k, most_depth, if route == Route::Dots { 32 } else { 1 }).min(k.max(1));
        let columns = even_step(n, kernels.block_bytes / (chain * size), width);
        let crowded = (a.strides[0].unsigned_abs().wrapping_mul(size)).is_multiple_of(L1_WAY_BYTES);
        let fitting_chains = kernels.block_bytes / (chain * columns * size);
        let left = match route {
            _ if !a.is_row_major() => Left::Blocks,
            Route::Dots if kernels.dots_for(a.dtype).is_some() => Left::InPlace,
            Route::Packed if a.dtype != T::DTYPE => Left::Strips,
            Route::Packed if crowded && n > MANY_PASSES * columns => Left::Blocks,
            // The next strip, which is fetched meanwhile, would push this one out of the L1 cache.
            Route::Packed
                if crowded
                    && fitting_chains < 2
                    && columns >= MANY_TILES * width
                    && kernels.tile_rows() > 4 =>
            {
                Left::Strips
            }
            _ if a.dtype != T::DTYPE => Left::Blocks,
            _ => Left::InPlace,
        };
        // A narrow right side is packed deeper, so that the left side is read in longer runs.
        let chains = match route {
            Route::Packed if left != Left::Blocks => fitting_chains,
            Route::Direct if chain <= STREAMS && b.has_rows_of::<T>() => STREAM_ROWS,
            _ => 1,
        };
        let depth = chain * even_step(k.div_ceil(chain), chains, 1);
        // Few rows stay in the cache, but the right side is packed anew for each block of them
        // unless it all fits one step.
        let least_rows = match route {
            Route::Packed if columns < n => 1024,
            Route::Packed if depth < k => 256,
            _ => 1,
        };
        let rows_for = |length: usize, least: usize| {
            even_step(m, (STAGE_BYTES / (length * size)).max(least), kernels.tile_rows())
        };
        let rows = if left == Left::Blocks { rows_for(depth, least_rows) } else { m };
        let stage = match route {
            _ if c.has_rows_of::<T>() => [0, 0],
            Route::Packed if depth < k => [rows_for(columns, 384), columns],
            _ => [rows_for(columns, 1), columns],
        };

        let right = if route == Route::Dots { b.transposed() } else { b };
        let room = [
            match left {
                Left::InPlace => 0,
                Left::Strips => kernels.tile_rows() * chain,
                Left::Blocks => rows * depth,
            },
            match route {
                Route::Packed if b.has_rows_of::<T>() || !b.is_row_major() => 0,
                Route::Packed => crate::panels::CONVERTED_ROWS * columns,
                Route::Direct if depth > chain => m * pitch_of_sums(columns),
                _ if right.has_rows_of::<T>() => 0,
                _ => depth * columns.min(n),
            },
            match route {
                Route::Packed => depth * columns,
                Route::Direct => chain * width,
                Route::Dots => runs.map_or(0, |runs| {
                    depth.next_multiple_of(runs.terms) * n.next_multiple_of(runs.columns)
                }),
                Route::Plain | Route::Shared => 0,
            },
            stage[0] * stage[1],
        ];
        Self {
            kernels,
            swapped,
            route,
            runs,
            has_edge: false,
            left,
            step: [rows, depth, columns],
            chain,
            stage,
            room: crate::in_lines(room),
        }
    }

    /// For a product whose columns are cut only at whole tiles.
    pub(crate) fn with_edge(self, [a, b, _]: [Outline; 3]) -> Self {
        let [a, b] = if self.swapped { [b, a].map(Outline::transposed) } else { [a, b] };
        let (rows, columns) = (a.sizes[0], b.sizes[1]);
        let suits = (self.left != Left::Strips || a.dtype == T::DTYPE)
            && self.kernels.edge(self.step[1], columns) > 0;
        Self { has_edge: suits && rows >= 2 * self.kernels.tile_rows(), ..self }
    }

    /// Whether it takes dot products, which read the right side fastest by columns.
    pub fn takes_dots(&self) -> bool {
        self.route == Route::Dots
    }

    /// How many elements of scratch space [`Self::run`] needs. It is whole cache lines.
    pub fn scratch_length(&self) -> usize {
        self.room.iter().sum()
    }
}

/// Whether dot products beat tiles, for `columns` sums of `depth` terms in each row of a left side
/// of `dtype`.
fn suits_dots<T: Number>(kernels: &Kernels<T>, dtype: DType, depth: usize, columns: usize) -> bool {
    let mut most = (3 * kernels.lanes / 4).max(kernels.dots.len().min(3 * kernels.lanes / 2));
    if dtype != T::DTYPE && kernels.dots_for(dtype).is_some() {
        // They widen halves in registers, where tiles need a converted copy.
        most = most.max(MOST_WIDENED.min(2 * kernels.lanes - 1));
    }
    // Complex tiles have half the columns, and fill up sooner.
    let few = if T::DTYPE.is_complex() { FEW_COLUMNS / 2 } else { FEW_COLUMNS };
    (columns <= few && depth >= SHORT_DOT) || (columns <= most && depth >= LONG_DOT)
}

/// The kernel of runs that beats both dot products and tiles, for so many columns.
fn suitable_runs<T: Number>(
    kernels: &Kernels<T>,
    a: Outline,
    columns: usize,
) -> Option<&'static Runs<T>> {
    let (depth, is_widened) = (a.sizes[1], a.dtype != T::DTYPE);
    let suits = match columns {
        // Dot products are quicker while the right side stays in the L1 cache.
        4 => depth > L1_BYTES / size_of::<T>() / columns,
        9 | 10 => !is_widened,
        6..=12 | 17..=24 => true,
        _ => false,
    };
    (suits && depth >= LONG_DOT && a.is_row_major()).then(|| kernels.runs_for(a.dtype, columns))?
}

/// The left side is read where it lies if its rows are adjacent elements, while the right side is
/// packed. So a large right side that is stored by columns is better placed on the left.
fn is_better_swapped<T: Number>(kernels: &Kernels<T>, [a, b, _]: [Outline; 3]) -> bool {
    let ([m, k], [_, n]) = (a.sizes, b.sizes);
    if n <= kernels.tile_rows() && a.is_column_major() && m > n {
        return true;
    }
    if !b.is_column_major() || n <= FEW_COLUMNS {
        return false;
    }
    // In units of one element transposed, which takes as long as about two vector multiply-adds.
    let padding = |size: usize| (size.next_multiple_of(kernels.lanes) - size) as f64;
    let idle =
        |rows: usize, columns: usize| rows as f64 * padding(columns) / (2 * kernels.lanes) as f64;
    let [rows, depth, columns] = [m, k, n].map(|size| size as f64);
    let left = rows * depth;
    let (left_straight, left_swapped) = if a.is_column_major() { (left, 0.0) } else { (0.0, left) };
    let straight = depth * columns + left_straight + depth * idle(m, n);
    let swapped = rows * columns + left_swapped + depth * idle(n, m);
    suits_dots(kernels, b.dtype, k, m)
        || suitable_runs(kernels, b.transposed(), m).is_some()
        || swapped < straight
}

/// The least multiple of `unit` that covers `length` in as few steps as steps of about `most` do.
pub(crate) fn even_step(length: usize, most: usize, unit: usize) -> usize {
    if length <= most {
        return length.max(1).next_multiple_of(unit);
    }
    let steps = length.div_ceil(most.max(1).next_multiple_of(unit));
    length.div_ceil(steps).next_multiple_of(unit)
}
