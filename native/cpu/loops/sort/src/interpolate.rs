//! Linear interpolation, by NumPy's steps.

use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::blocks::with_slice;
use crate::search::{answer_blocks, count_before};

/// If this many neighbours fall in one interval, they take a vector loop.
const RUN: usize = 64;

/// The lines through the points at ascending `places`. Beyond them it gives `ends`, or else the
/// first and the last of the `values`. There is at least one point.
pub fn interpolate(
    context: Context<'_>,
    input: &View<'_>,
    [places, values]: [&View<'_>; 2],
    ends: Option<[f64; 2]>,
    out: &mut ViewMut<'_>,
) -> Result<()> {
    with_slice::<f64, _>(context, places, |places| {
        with_slice::<f64, _>(context, values, |values| {
            let ends = ends.unwrap_or([values[0], values[values.len() - 1]]);
            let points = Points { places, values, ends };
            answer_blocks::<f64, f64>(input, out, &|xs, results| {
                // Each result holds a count at first.
                count_before(places, xs, true, bytemuck::cast_slice_mut(results));
                tandem_simd::dispatch(Block { points: &points, xs, results });
            });
            Ok(())
        })
    })
}

struct Points<'a> {
    places: &'a [f64],
    values: &'a [f64],
    ends: [f64; 2],
}

struct Block<'a> {
    points: &'a Points<'a>,
    xs: &'a [f64],
    results: &'a mut [f64],
}

impl WithSimd for Block<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (results, xs) in self.results.chunks_mut(RUN).zip(self.xs.chunks(RUN)) {
            self.points.fill(xs, results);
        }
    }
}

impl Points<'_> {
    /// The bits of each result count the places that are not above its `x`.
    #[inline(always)]
    fn fill(&self, xs: &[f64], results: &mut [f64]) {
        let count = results[0].to_bits();
        let differences = results.iter().fold(0, |bits, result| bits | (result.to_bits() ^ count));
        if differences != 0 || !(1..self.places.len() as u64).contains(&count) {
            for (result, &x) in results.iter_mut().zip(xs) {
                *result = self.at(x, result.to_bits() as usize);
            }
            return;
        }
        let (start, mut unusual) = (count as usize - 1, 0u64);
        let (slope, place, value) = (self.slope(start), self.places[start], self.values[start]);
        for (result, &x) in results.iter_mut().zip(xs) {
            *result = slope * (x - place) + value;
            unusual += u64::from(result.is_nan() | (x == place));
        }
        if unusual > 0 {
            results.iter_mut().zip(xs).for_each(|(result, &x)| *result = self.at(x, start + 1));
        }
    }

    #[inline(always)]
    fn slope(&self, start: usize) -> f64 {
        let Self { places, values, .. } = self;
        (values[start + 1] - values[start]) / (places[start + 1] - places[start])
    }

    /// `count` places are not above `x`.
    #[inline(always)]
    fn at(&self, x: f64, count: usize) -> f64 {
        let Self { places, values, ends } = self;
        let Some(start) = count.checked_sub(1).filter(|_| !x.is_nan()) else {
            return if x.is_nan() { x } else { ends[0] };
        };
        if x == places[start] {
            return values[start];
        } else if count == places.len() {
            return ends[1];
        }
        let slope = self.slope(start);
        let forward = slope * (x - places[start]) + values[start];
        if !forward.is_nan() {
            return forward;
        }
        // The line may still have a value as seen from its other end.
        let backward = slope * (x - places[count]) + values[count];
        if backward.is_nan() && values[start] == values[count] { values[start] } else { backward }
    }
}
