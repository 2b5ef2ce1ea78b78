//! A long line as a matrix, by the four-step method: transform its columns, multiply by roots of
//! unity, transpose, and transform the columns again.

use std::sync::Arc;

use num_complex::Complex;
use tandem_base::Result;
use tandem_base::view::Context;
use tandem_copy::pool::{self, Shared};
use tandem_copy::{Panel, transfer};

use crate::cache::{LONGEST, Plan};
use crate::float::Float;
use crate::lanes::Lanes;
use crate::line::Kind;
use crate::pass::{block_lines, pitch_for, share_for};
use crate::roots::Roots;

/// Shorter columns do not pay for the roots of each.
const SHORTEST: usize = 8;

pub struct Split<T> {
    /// For the columns of the input, and for those of the output.
    plans: [Arc<Plan<T>>; 2],
    roots: Roots,
    threads: usize,
    /// The scratch space of each thread.
    share: usize,
}

fn lanes<T: Float>(plan: &Plan<T>) -> Option<Lanes<'_, T>> {
    Lanes::new(plan, Kind::Complex, T::one(), SHORTEST, true)
}

impl<T: Float> Split<T> {
    /// `None` unless the length has two factors that suit.
    pub fn new(context: Context<'_>, length: usize, inverse: bool) -> Result<Option<Self>> {
        let mut sides = (SHORTEST.max(length.div_ceil(LONGEST))..=length.isqrt()).rev();
        let Some(side) = sides.find(|&side| length.is_multiple_of(side)) else { return Ok(None) };
        let plans = [length / side, side].map(|side| Plan::<T>::of(side, inverse));
        let shares = plans.iter().map(|plan| {
            let (side, own) = (plan.fft.len(), plan.fft.get_immutable_scratch_len());
            let in_lanes = lanes(plan).map_or(0, |lanes| lanes.scratch_length(lanes.group(true)));
            in_lanes.max((block_lines::<T>(side) + 1) * pitch_for::<T>(side) + own)
        });
        let threads = pool::threads().min(side);
        let share = share_for::<T>(shares.fold(0, usize::max), threads);
        let roots = Roots::new(context, length, inverse)?;
        Ok(Some(Self { plans, roots, threads, share }))
    }

    pub fn scratch_length(&self) -> usize {
        self.threads * self.share
    }

    pub fn run(&self, from: &[Complex<T>], to: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let [first, second] = [0, 1].map(|step| self.plans[step].fft.len());
        assert!(from.len() == first * second && to.len() == from.len());
        let (source, target) =
            (from.as_ptr().expose_provenance(), to.as_mut_ptr().expose_provenance());
        let columns = |address: usize, first: usize, width: usize| Panel {
            address: std::ptr::with_exposed_provenance_mut::<Complex<T>>(address)
                .wrapping_add(first)
                .cast(),
            dtype: T::COMPLEX,
            row_stride: 1,
            column_stride: width as isize,
        };
        let scratch = Shared::new(scratch);
        for (step, [side, width]) in [[first, second], [second, first]].into_iter().enumerate() {
            let (lanes, pitch) = (lanes(&self.plans[step]), pitch_for::<T>(side));
            let lines = lanes.map_or(block_lines::<T>(side), |lanes| lanes.group(true));
            pool::run_shared(self.threads, width.div_ceil(lines), &|worker, block| {
                // SAFETY: a worker has its share alone.
                let share = unsafe { scratch.part(worker * self.share, self.share) };
                let (start, count) = (block * lines, lines.min(width - block * lines));
                let read = columns([source, target][step], start, width);
                let rows = Panel::dense(columns(target, start * side, 1).address, T::COMPLEX, side);
                // SAFETY: in the first step these rows lie in `to`, and only this task has them.
                let row = |line: usize| unsafe {
                    std::slice::from_raw_parts_mut(rows.at(line, 0).address.cast(), side)
                };
                if let Some(lanes) = lanes {
                    // SAFETY: the columns and rows lie in their matrices, and only this task writes them.
                    unsafe { lanes.run(read, [rows, read][step], count, share) };
                    for line in 0..if step == 0 { count } else { 0 } {
                        self.roots.rotate::<T>(row(line), 0, start + line);
                    }
                    return;
                }
                let (slots, scratch) = share.split_at_mut((lines + 1) * pitch);
                let staged = |slots: &mut [Complex<T>]| {
                    Panel::dense(slots.as_mut_ptr().cast(), T::COMPLEX, pitch)
                };
                // SAFETY: the columns lie in their matrix, and only this task writes them.
                unsafe { transfer(read, staged(&mut slots[pitch..]), count, side) };
                // Each line's result takes the slot that the line before it has left.
                for line in 0..count {
                    let (free, given) = slots[line * pitch..].split_at_mut(pitch);
                    let result = if step == 0 { row(line) } else { &mut free[..side] };
                    self.plans[step].fft.process_immutable_with_scratch(
                        &given[..side],
                        result,
                        scratch,
                    );
                    if step == 0 {
                        self.roots.rotate(result, 0, start + line);
                    }
                }
                if step == 1 {
                    // SAFETY: these are the columns that it read.
                    unsafe { transfer(staged(slots).transposed(), read.transposed(), side, count) };
                }
            });
        }
    }
}
