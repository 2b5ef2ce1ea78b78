//! The vector loops of a reduction: along a row, along one of pairs, and across rows.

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
    /// Whether the order of merges cannot change the result.
    const IS_EXACT: bool = false;
    /// Whether `lift` uses its pivot: a number for each result, from an earlier pass.
    const PIVOTED: bool = false;
    /// Whether rounding calls for pairwise merges, as when totals are no wider than elements.
    const PAIRWISE: bool = false;
    /// False where `lift` is too long to be worth repeating for several rows at once.
    const GROUPS_ROWS: bool = true;
    /// Whether `merge` is a choice, whose loop stays in whole vectors only if it is kept opaque.
    const SELECTS: bool = false;
    /// Whether it is worth a loop for two interleaved results, as the parts of complex numbers are.
    const TAKES_PAIRS: bool = false;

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
        match (Self::IN_ORDER, size_of_val(items) >= QUARTERED_BYTES) {
            (true, true) if Self::IS_EXACT => extend_by_quarters::<Self, S>(simd, total, items),
            (true, _) => extend::<Self, S>(simd, total, items, pivot),
            (false, true) => Self::merge(total, in_quarters::<Self, S>(simd, items, pivot)),
            (false, false) => Self::merge(total, line::<Self, S>(simd, items, pivot)),
        }
    }

    /// Merges each column of `rows` into its total.
    #[inline(always)]
    fn columns<S: Simd>(
        simd: S,
        rows: Rows<'_, Self::Item>,
        totals: &mut [Self::Total],
        pivots: &[f64],
    ) {
        columns::<Self, S>(simd, rows, totals, pivots);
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
/// A row this long is read at four places at once, which memory serves faster than one.
const QUARTERED_BYTES: usize = 2 * PAGE;

/// The total of `items`. Call it under [`tandem_simd::dispatch`].
#[inline(always)]
pub fn line<F: Fold, S: Simd>(simd: S, items: &[F::Item], pivot: f64) -> F::Total {
    if !F::PAIRWISE {
        return in_lanes::<F, S>(simd, items, pivot);
    }
    let mut pending = Pending::<F>::new();
    for block in items.chunks(BLOCK) {
        pending.push(in_lanes::<F, S>(simd, block, pivot));
    }
    pending.total()
}

/// The totals of the even items, and of the odd ones.
#[inline(always)]
pub(crate) fn pairs<F: Fold, S: Simd>(
    simd: S,
    items: &[F::Item],
    pivots: [f64; 2],
) -> [F::Total; 2] {
    if !F::PAIRWISE || items.len() <= BLOCK {
        return pairs_in_lanes::<F, S>(simd, items, pivots);
    }
    let mut pending = [Pending::<F>::new(), Pending::new()];
    for block in items.chunks(BLOCK) {
        let [even, odd] = pairs_in_lanes::<F, S>(simd, block, pivots);
        pending[0].push(even);
        pending[1].push(odd);
    }
    [pending[0].total(), pending[1].total()]
}

#[inline(always)]
fn pairs_in_lanes<F: Fold, S: Simd>(simd: S, items: &[F::Item], pivots: [f64; 2]) -> [F::Total; 2] {
    let (mut lanes, (rounds, rest)) = ([F::START; LANES], items.as_chunks::<LANES>());
    for round in rounds {
        prefetch(round, PAGE);
        for i in 0..LANES {
            lanes[i] = F::merge(lanes[i], F::lift(simd, round[i], pivots[i % 2]));
        }
    }
    // Opaque for the reason in `total_of_few`.
    let mut few = std::hint::black_box(fewer::<F>(lanes));
    halve::<F>(&mut few, 4);
    halve::<F>(&mut few, 2);
    let mut last = [F::START; 2];
    for pair in rest.as_chunks::<2>().0 {
        (0..2).for_each(|i| last[i] = F::merge(last[i], F::lift(simd, pair[i], pivots[i])));
    }
    [F::merge(few[0], last[0]), F::merge(few[1], last[1])]
}

/// Merges totals pairwise: as in counting in binary, each is carried into equally large ones.
struct Pending<F: Fold> {
    totals: [F::Total; 48],
    pushed: usize,
}

impl<F: Fold> Pending<F> {
    #[inline(always)]
    fn new() -> Self {
        Self { totals: [F::START; 48], pushed: 0 }
    }

    #[inline(always)]
    fn push(&mut self, mut total: F::Total) {
        let mut count = self.pushed.count_ones() as usize;
        for _ in 0..self.pushed.trailing_ones() {
            count -= 1;
            total = F::merge(self.totals[count], total);
        }
        self.totals[count] = total;
        self.pushed += 1;
    }

    #[inline(always)]
    fn total(&self) -> F::Total {
        let totals = &self.totals[..self.pushed.count_ones() as usize];
        totals.iter().rfold(F::START, |later, &total| F::merge(total, later))
    }
}

/// As [`line`], with a quarter of the lanes for each quarter of the items.
#[inline(always)]
fn in_quarters<F: Fold, S: Simd>(simd: S, items: &[F::Item], pivot: f64) -> F::Total {
    const ROUND: usize = 2 * FEW_LANES;
    let rounds = items.len() / (4 * ROUND);
    let quarter = |i: usize| &items.as_chunks::<ROUND>().0[i * rounds..][..rounds];
    let quarters = [quarter(0), quarter(1), quarter(2), quarter(3)];
    let (block, mut pending) =
        (if F::PAIRWISE { BLOCK / (4 * ROUND) } else { rounds }, Pending::<F>::new());
    // Within a short row, each stream goes on in the next row.
    let ahead = if size_of_val(items) <= 4 * PAGE { size_of_val(items) } else { PAGE / 2 };
    for first in (0..rounds).step_by(block) {
        let mut lanes = [F::START; LANES];
        for round in first..rounds.min(first + block) {
            for (lanes, quarter) in lanes.as_chunks_mut().0.iter_mut().zip(quarters) {
                prefetch(&quarter[round], ahead);
                for group in quarter[round].as_chunks().0 {
                    deal::<F, S, FEW_LANES>(simd, lanes, group, pivot);
                }
            }
        }
        pending.push(total_of_few::<F>(fewer::<F>(lanes)));
    }
    F::merge(pending.total(), in_lanes::<F, S>(simd, &items[4 * ROUND * rounds..], pivot))
}

/// As [`extend`], in another order.
#[inline(always)]
fn extend_by_quarters<F: Fold, S: Simd>(
    simd: S,
    mut total: F::Total,
    items: &[F::Item],
) -> F::Total {
    let length = items.len() / 256 * 64;
    let quarter = |i: usize| &items[i * length..][..length];
    let (a, b, c, d) = (quarter(0), quarter(1), quarter(2), quarter(3));
    for i in 0..length {
        let first = F::merge(F::lift(simd, a[i], 0.0), F::lift(simd, b[i], 0.0));
        let second = F::merge(F::lift(simd, c[i], 0.0), F::lift(simd, d[i], 0.0));
        total = F::merge(total, F::merge(first, second));
    }
    extend::<F, S>(simd, total, &items[4 * length..], 0.0)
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
            (items, few) = (rest, fewer::<F>(lanes));
        }
        let (groups, rest) = items.as_chunks();
        for group in groups {
            deal::<F, S, FEW_LANES>(simd, &mut few, group, pivot);
        }
        (items, total) = (rest, total_of_few::<F>(few));
    }
    extend::<F, S>(simd, total, items, pivot)
}

#[inline(always)]
fn fewer<F: Fold>(mut lanes: [F::Total; LANES]) -> [F::Total; FEW_LANES] {
    if F::SELECTS {
        lanes = std::hint::black_box(lanes);
    }
    halve::<F>(&mut lanes, LANES / 2);
    halve::<F>(&mut lanes, LANES / 4);
    *lanes.first_chunk().expect("there are more lanes")
}

#[inline(always)]
fn total_of_few<F: Fold>(few: [F::Total; FEW_LANES]) -> F::Total {
    // Seen from here, the last merges would make the compiler choose narrow vectors before.
    let mut few = std::hint::black_box(few);
    halve::<F>(&mut few, 4);
    halve::<F>(&mut few, 2);
    F::merge(few[0], few[1])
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
fn columns<F: Fold, S: Simd>(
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
