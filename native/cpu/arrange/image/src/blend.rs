//! Weighted sums of rows, which is all the arithmetic of resizing.

use std::ops::Range;

use bytemuck::Pod;
use tandem_base::Element;
use tandem_copy::LINE;
use tandem_simd::prefetch;
use tandem_simd::pulp::{Simd, WithSimd};

use crate::windows::Windows;

/// The elements that are summed at once: enough vectors to hide the latency of an addition.
pub(crate) const LANES: usize = 32;

/// The bits after the point in a weight for bytes. They are Pillow's.
pub(crate) const FRACTION_BITS: u32 = 22;

pub(crate) trait Pixel: Element {
    /// Of weights too.
    type Sum: Pod + Send + Sync + Into<f64>;

    /// What a sum starts from.
    const START: Self::Sum;

    fn weight(value: f64) -> Self::Sum;
    fn add_to(self, sum: Self::Sum, weight: Self::Sum) -> Self::Sum;
    fn of(sum: Self::Sum) -> Self;

    /// # Safety
    /// The source has the length in each row that a window holds, and `out` has room apart from them.
    unsafe fn blend(job: Blend<'_, Self>) {
        tandem_simd::dispatch(job);
    }
}

macro_rules! float_pixel {
    ($float:ty { $($own:item)* }) => {
        impl Pixel for $float {
            type Sum = Self;

            const START: Self = 0.0;

            #[inline(always)]
            fn weight(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn add_to(self, sum: Self, weight: Self) -> Self {
                sum + self * weight
            }

            #[inline(always)]
            fn of(sum: Self) -> Self {
                sum
            }

            $($own)*
        }
    };
}

float_pixel!(f64 {});
float_pixel!(f32 {
    #[cfg(target_arch = "x86_64")]
    unsafe fn blend(job: Blend<'_, f32>) {
        if job.may_stream && job.length >= LANES && crate::avx2::is_selected() {
            // SAFETY: the caller's promise, and what was just checked.
            return unsafe { crate::avx2::stream_floats(job) };
        }
        tandem_simd::dispatch(job);
    }
});

impl Pixel for u8 {
    type Sum = i32;

    /// One half, so that the shift rounds.
    const START: i32 = 1 << (FRACTION_BITS - 1);

    #[inline(always)]
    fn weight(value: f64) -> i32 {
        (value * f64::from(1 << FRACTION_BITS) + 0.5f64.copysign(value)) as i32
    }

    #[inline(always)]
    fn add_to(self, sum: i32, weight: i32) -> i32 {
        sum.wrapping_add(i32::from(self).wrapping_mul(weight))
    }

    #[inline(always)]
    fn of(sum: i32) -> u8 {
        (sum >> FRACTION_BITS).clamp(0, 255) as u8
    }

    #[cfg(target_arch = "x86_64")]
    unsafe fn blend(job: Blend<'_, u8>) {
        if job.length >= LANES && crate::avx2::is_selected() {
            // SAFETY: the caller's promise, and what was just checked.
            return unsafe { crate::avx2::blend_bytes(job) };
        }
        tandem_simd::dispatch(job);
    }
}

/// Rows of adjacent elements.
#[derive(Clone, Copy)]
pub(crate) struct Rows<P> {
    /// Where row 0 lies, or would lie.
    pub start: *mut P,
    pub pitch: isize,
}

impl<P: Copy> Rows<P> {
    pub fn dense(start: *mut P, length: usize) -> Self {
        Self { start, pitch: length as isize }
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> *mut P {
        self.start.wrapping_offset((row as isize).wrapping_mul(self.pitch))
    }

    /// The same rows, in which the first has this number.
    pub fn numbered_from(self, first: usize) -> Self {
        Self { start: self.row(first.wrapping_neg()), ..self }
    }

    /// From this row and column on.
    pub fn at(self, row: usize, column: usize) -> Self {
        Self { start: self.row(row).wrapping_add(column), ..self }
    }
}

/// A dense row of `length` in `out` for each of these windows over the rows of `source`.
pub(crate) struct Blend<'a, P: Pixel> {
    pub source: Rows<P>,
    pub windows: &'a Windows<P>,
    pub positions: Range<usize>,
    pub length: usize,
    pub out: *mut P,
    /// Unless it is 0, what lies this far after each window's first row is fetched for later.
    pub ahead: isize,
    /// Whether it may be written past the caches. A `Streams` must then be dropped afterwards.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 streams"))]
    pub may_stream: bool,
}

impl<'a, P: Pixel> Blend<'a, P> {
    pub fn new(
        source: Rows<P>,
        windows: &'a Windows<P>,
        positions: Range<usize>,
        length: usize,
        out: *mut P,
    ) -> Self {
        Self { source, windows, positions, length, out, ahead: 0, may_stream: false }
    }
}

/// Only [`Pixel::blend`] dispatches it.
impl<P: Pixel> WithSimd for Blend<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        match self.length {
            LANES.. => self.in_runs::<LANES>(),
            8.. => self.in_runs::<8>(),
            4.. => self.in_runs::<4>(),
            _ => self.in_runs::<1>(),
        }
    }
}

impl<P: Pixel> Blend<'_, P> {
    #[inline(always)]
    fn in_runs<const RUN: usize>(self) {
        let Self { source, windows, positions, length, mut out, ahead, .. } = self;
        for (first, weights) in windows.get(positions) {
            let rows = source.at(first, 0);
            if ahead != 0 {
                let later = rows.start.wrapping_offset(ahead);
                for column in (0..RUN).step_by(LINE / size_of::<P>()) {
                    prefetch(later.wrapping_add(column));
                }
            }
            // SAFETY: the promise to `Pixel::blend`.
            unsafe {
                match *weights {
                    // With so few, a loop over them would cost more than the arithmetic.
                    [a, b] => sum_rows::<P, RUN>(rows, &[a, b], length, out),
                    [a, b, c] => sum_rows::<P, RUN>(rows, &[a, b, c], length, out),
                    _ => sum_rows::<P, RUN>(rows, weights, length, out),
                }
            }
            out = out.wrapping_add(length);
        }
    }
}

/// # Safety
/// There is a row for each weight. They and `out` are apart, and have a length of `RUN` or more.
#[inline(always)]
unsafe fn sum_rows<P: Pixel, const RUN: usize>(
    rows: Rows<P>,
    weights: &[P::Sum],
    length: usize,
    out: *mut P,
) {
    let mut column = 0;
    loop {
        let mut sums = [P::START; RUN];
        for (row, &weight) in weights.iter().enumerate() {
            // SAFETY: the caller's promise.
            let pixels = unsafe { &*rows.at(row, column).start.cast::<[P; RUN]>() };
            for (sum, pixel) in sums.iter_mut().zip(pixels) {
                *sum = pixel.add_to(*sum, weight);
            }
        }
        // SAFETY: the caller's promise.
        let slots = unsafe { &mut *out.add(column).cast::<[P; RUN]>() };
        for (slot, sum) in slots.iter_mut().zip(sums) {
            *slot = P::of(sum);
        }
        if column == length - RUN {
            return;
        }
        // The last run steps back to fit.
        column = (column + RUN).min(length - RUN);
    }
}
