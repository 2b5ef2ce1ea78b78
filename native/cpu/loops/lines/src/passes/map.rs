//! Gives each element of some lines a new value.

use std::ops::Range;

use tandem_simd::math::Real;
use tandem_simd::pulp::Simd;

use super::{Operands, Passes, SHORT, SHORT_LANES, array, segments};

impl<S: Simd> Passes<S> {
    /// `formula` takes the line's `constants`, the element of each output and that of each input.
    #[inline(always)]
    pub fn map<T: Real, const OUTS: usize, const N: usize, K: Copy + Sync>(
        self,
        outs: [&mut [T]; OUTS],
        inputs: [&[T]; N],
        constants: impl Fn(usize) -> K,
        formula: impl Fn(K, [T; OUTS], [T; N]) -> [T; OUTS] + Sync + Copy,
    ) {
        let Self { lines, length, .. } = self;
        if length > SHORT {
            return self.map_long(outs, inputs, constants, formula);
        }
        let operands = self.operands(outs, inputs);
        // SAFETY: each operand holds these lines.
        unsafe {
            if length >= SHORT_LANES {
                for line in 0..lines {
                    operands(line).in_vectors(length, constants(line), formula);
                }
                return;
            }
            for line in 0..lines {
                operands(line).in_a_loop(0..length, constants(line), formula);
            }
        }
    }

    /// As [`Self::map`], with no code for short lines.
    #[inline(always)]
    pub fn map_long<T: Real, const OUTS: usize, const N: usize, K: Copy + Sync>(
        self,
        outs: [&mut [T]; OUTS],
        inputs: [&[T]; N],
        constants: impl Fn(usize) -> K,
        formula: impl Fn(K, [T; OUTS], [T; N]) -> [T; OUTS] + Sync + Copy,
    ) {
        let (simd, operands) = (self.simd, self.operands(outs, inputs));
        for line in 0..self.lines {
            let (operands, constants) = (&operands(line), constants(line));
            segments::for_each(self.length, &|range| {
                let operands = *operands;
                simd.vectorize(tandem_simd::inlined(
                    #[inline(always)]
                    // SAFETY: each operand holds the line, and no two segments overlap.
                    move || unsafe { operands.in_a_loop(range, constants, formula) },
                ));
            });
        }
    }
}

impl<T: Real, const OUTS: usize, const N: usize> Operands<T, OUTS, N> {
    /// # Safety
    /// Each operand has `WIDTH` elements from `at` on.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the index is a lane of every output")]
    unsafe fn compute<const WIDTH: usize, K: Copy>(
        self,
        at: usize,
        constants: K,
        formula: impl Fn(K, [T; OUTS], [T; N]) -> [T; OUTS],
    ) -> [[T; WIDTH]; OUTS] {
        let mut results = [[T::ZERO; WIDTH]; OUTS];
        for i in 0..WIDTH {
            // SAFETY: the caller's promise.
            let (olds, inputs) = unsafe {
                (
                    array(T::ZERO, |o| self.outs[o].add(at + i).read()),
                    array(T::ZERO, |n| self.inputs[n].add(at + i).read()),
                )
            };
            let news = formula(constants, olds, inputs);
            (0..OUTS).for_each(|o| results[o][i] = news[o]);
        }
        results
    }

    /// # Safety
    /// As [`Self::compute`], and no other thread uses these elements.
    #[inline(always)]
    unsafe fn store<const WIDTH: usize>(self, at: usize, results: [[T; WIDTH]; OUTS]) {
        for (out, results) in self.outs.into_iter().zip(results) {
            // SAFETY: the caller's promise.
            unsafe { out.add(at).cast::<[T; WIDTH]>().write(results) };
        }
    }

    /// # Safety
    /// As [`Self::store`], for `length` elements, which fill a vector.
    #[inline(always)]
    unsafe fn in_vectors<K: Copy>(
        self,
        length: usize,
        constants: K,
        formula: impl Fn(K, [T; OUTS], [T; N]) -> [T; OUTS] + Copy,
    ) {
        // SAFETY: each vector ends with the line or before.
        unsafe {
            // The last vector steps back to fit, so it is computed before any element changes.
            let (last, mut at) = (length - SHORT_LANES, 0);
            let end = self.compute::<SHORT_LANES, K>(last, constants, formula);
            while at < last {
                self.store(at, self.compute::<SHORT_LANES, K>(at, constants, formula));
                at += SHORT_LANES;
            }
            self.store(last, end);
        }
    }

    /// # Safety
    /// As [`Self::store`], for the elements in `range`.
    #[inline(always)]
    unsafe fn in_a_loop<K: Copy>(
        self,
        range: Range<usize>,
        constants: K,
        formula: impl Fn(K, [T; OUTS], [T; N]) -> [T; OUTS] + Copy,
    ) {
        for at in range {
            // SAFETY: the caller's promise.
            unsafe { self.store(at, self.compute::<1, K>(at, constants, formula)) };
        }
    }
}
