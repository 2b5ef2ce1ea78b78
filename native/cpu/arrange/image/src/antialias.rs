//! Resizing in which every input pixel counts: a filter that widens as the image shrinks.

use std::ops::Range;

use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::rows::{Real, for_rows, sides, store_row};

/// Windows are short, so their taps are summed in the narrowest vectors.
const LANES: usize = 4;

#[derive(Clone, Copy)]
pub enum Filter {
    Triangle,
    /// Keys' cubic with a = −½.
    Cubic,
}

impl Filter {
    fn radius(self) -> f64 {
        match self {
            Self::Triangle => 1.0,
            Self::Cubic => 2.0,
        }
    }

    fn at(self, distance: f64) -> f64 {
        let x = distance.abs();
        match self {
            _ if x >= self.radius() => 0.0,
            Self::Triangle => 1.0 - x,
            Self::Cubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::Cubic => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        }
    }
}

/// Resamples a floating-point input to the output's last two sizes.
pub fn antialiased(
    context: Context<'_>,
    input: &View<'_>,
    filter: Filter,
    output: &mut ViewMut<'_>,
) -> Result<()> {
    match input.dtype() {
        _ if input.shape() == output.shape() => tandem_copy::copy(context, input, output),
        DType::F64 => antialiased_as::<f64>(context, input, filter, output),
        _ => antialiased_as::<f32>(context, input, filter, output),
    }
}

fn antialiased_as<T: Real>(
    context: Context<'_>,
    input: &View<'_>,
    filter: Filter,
    output: &ViewMut<'_>,
) -> Result<()> {
    let (from, to) = (sides(input), sides(output));
    let down = &Windows::<T>::new(context, filter, from[0], to[0])?;
    let across = &Windows::new(context, filter, from[1], to[1])?;
    for_rows(context, input, output, from[1].saturating_add(to[1]), &|pixels, rows, room| {
        tandem_simd::dispatch(Resample { pixels, from, down, across, rows, room, output });
    })
}

/// For each output position on an axis, the input positions that it blends and their weights.
pub(crate) struct Windows<T> {
    pub spans: Scratch<[usize; 2]>,
    pub weights: Scratch<T>,
    pub widest: usize,
}

impl<T: Real> Windows<T> {
    pub fn new(context: Context<'_>, filter: Filter, from: usize, to: usize) -> Result<Self> {
        let scale = from as f64 / to as f64;
        let stretch = scale.max(1.0);
        let reach = filter.radius() * stretch;
        let widest = ((2.0 * reach) as usize + 2).min(from);
        let mut spans = context.scratch(to)?;
        let mut weights = context.scratch(to.saturating_mul(widest))?;
        for (i, weights) in weights.chunks_exact_mut(widest).enumerate() {
            let centre = scale * (i as f64 + 0.5);
            let mut start = (centre - reach + 0.5) as usize;
            let mut end = ((centre + reach + 0.5) as usize).min(from);
            let tap = |position: usize| filter.at((position as f64 + 0.5 - centre) / stretch);
            // A weight of zero would still spread an infinity or a NaN.
            while tap(start) == 0.0 {
                start += 1;
            }
            while tap(end - 1) == 0.0 {
                end -= 1;
            }
            let total: f64 = (start..end).map(tap).sum();
            for (weight, position) in weights.iter_mut().zip(start..end) {
                *weight = T::of(tap(position) / total);
            }
            spans[i] = [start, end];
        }
        Ok(Self { spans, weights, widest })
    }

    /// The first input position, and a weight for it and each one after.
    #[inline(always)]
    pub fn get(&self, position: usize) -> (usize, &[T]) {
        let [start, end] = self.spans[position];
        (start, &self.weights[position * self.widest..][..end - start])
    }
}

struct Resample<'a, T> {
    pixels: &'a [T],
    from: [usize; 2],
    down: &'a Windows<T>,
    across: &'a Windows<T>,
    rows: Range<usize>,
    room: &'a mut [T],
    output: &'a ViewMut<'a>,
}

impl<T: Real> WithSimd for Resample<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { pixels, from: [height, width], down, across, rows, room, output } = self;
        let rows_a_plane = sides(output)[0];
        let (line, narrowed) = room.split_at_mut(width);
        // Down first: that pass reads every pixel, and runs along whole rows.
        for row in rows {
            let (top, weights) = down.get(row % rows_a_plane);
            let sources = pixels[(row / rows_a_plane * height + top) * width..].chunks(width);
            line.fill(T::of(0.0));
            for (source, &weight) in sources.zip(weights) {
                for (sum, &pixel) in line.iter_mut().zip(source) {
                    *sum = *sum + pixel * weight;
                }
            }
            for (column, slot) in narrowed.iter_mut().enumerate() {
                let (left, weights) = across.get(column);
                *slot = dot(&line[left..][..weights.len()], weights);
            }
            store_row(narrowed, row, output);
        }
    }
}

#[inline(always)]
fn dot<T: Real>(pixels: &[T], weights: &[T]) -> T {
    let (pixels, weights) = (pixels.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
    let mut sums = [T::of(0.0); LANES];
    for (pixels, weights) in pixels.0.iter().zip(weights.0) {
        sums = std::array::from_fn(|i| sums[i] + pixels[i] * weights[i]);
    }
    let whole = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    pixels.1.iter().zip(weights.1).fold(whole, |sum, (&pixel, &weight)| sum + pixel * weight)
}
