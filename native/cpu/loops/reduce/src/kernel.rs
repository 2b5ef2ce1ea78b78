//! A fold with its types erased, so that one driver serves them all.

use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::Rows;
use crate::fold::{self, Fold};

/// Which elements of a block share a total.
#[derive(Clone, Copy)]
pub(crate) enum Grouping {
    Rows,
    Columns,
    /// Those of each row go to two totals by turns.
    Pairs,
    /// All of them, a row at a time. Each row's positions start this far after the one before.
    All {
        row_step: usize,
    },
}

impl Grouping {
    /// The total that row `r` belongs to, and how far its positions are from the block's first.
    #[inline(always)]
    pub fn of_row(self, r: usize) -> (usize, usize) {
        match self {
            Self::All { row_step } => (0, r * row_step),
            _ => (r, 0),
        }
    }
}

/// A block, and the totals that it belongs to.
pub(crate) struct Work<'a> {
    pub rows: Rows<'a>,
    pub grouping: Grouping,
    pub totals: &'a mut [u8],
    /// One for each total, or none.
    pub pivots: &'a [f64],
    /// Among the elements of a total, the position of the first here, and the step to the next.
    pub position: usize,
    pub step: usize,
}

pub(crate) struct Kernel {
    pub total_size: usize,
    /// Whether it has a loop for [`Grouping::Pairs`].
    pub takes_pairs: bool,
    pub start: fn(&mut [u8]),
    pub fold: fn(Work<'_>),
    /// Merges totals of later elements into the first.
    pub merge: fn(&mut [u8], &[u8]),
    pub is_settled: fn(&[u8]) -> bool,
}

impl Kernel {
    #[inline]
    pub fn of<F: Fold>() -> Self {
        Self {
            total_size: size_of::<F::Total>(),
            takes_pairs: F::TAKES_PAIRS,
            start: |totals| cast_slice_mut(totals).fill(F::START),
            fold: |work| tandem_simd::dispatch(Folding::<F>(work, PhantomData)),
            merge: |totals, later| {
                let pairs = cast_slice_mut(totals).iter_mut().zip(cast_slice(later));
                pairs.for_each(|(total, &later)| *total = F::merge(*total, later));
            },
            is_settled: |total| F::is_settled(cast_slice(total)[0]),
        }
    }
}

struct Folding<'a, F>(Work<'a>, PhantomData<F>);

impl<F: Fold> WithSimd for Folding<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Work { rows, grouping, totals, pivots, .. } = self.0;
        let (rows, totals) = (rows.of::<F::Item>(), cast_slice_mut::<_, F::Total>(totals));
        if let Grouping::Columns = grouping {
            return F::columns(simd, rows, totals, pivots);
        }
        if F::TAKES_PAIRS && matches!(grouping, Grouping::Pairs) {
            for r in 0..rows.count {
                let pivots = if F::PIVOTED { [pivots[2 * r], pivots[2 * r + 1]] } else { [0.0; 2] };
                let own = fold::pairs::<F, S>(simd, rows.row(r), pivots);
                (0..2).for_each(|i| totals[2 * r + i] = F::merge(totals[2 * r + i], own[i]));
            }
            return;
        }
        // Short rows are taken from the four quarters of the block in turn, as four streams.
        let quarter = if matches!(grouping, Grouping::Rows) { rows.count / 4 } else { 0 };
        for turn in 0..rows.count {
            let r = if turn < 4 * quarter { turn % 4 * quarter + turn / 4 } else { turn };
            let (i, _) = grouping.of_row(r);
            let pivot = if F::PIVOTED { pivots[i] } else { 0.0 };
            totals[i] = F::row(simd, totals[i], rows.row(r), pivot);
        }
    }
}
