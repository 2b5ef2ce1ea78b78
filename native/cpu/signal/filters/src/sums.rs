//! The two ways to sum the products of taps and samples. Neither multiplies by padding, so an
//! infinite tap or sample reaches only the results that it belongs to.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::number::Number;

/// The vectors of results that stay in registers.
const TILE: usize = 8;

/// The part of `range` from 0 to `end`.
#[inline(always)]
fn within(range: Range<isize>, end: usize) -> Range<usize> {
    let start = range.start.clamp(0, end as isize);
    start as usize..range.end.clamp(start, end as isize) as usize
}

/// A result in each lane: `out[i]` is the sum of `taps[k] × samples[start + i − k]`.
pub struct Slide<'a, T> {
    pub samples: &'a [T],
    pub taps: &'a [T],
    pub start: isize,
    pub out: &'a mut [T],
}

impl<T: Number> WithSimd for Slide<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { samples, taps, start, out }, lanes) = (self, T::lanes::<S>());
        let (length, width) = (samples.len() as isize, TILE * lanes);
        for (tile, out) in out.chunks_mut(width).enumerate() {
            let (at, count) = (start + (tile * width) as isize, out.len() as isize);
            // Some results need these taps, and all of a whole tile need the `common` ones.
            let needed = within(at - length + 1..at + count, taps.len());
            let mut common = within(at + count - length..at + 1, taps.len());
            if out.len() < width || common.is_empty() {
                common = needed.start..needed.start;
                out.fill(T::default());
            } else {
                let mut sums = [T::Vector::<S>::zeroed(); TILE];
                let reached = &samples[(at + 1) as usize - common.end..];
                for (&tap, window) in taps[common.clone()].iter().rev().zip(reached.windows(width))
                {
                    let tap = T::splat(simd, tap);
                    for (index, sum) in sums.iter_mut().enumerate() {
                        let samples = T::load::<S>(&window[index * lanes..]);
                        *sum = T::mul_add_lanes(simd, [tap, samples, *sum]);
                    }
                }
                out[..width].copy_from_slice(cast_slice(&sums));
            }
            for edge in [needed.start..common.start, common.end..needed.end] {
                for (k, &tap) in edge.clone().zip(&taps[edge]) {
                    let shift = at - k as isize;
                    let part = within(-shift..length - shift, out.len());
                    let samples = &samples[(shift + part.start as isize) as usize..];
                    for (sum, &sample) in out[part].iter_mut().zip(samples) {
                        *sum = T::mul_add(simd, tap, sample, *sum);
                    }
                }
            }
        }
    }
}

/// The taps of each phase of an upsampled filter, reversed, at the ends of rows of `pitch`.
#[derive(Clone, Copy)]
pub struct Phases<'a, T> {
    pub rows: &'a [T],
    pub pitch: usize,
    /// So many phases fill their rows, and the others have one tap less.
    pub full: usize,
}

/// A dot product for each result, with the taps of its phase.
pub struct Dots<'a, T> {
    pub samples: &'a [T],
    pub phases: Phases<'a, T>,
    pub up: usize,
    pub down: usize,
    /// The position of the first result in the upsampled signal.
    pub start: isize,
    pub out: &'a mut [T],
}

impl<T: Number> WithSimd for Dots<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { samples, phases: Phases { rows, pitch, full }, up, down, start, out } = self;
        let mut end = start.div_euclid(up as isize) + 1;
        let mut phase = start.rem_euclid(up as isize) as usize;
        let (whole_steps, phase_step) = ((down / up) as isize, down % up);
        for result in out {
            let count = pitch - usize::from(phase >= full);
            let used = within(end - count as isize..end, samples.len());
            *result = if used.is_empty() {
                T::default()
            } else {
                let first = (phase + 1) * pitch - (end - used.start as isize) as usize;
                dot(simd, &rows[first..][..used.len()], &samples[used])
            };
            let carries = phase + phase_step >= up;
            phase = phase + phase_step - if carries { up } else { 0 };
            end += whole_steps + isize::from(carries);
        }
    }
}

#[inline(always)]
fn dot<T: Number, S: Simd>(simd: S, mut a: &[T], mut b: &[T]) -> T {
    let (lanes, mut sum) = (T::lanes::<S>(), T::Vector::<S>::zeroed());
    if a.len() >= 16 * lanes {
        let (mut sums, whole) = ([sum; 4], a.len() - a.len() % (4 * lanes));
        for (a, b) in a.chunks_exact(4 * lanes).zip(b.chunks_exact(4 * lanes)) {
            for (index, sum) in sums.iter_mut().enumerate() {
                let (a, b) = (T::load::<S>(&a[index * lanes..]), T::load::<S>(&b[index * lanes..]));
                *sum = T::mul_add_lanes(simd, [a, b, *sum]);
            }
        }
        let halves = [T::add_lanes(simd, sums[0], sums[1]), T::add_lanes(simd, sums[2], sums[3])];
        (sum, a, b) = (T::add_lanes(simd, halves[0], halves[1]), &a[whole..], &b[whole..]);
    }
    let (a, b, mut rest) = (a.chunks_exact(lanes), b.chunks_exact(lanes), T::default());
    for (&a, &b) in a.remainder().iter().zip(b.remainder()) {
        rest = T::mul_add(simd, a, b, rest);
    }
    for (a, b) in a.zip(b) {
        sum = T::mul_add_lanes(simd, [T::load::<S>(a), T::load::<S>(b), sum]);
    }
    T::total(simd, sum, rest)
}
