//! Finds the values that a cast to an integer dtype would not keep.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use smallvec::smallvec;
use tandem_base::view::{StackBuffer, View};
use tandem_base::{DType, Element, Kind, Result, error};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::{Block, FEW, Panel, TASK_BYTES, Walk, load_all, transfer};

/// The most elements in a block, whose copy is on the stack.
const BLOCK: usize = 512;

/// Refuses NaN, and a number that an integer dtype `to` cannot hold even without its fraction.
pub fn check_range(source: &View<'_>, to: DType) -> Result<()> {
    if !to.is_integer() || source.dtype().casts_safely_to(to) {
        return Ok(());
    }
    let (least, most) = to.integer_range().into_inner();
    match source.dtype().kind() {
        Kind::Float => {
            // Both are exact, where `least - 1` and `most` may not be.
            let (least, beyond) = (least as f64, (most + 1) as f64);
            check(source, to, move |x: f64| (x - least > -1.0) & (x < beyond))
        }
        Kind::Complex => source.dtype().check_cast(to),
        Kind::Signed => {
            let (least, most) = (least as i64, most.min(i64::MAX.into()) as i64);
            check(source, to, move |x: i64| (least..=most).contains(&x))
        }
        Kind::Unsigned | Kind::Bool => check(source, to, move |x: u64| x <= most as u64),
    }
}

fn check<T: Element>(
    source: &View<'_>,
    to: DType,
    fits: impl Fn(T) -> bool + Copy + Sync,
) -> Result<()> {
    if source.length() <= FEW {
        let mut buffer = StackBuffer::<T, FEW>::new();
        let values = buffer.filled(source.length(), T::default());
        load_all(source, values)?;
        // The walk below chooses which misfit to name.
        if values.iter().all(|&value| fits(value)) {
            return Ok(());
        }
    }
    let walk = Walk::new(smallvec![source.layout().clone()], BLOCK, BLOCK);
    let first_misfit = |blocks| {
        let (mut buffer, mut misfit) = ([T::default(); BLOCK], None);
        walk.visit(blocks, |block| {
            let values = read(block, source, &mut buffer);
            if misfit.is_none() && !tandem_simd::dispatch(All(values, fits)) {
                misfit = values.iter().copied().find(|&value| !fits(value));
            }
        });
        misfit
    };
    // The earliest task that fails is run again, so that the threads do not decide the message.
    let failed = AtomicUsize::new(walk.blocks());
    let grain = TASK_BYTES / size_of::<T>() / walk.block_length();
    crate::pool::run_ranges(walk.blocks(), grain, |blocks| {
        if first_misfit(blocks.clone()).is_some() {
            failed.fetch_min(blocks.start, Relaxed);
        }
    });
    let rest = failed.into_inner()..walk.blocks();
    match (!rest.is_empty()).then(|| first_misfit(rest)).flatten() {
        Some(value) => Err(error!(DType, "{value:?} is outside the range of {to}")),
        None => Ok(()),
    }
}

fn read<'a, T: Element>(block: &Block<'_>, source: &View<'_>, buffer: &'a mut [T]) -> &'a [T] {
    let values = &mut buffer[..block.rows * block.columns];
    let to = Panel::dense(values.as_mut_ptr().cast(), T::DTYPE, block.columns);
    // SAFETY: the block is of the source's own walk, and the slice has as many elements.
    unsafe { transfer(block.panel(0, source), to, block.rows, block.columns) };
    values
}

struct All<'a, T, F>(&'a [T], F);

impl<T: Copy, F: Fn(T) -> bool> WithSimd for All<'_, T, F> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        // A loop that cannot end early is vectorised.
        let mut misses = 0u64;
        for &value in self.0 {
            misses += u64::from(!self.1(value));
        }
        misses == 0
    }
}
