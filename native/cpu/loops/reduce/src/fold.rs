//! The two vector loops of a reduction: along a row, and across rows.

use bytemuck::Pod;
use tandem_simd::pulp::Simd;

use crate::Rows;

/// One way to combine elements.
pub trait Fold: Sized + 'static {
    type Item: Pod;
    type Total: Pod;

    const START: Self::Total;
    /// Asks for one total, merged in order. The compiler vectorises that for integers alone.
    const IN_ORDER: bool = false;
    /// Whether `lift` uses its pivot: a number for each result, from an earlier pass.
    const PIVOTED: bool = false;
    /// Whether rounding calls for pairwise merges, as when totals are no wider than elements.
    const PAIRWISE: bool = false;
    /// False where `lift` is too long to be worth repeating for several rows at once.
    const GROUPS_ROWS: bool = true;
    /// Whether `merge` is a choice, whose loop stays in whole vectors only if it is kept opaque.
    const SELECTS: bool = false;

    /// The total of one element.
    fn lift<S: Simd>(simd: S, item: Self::Item, pivot: f64) -> Self::Total;

    fn merge(a: Self::Total, b: Self::Total) -> Self::Total;

    /// As `merge`, for totals in memory, where a choice would compile to a slow conditional store.
    #[inline(always)]
    fn update(total: Self::Total, other: Self::Total) -> Self::Total {
        Self::merge(total, other)
    }

    /// Merges a row into `total`.
    #[inline(always)]
    fn row<S: Simd>(simd: S, total: Self::Total, items: &[Self::Item], pivot: f64) -> Self::Total {
        if Self::IN_ORDER {
            extend::<Self, S>(simd, total, items, pivot)
        } else {
            Self::merge(total, line::<Self, S>(simd, items, pivot))
        }
    }

    /// Whether no further element can change the result.
    fn is_settled(_: Self::Total) -> bool {
        false
    }
}

/// Enough independent totals to hide the latency of an addition. The count is the same for every
/// instruction set, so the rounding is too.
const LANES: usize = 32;
const FEW_LANES: usize = 8;
/// Elements in a block of a pairwise sum: each lane adds 16 of them in sequence, as in NumPy.
const BLOCK: usize = 16 * LANES;
/// How far ahead to fetch: the CPU does not cross the edge of a page by itself.
pub const PAGE: usize = 4096;

/// The total of `items`. Call it under [`tandem_simd::dispatch`].
#[inline(always)]
pub fn line<F: Fold, S: Simd>(simd: S, items: &[F::Item], pivot: f64) -> F::Total {
    if !F::PAIRWISE {
        return in_lanes::<F, S>(simd, items, pivot);
    }
    // As in counting in binary, a block's total is carried into equally large ones before it.
    let mut pending = [F::START; 48];
    let mut count = 0;
    for (i, block) in items.chunks(BLOCK).enumerate() {
        let mut total = in_lanes::<F, S>(simd, block, pivot);
        for _ in 0..i.trailing_ones() {
            count -= 1;
            total = F::merge(pending[count], total);
        }
        pending[count] = total;
        count += 1;
    }
    pending[..count].iter().rfold(F::START, |later, &total| F::merge(total, later))
}

#[inline(always)]
fn in_lanes<F: Fold, S: Simd>(simd: S, mut items: &[F::Item], pivot: f64) -> F::Total {
    let mut total = F::START;
    if !F::IN_ORDER && items.len() >= FEW_LANES {
        let mut few = [F::START; FEW_LANES];
        if items.len() >= LANES {
            let mut lanes = [F::START; LANES];
            let (rounds, rest) = items.as_chunks();
            for round in rounds {
                prefetch(round, PAGE);
                deal::<F, S, LANES>(simd, &mut lanes, round, pivot);
            }
            items = rest;
            if F::SELECTS {
                lanes = std::hint::black_box(lanes);
            }
            halve::<F>(&mut lanes, LANES / 2);
            halve::<F>(&mut lanes, LANES / 4);
            few.copy_from_slice(&lanes[..FEW_LANES]);
        }
        let (groups, rest) = items.as_chunks();
        for group in groups {
            deal::<F, S, FEW_LANES>(simd, &mut few, group, pivot);
        }
        items = rest;
        // Seen from here, the last merges would make the compiler choose narrow vectors above.
        let mut few = std::hint::black_box(few);
        halve::<F>(&mut few, 4);
        halve::<F>(&mut few, 2);
        total = F::merge(few[0], few[1]);
    }
    extend::<F, S>(simd, total, items, pivot)
}

/// Merges `items` into `total` one by one.
#[inline(always)]
fn extend<F: Fold, S: Simd>(
    simd: S,
    mut total: F::Total,
    items: &[F::Item],
    pivot: f64,
) -> F::Total {
    for &item in items {
        total = F::merge(total, F::lift(simd, item, pivot));
    }
    total
}

#[inline(always)]
fn deal<F: Fold, S: Simd, const N: usize>(
    simd: S,
    lanes: &mut [F::Total; N],
    items: &[F::Item; N],
    pivot: f64,
) {
    for i in 0..N {
        lanes[i] = F::merge(lanes[i], F::lift(simd, items[i], pivot));
    }
}

/// Starts to fetch as many bytes as `round` has, from `ahead` bytes after it. Fetching the next row
/// so keeps memory busy while an op makes its later passes over this one.
#[inline(always)]
pub fn prefetch<T>(round: &T, ahead: usize) {
    for line in (0..size_of::<T>()).step_by(64) {
        tandem_simd::prefetch(std::ptr::from_ref(round).cast::<u8>().wrapping_add(line + ahead));
    }
}

#[inline(always)]
fn halve<F: Fold>(lanes: &mut [F::Total], half: usize) {
    for i in 0..half {
        lanes[i] = F::merge(lanes[i], lanes[i + half]);
    }
}

/// Rows that [`columns`] merges with each other before it touches the totals.
pub(crate) const ROW_GROUP: usize = 4;

/// Merges each column of `rows` into its total.
#[inline(always)]
pub(crate) fn columns<F: Fold, S: Simd>(
    simd: S,
    rows: Rows<'_, F::Item>,
    totals: &mut [F::Total],
    pivots: &[f64],
) {
    let width = rows.length;
    let (totals, pivots) = (&mut totals[..width], &pivots[..if F::PIVOTED { width } else { 0 }]);
    macro_rules! lift {
        ($row:ident[$i:ident]) => {
            F::lift(simd, $row[$i], if F::PIVOTED { pivots[$i] } else { 0.0 })
        };
    }
    let groups = if F::GROUPS_ROWS { rows.count / ROW_GROUP } else { 0 };
    // Rows from four quarters of the block are four long streams, each running on into its next row.
    let (step, apart) = if F::IN_ORDER { (ROW_GROUP, 1) } else { (1, groups) };
    for group in 0..groups {
        let row = |i: usize| rows.row(group * step + i * apart);
        let (a, b, c, d) = (row(0), row(1), row(2), row(3));
        for i in 0..width {
            let (a, b, c, d) = (lift!(a[i]), lift!(b[i]), lift!(c[i]), lift!(d[i]));
            totals[i] = if F::IN_ORDER {
                F::update(F::update(F::update(F::update(totals[i], a), b), c), d)
            } else {
                F::update(totals[i], F::update(F::update(a, b), F::update(c, d)))
            };
        }
    }
    for r in groups * ROW_GROUP..rows.count {
        let row = rows.row(r);
        for i in 0..width {
            totals[i] = F::update(totals[i], lift!(row[i]));
        }
    }
}
