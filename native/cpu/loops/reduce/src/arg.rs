//! The position of the greatest or the least, in one pass.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use tandem_base::view::StackBuffer;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::extremes::{Choice, Ordered};
use crate::fold;
use crate::kernel::{Grouping, Kernel, Work};

/// A position, and the bytes of the value there.
pub(crate) type Best = [u64; 2];

/// Elements that are searched again if they hold a new best. They are still in the L1 cache then.
const STRETCH: usize = 2048;
/// Elements that are quicker to compare in turn than to fold and then search.
const FEW: usize = 8;
/// Columns whose leaders are kept on the stack.
const STRIP: usize = 512;
const ROWS_AHEAD: usize = 3;

pub(crate) fn kernel<F: Choice>() -> Kernel {
    Kernel {
        takes_pairs: false,
        total_size: size_of::<Best>(),
        start: |totals| cast_slice_mut(totals).fill(best(u64::MAX, F::START)),
        fold: |work| tandem_simd::dispatch(Searching::<F>(work, PhantomData)),
        merge: |totals, later| {
            for (total, later) in
                cast_slice_mut(totals).iter_mut().zip(cast_slice::<_, Best>(later))
            {
                offer::<F>(total, later[0], value(later));
            }
        },
        is_settled: |_| false,
    }
}

#[inline(always)]
fn best<T: Pod>(position: u64, value: T) -> Best {
    let mut best = [position, 0];
    cast_slice_mut(&mut best[1..])[0] = value;
    best
}

#[inline(always)]
pub(crate) fn value<T: Pod>(best: &Best) -> T {
    cast_slice(&best[1..])[0]
}

#[inline(always)]
fn wins<F: Choice>(total: &Best, position: u64, item: F::Item) -> bool {
    F::beats(item, value(total)) || (position < total[0] && !F::beats(value(total), item))
}

#[inline(always)]
fn offer<F: Choice>(total: &mut Best, position: u64, item: F::Item) {
    if wins::<F>(total, position, item) {
        *total = best(position, item);
    }
}

struct Searching<'a, F>(Work<'a>, PhantomData<F>);

impl<F: Choice> WithSimd for Searching<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Work { rows, grouping, totals, position, step, .. } = self.0;
        let (rows, totals) = (rows.of::<F::Item>(), cast_slice_mut::<_, Best>(totals));
        let position = |index: usize| (position + index * step) as u64;
        if !matches!(grouping, Grouping::Columns) {
            for r in 0..rows.count {
                let (i, later) = grouping.of_row(r);
                let (total, position) = (&mut totals[i], |index| position(index) + later as u64);
                if rows.length <= FEW {
                    let (found, leader) = first_best::<F>(rows.row(r).iter().copied());
                    offer::<F>(total, position(found), leader);
                    continue;
                }
                for (i, stretch) in rows.row(r).chunks(STRETCH).enumerate() {
                    if F::is_settled(value(total)) && total[0] < position(i * STRETCH) {
                        break;
                    }
                    let leader = fold::line::<F, S>(simd, stretch, 0.0);
                    if wins::<F>(total, position(i * STRETCH), leader) {
                        let index = i * STRETCH + find::<F>(stretch, leader);
                        offer::<F>(total, position(index), leader);
                    }
                }
            }
            return;
        }
        for (i, totals) in totals.chunks_mut(STRIP).enumerate() {
            let mut leaders = StackBuffer::<_, STRIP>::new();
            let mut found = StackBuffer::<_, STRIP>::new();
            let (leaders, found) =
                (leaders.filled(totals.len(), F::START), found.filled(totals.len(), 0u32));
            for r in 0..rows.count {
                let row = &rows.row(r)[i * STRIP..][..totals.len()];
                // The CPU does not foresee the jump from one row's strip to the next one's.
                let ahead = &rows.row((r + ROWS_AHEAD).min(rows.count - 1))[i * STRIP..];
                let lines = ahead[..totals.len()].chunks(tandem_copy::LINE / size_of::<F::Item>());
                lines.for_each(|line| tandem_simd::prefetch(line.as_ptr()));
                challenge::<F>(row, r as u32, leaders, found);
            }
            for ((total, &leader), &r) in totals.iter_mut().zip(&*leaders).zip(&*found) {
                offer::<F>(total, position(r as usize), leader);
            }
        }
    }
}

/// The position and value of the first that no other beats.
#[inline(always)]
pub(crate) fn first_best<F: Choice>(items: impl Iterator<Item = F::Item>) -> (usize, F::Item) {
    items.enumerate().fold((0, F::START), |(found, leader), (i, item)| {
        (select_unpredictable(F::beats(item, leader), i, found), F::update(leader, item))
    })
}

/// Lets row number `r` challenge the leader of each column. Rows come in order.
#[inline(always)]
fn challenge<F: Choice>(row: &[F::Item], r: u32, leaders: &mut [F::Item], found: &mut [u32]) {
    // If the compiler knew this to be 0, it would use a conditional store, which is slow.
    let unchanged = std::hint::black_box(0);
    for ((leader, found), &item) in leaders.iter_mut().zip(found).zip(row) {
        *found = (*found).max(if F::beats(item, *leader) { r } else { unchanged });
        *leader = F::update(*leader, item);
    }
}

/// The first of `items` that ties with their `leader`.
#[inline(always)]
fn find<F: Choice>(items: &[F::Item], leader: F::Item) -> usize {
    let mut start = 0;
    if leader.is_number() {
        for group in items.as_chunks::<32>().0 {
            let mut any = false;
            for &item in group {
                any |= F::ties(item, leader);
            }
            if any {
                return start + first_tie::<F>(group, leader);
            }
            start += group.len();
        }
    }
    // Another thread may have overwritten the leader, and then any position will do.
    items[start..].iter().position(|&item| !F::beats(leader, item)).map_or(0, |i| start + i)
}

/// Without a branch, since the position cannot be predicted. The last one stands for none.
#[inline(always)]
fn first_tie<F: Choice>(group: &[F::Item; 32], leader: F::Item) -> usize {
    let mut ties = 1u32 << 31;
    for (i, &item) in std::hint::black_box(group).iter().enumerate() {
        ties |= u32::from(F::ties(item, leader)) << i;
    }
    ties.trailing_zeros() as usize
}
