//! Several sums of each line in one pass.

use std::ops::Range;

use bytemuck::Pod;
use tandem_reduce::{PAGE, prefetch};
use tandem_simd::math::Real;
use tandem_simd::pulp::Simd;

use super::segments::{self, LONG, PerSegment};
use super::{Float, Operands, Passes, SHORT, SHORT_LANES, array};

/// A lane that is no wider than its terms adds up this many before they join the float64 sums.
const TERMS: usize = 16;

impl<S: Simd> Passes<S> {
    /// Gives each line `M` sums, which run in `LANES` lanes of type `A`. `terms` takes the line's
    /// `constants` and an element of each input, and gives the two factors of each sum's term.
    ///
    /// It also fetches ahead in the first `STREAMS` inputs.
    #[inline(always)]
    pub fn sums<
        T: Float,
        A: Float,
        const LANES: usize,
        const STREAMS: usize,
        const N: usize,
        const M: usize,
        K: Copy + Sync,
    >(
        self,
        inputs: [&[T]; N],
        results: [&mut [f64]; M],
        constants: impl Fn(usize) -> K,
        terms: impl Fn(K, [T; N]) -> [[A; 2]; M] + Sync + Copy,
    ) where
        [f64; M]: Pod,
    {
        self.fold::<T, A, false, LANES, STREAMS, N, M, K>(inputs, results, constants, terms);
    }

    /// The sum of each line, taken in float64.
    #[inline(always)]
    pub fn sum<T: Float>(self, input: &[T], sums: &mut [f64]) {
        self.sums::<T, f64, 32, 1, 1, 1, ()>(
            [input],
            [sums],
            |_| (),
            #[inline(always)]
            |(), [x]| [[x.to_f64(), 1.0]],
        );
    }

    /// The greatest of each line. It may pass over a NaN.
    #[inline(always)]
    pub fn max<T: Float>(self, input: &[T], maxima: &mut [f64]) {
        self.fold::<T, T, true, 32, 1, 1, 1, ()>(
            [input],
            [maxima],
            |_| (),
            #[inline(always)]
            |(), [x]| [[x, T::ONE]],
        );
    }

    #[inline(always)]
    fn fold<
        T: Float,
        A: Float,
        const IS_MAX: bool,
        const LANES: usize,
        const STREAMS: usize,
        const N: usize,
        const M: usize,
        K: Copy + Sync,
    >(
        self,
        inputs: [&[T]; N],
        mut results: [&mut [f64]; M],
        constants: impl Fn(usize) -> K,
        terms: impl Fn(K, [T; N]) -> [[A; 2]; M] + Sync + Copy,
    ) where
        [f64; M]: Pod,
    {
        let Self { simd, lines, length } = self;
        let operands = self.operands([], inputs);
        let of_line = |line: usize| Line::<T, K, _, IS_MAX, STREAMS, N> {
            operands: operands(line),
            constants: constants(line),
            terms,
        };
        let mut keep =
            |line: usize, totals: [f64; M]| (0..M).for_each(|m| results[m][line] = totals[m]);
        // SAFETY: each input holds these lines, and each route gets one that fills its lanes.
        unsafe {
            if length < SHORT_LANES {
                for line in 0..lines {
                    keep(line, of_line(line).one_by_one(length));
                }
            } else if length <= SHORT {
                for line in 0..lines {
                    keep(line, of_line(line).in_few_lanes(simd, length));
                }
            } else {
                for line in 0..lines {
                    let folded = &of_line(line);
                    let totals = by_segments::<IS_MAX, M>(length, &|range| {
                        let folded = *folded;
                        simd.vectorize(tandem_simd::inlined(
                            #[inline(always)]
                            move || folded.in_stretches::<S, A, LANES, M>(simd, range),
                        ))
                    });
                    keep(line, totals);
                }
            }
        }
    }
}

#[inline(always)]
fn start<A: Float, const IS_MAX: bool>() -> A {
    if IS_MAX { -A::INFINITY } else { A::ZERO }
}

/// One line of each input, and what to make of their elements.
#[derive(Clone, Copy)]
struct Line<T, K, F, const IS_MAX: bool, const STREAMS: usize, const N: usize> {
    operands: Operands<T, 0, N>,
    constants: K,
    terms: F,
}

impl<T: Float, K: Copy, F: Copy, const IS_MAX: bool, const STREAMS: usize, const N: usize>
    Line<T, K, F, IS_MAX, STREAMS, N>
{
    /// # Safety
    /// The inputs have an element `at`.
    #[inline(always)]
    unsafe fn terms_at<A: Float, const M: usize>(self, at: usize) -> [[A; 2]; M]
    where
        F: Fn(K, [T; N]) -> [[A; 2]; M],
    {
        // SAFETY: the caller's promise.
        (self.terms)(
            self.constants,
            array(T::ZERO, |n| unsafe { self.operands.inputs[n].add(at).read() }),
        )
    }

    /// # Safety
    /// The inputs have `length` elements.
    #[inline(always)]
    unsafe fn one_by_one<A: Float, const M: usize>(self, length: usize) -> [f64; M]
    where
        F: Fn(K, [T; N]) -> [[A; 2]; M],
    {
        let mut totals = [start::<A, IS_MAX>(); M];
        for at in 0..length {
            // SAFETY: the caller's promise.
            for (total, [a, b]) in totals.iter_mut().zip(unsafe { self.terms_at(at) }) {
                *total = if IS_MAX { total.at_least(a) } else { *total + a * b };
            }
        }
        array(0.0, |m| totals[m].to_f64())
    }

    /// # Safety
    /// The inputs have `length` elements, which are at least [`SHORT_LANES`].
    #[inline(always)]
    unsafe fn in_few_lanes<S: Simd, A: Float, const M: usize>(
        self,
        simd: S,
        length: usize,
    ) -> [f64; M]
    where
        F: Fn(K, [T; N]) -> [[A; 2]; M],
    {
        // SAFETY: the caller's promise. Only AVX-512 has wider vectors, and it comes with AVX2.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if const { size_of::<A::Vector<S>>() > SHORT_LANES * size_of::<A>() } {
                return self.in_lanes::<_, A, SHORT_LANES, M>(
                    tandem_simd::pulp::x86::V3::new_unchecked(),
                    0..length,
                );
            }
            self.in_lanes::<S, A, SHORT_LANES, M>(simd, 0..length)
        }
    }

    /// # Safety
    /// As [`Self::in_lanes`].
    #[inline(always)]
    unsafe fn in_stretches<S: Simd, A: Float, const LANES: usize, const M: usize>(
        self,
        simd: S,
        range: Range<usize>,
    ) -> [f64; M]
    where
        F: Fn(K, [T; N]) -> [[A; 2]; M],
    {
        let rounds = !IS_MAX && size_of::<A>() == size_of::<T>();
        let stretch = if rounds { TERMS * LANES * A::pick(2, 1) } else { LONG };
        let (mut totals, mut first) = (Totals::<IS_MAX, M>::new(), range.start);
        while first < range.end {
            let end = range.end.min(first + stretch);
            // SAFETY: the caller's promise.
            totals.merge(unsafe { self.in_lanes::<S, A, LANES, M>(simd, first..end) });
            first = end;
        }
        totals.get()
    }

    /// # Safety
    /// The inputs have the elements up to the end of `range`, which are at least `LANES`.
    #[inline(always)]
    unsafe fn in_lanes<S: Simd, A: Float, const LANES: usize, const M: usize>(
        self,
        simd: S,
        range: Range<usize>,
    ) -> [f64; M]
    where
        F: Fn(K, [T; N]) -> [[A; 2]; M],
    {
        let width = size_of::<A::Vector<S>>() / size_of::<A>();
        assert!(LANES.is_multiple_of(width));
        // Only this many of each sum's vectors are used.
        let count = LANES / width;
        let (mut vectors, mut at) =
            ([[A::splat(simd, start::<A, IS_MAX>()); LANES]; M], range.start);
        // SAFETY: each round ends with the range or before.
        unsafe {
            while at + LANES <= range.end {
                for input in &self.operands.inputs[..STREAMS] {
                    prefetch(&*input.add(at).cast::<[T; LANES]>(), PAGE);
                }
                for v in 0..count {
                    let next =
                        self.merged(simd, at + v * width, array(vectors[0][0], |m| vectors[m][v]));
                    (0..M).for_each(|m| vectors[m][v] = next[m]);
                }
                at += LANES;
            }
            if at < range.end {
                // The last round steps back to fit, and its first lanes have been counted.
                let (last, counted) = (
                    range.end - LANES,
                    A::splat(simd, A::of((at + LANES - range.end) as i32 as f64)),
                );
                for v in 0..count {
                    let next = self.merged(
                        simd,
                        last + v * width,
                        array(vectors[0][0], |m| vectors[m][v]),
                    );
                    let lanes = vector::<S, A>(|i| A::of((v * width + i) as f64));
                    for m in 0..M {
                        vectors[m][v] = A::choose(simd, [lanes, counted], [next[m], vectors[m][v]]);
                    }
                }
            }
        }
        let mut totals = [0.0; M];
        for (total, vectors) in totals.iter_mut().zip(&mut vectors) {
            let mut half = count / 2;
            while half > 0 {
                for v in 0..half {
                    let (a, b) = (vectors[v], vectors[v + half]);
                    vectors[v] = if IS_MAX { A::greater(simd, a, b) } else { A::plus(simd, a, b) };
                }
                half /= 2;
            }
            *total =
                if IS_MAX { A::greatest_of(simd, vectors[0]) } else { A::sum_of(simd, vectors[0]) }
                    .to_f64();
        }
        totals
    }

    /// `totals` with the terms of a vector of elements.
    ///
    /// # Safety
    /// The inputs have them from `at` on.
    #[inline(always)]
    unsafe fn merged<S: Simd, A: Float, const M: usize>(
        self,
        simd: S,
        at: usize,
        mut totals: [A::Vector<S>; M],
    ) -> [A::Vector<S>; M]
    where
        F: Fn(K, [T; N]) -> [[A; 2]; M],
    {
        for (m, total) in totals.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            let (a, b) = unsafe {
                (
                    vector::<S, A>(
                        #[inline(always)]
                        |i| self.terms_at(at + i)[m][0],
                    ),
                    vector::<S, A>(
                        #[inline(always)]
                        |i| self.terms_at(at + i)[m][1],
                    ),
                )
            };
            *total = if IS_MAX {
                A::greater(simd, *total, a)
            } else {
                A::add_product(simd, [a, b], *total)
            };
        }
        totals
    }
}

#[inline(always)]
fn vector<S: Simd, A: Float>(lane: impl Fn(usize) -> A) -> A::Vector<S> {
    let mut vector = <A::Vector<S> as bytemuck::Zeroable>::zeroed();
    let lanes = std::ptr::from_mut(&mut vector).cast::<A>();
    for i in 0..size_of::<A::Vector<S>>() / size_of::<A>() {
        // SAFETY: a vector is that many elements.
        unsafe { lanes.add(i).write(lane(i)) };
    }
    vector
}

#[inline(never)]
fn by_segments<const IS_MAX: bool, const M: usize>(
    length: usize,
    fold: &(dyn Fn(Range<usize>) -> [f64; M] + Sync),
) -> [f64; M]
where
    [f64; M]: Pod,
{
    if length <= LONG {
        return fold(0..length);
    }
    let mut totals = Totals::<IS_MAX, M>::new();
    segments::collect(length, &mut PerSegment::new(), fold)
        .iter()
        .for_each(|&part| totals.merge(part));
    totals.get()
}

/// Maxima, or sums that keep what each addition rounds away, so that many of them cost no digits.
pub(crate) struct Totals<const IS_MAX: bool, const M: usize> {
    values: [f64; M],
    lost: [f64; M],
}

impl<const IS_MAX: bool, const M: usize> Totals<IS_MAX, M> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { values: [start::<f64, IS_MAX>(); M], lost: [0.0; M] }
    }

    #[inline(always)]
    pub fn merge(&mut self, parts: [f64; M]) {
        for ((value, lost), part) in self.values.iter_mut().zip(&mut self.lost).zip(parts) {
            if IS_MAX {
                *value = value.at_least(part);
                continue;
            }
            let sum = *value + part;
            let taken = sum - *value;
            (*lost, *value) = (*lost + ((*value - (sum - taken)) + (part - taken)), sum);
        }
    }

    #[inline(always)]
    pub fn get(&self) -> [f64; M] {
        array(0.0, |m| {
            if self.lost[m].is_finite() { self.values[m] + self.lost[m] } else { self.values[m] }
        })
    }
}
