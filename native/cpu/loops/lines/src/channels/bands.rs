//! Batch normalisation of dense operands, a band of channels at a time. A band is still in the cache
//! when its results are due, and short lines lie side by side in it as the columns of a matrix.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::Pod;
use tandem_base::view::{StackBuffer, View, ViewMut};
use tandem_copy::pool::{Shared, run_ranges};
use tandem_reduce::tasks::GRAIN;

use super::batch::{Results, Sums};
use super::{Affine, ChannelNorm, Moments, inverse};
use crate::blocks::{Block, Kernel};
use crate::driver::TASK;
use crate::passes::{Float, MOST_LINES, PerLine, SHORT};

/// The most columns of a band of short lines.
const WIDTH: usize = 4 * SHORT;
/// So many bands keep the threads busy, however long each takes.
const ENOUGH: usize = 32;

/// Gives all the outputs and returns true, if the operands suit. There is a `bias` for one operand.
pub(super) fn run<T: Float, const N: usize, const M: usize>(
    norm: &ChannelNorm<'_>,
    operands: [&View<'_>; N],
    [weight, bias]: [&[T]; 2],
    outputs: &[ViewMut<'_>],
) -> bool
where
    [f64; M]: Pod,
{
    let [samples, channels, pixels] = from_fn(|axis| norm.input.shape()[axis]);
    let band = if pixels <= SHORT { (WIDTH / pixels).min(channels).min(MOST_LINES) } else { 1 };
    let (bands, elements) = (channels.div_ceil(band), samples * band * pixels);
    let dense = operands.map(|view| (view.dtype() == T::DTYPE).then(|| view.as_slice()).flatten());
    if pixels == 1 || (bands < ENOUGH && elements > GRAIN) || dense.iter().any(Option::is_none) {
        return false;
    }
    // SAFETY: the output is dense and writable, and has the dtype and length of the input.
    let out = Shared::new(unsafe {
        let first = outputs[0].base_mut().cast::<T>().add(outputs[0].layout().offset);
        std::slice::from_raw_parts_mut(first, norm.input.length())
    });
    let (inputs, count) = (dense.map(Option::unwrap_or_default), (samples * pixels) as f64);
    let epsilon = norm.epsilon;
    run_ranges(bands, TASK / elements, |bands| {
        for own in bands.map(|i| i * band..channels.min((i + 1) * band)) {
            let band = Band { inputs, samples, pixels, pitch: channels * pixels, own: own.clone() };
            let (mut room, mut affines) = (PerLine::new(), PerLine::new());
            let moments = room.filled(own.len(), Moments::default());
            let affines = affines.filled(own.len(), Affine::new(0.0, 0.0, 0.0, 0.0));
            band.measure::<M>(moments);
            let (mut first, mut second) = (PerLine::new(), PerLine::new());
            let (first, second) = (first.filled(own.len(), 0.0), second.filled(own.len(), 0.0));
            for (i, c) in own.clone().enumerate() {
                let (Moments { mean, variance, plain, moment }, weight) = (moments[i], weight[c]);
                let inverse = inverse(variance, epsilon);
                (affines[i], first[i], second[i]) = if N == 1 {
                    (Affine::forward(mean, inverse, weight, bias[c]), mean, variance)
                } else {
                    let (scaled, share) = (moment * inverse, weight.to_f64() / count);
                    (
                        Affine::backward(mean, inverse, weight, [plain * share, scaled * share]),
                        scaled,
                        plain,
                    )
                };
            }
            for (values, to) in [first, second].into_iter().zip(&outputs[1..]) {
                tandem_copy::store(values, to, (to.layout().offset + own.start) as isize, 1);
            }
            // SAFETY: no other band has these channels.
            unsafe { band.apply(affines, &out) };
        }
    });
    true
}

struct Band<'a, T, const N: usize> {
    inputs: [&'a [T]; N],
    samples: usize,
    pixels: usize,
    /// The elements of a sample.
    pitch: usize,
    own: Range<usize>,
}

impl<T: Float, const N: usize> Band<'_, T, N> {
    /// The columns that stand for a channel, and the elements of a sample in each.
    fn cut(&self) -> (usize, usize) {
        if self.pixels <= SHORT { (self.pixels, 1) } else { (1, self.pixels) }
    }

    /// Where its elements of a sample are.
    fn of_sample(&self, sample: usize) -> Range<usize> {
        let start = sample * self.pitch + self.own.start * self.pixels;
        start..start + self.own.len() * self.pixels
    }

    #[inline(never)]
    fn measure<const M: usize>(&self, moments: &mut [Moments])
    where
        [f64; M]: Pod,
    {
        let Self { inputs, samples, pitch, .. } = *self;
        let ((each, pixels), start) = (self.cut(), self.of_sample(0).start);
        let width = each * moments.len();
        for (moments, first) in
            moments.iter_mut().zip(inputs[0][start..].iter().step_by(self.pixels))
        {
            moments.mean = first.to_f64();
        }
        let mut origins = StackBuffer::<f64, WIDTH>::new();
        let mut totals = StackBuffer::<f64, { 4 * WIDTH }>::new();
        let origins = origins.filled(width, 0.0);
        for _ in 0..Moments::passes::<T>() {
            origins.chunks_mut(each).zip(&*moments).for_each(|(to, moments)| to.fill(moments.mean));
            let (sums, totals) =
                (Sums::<M> { origins, pixels, pitch }, totals.filled(M * width, 0.0));
            let mut add = |lines, places: Range<usize>| {
                let inputs = inputs.map(|input| &input[places.clone()]);
                sums.call(Block { lines, inputs, out: &mut [], spare: &mut [], totals });
            };
            match pixels {
                1 => add(0..samples, start..inputs[0].len()),
                _ => (0..samples).for_each(|sample| add(0..1, self.of_sample(sample))),
            }
            for (i, moments) in moments.iter_mut().enumerate() {
                let sums = from_fn(|m| totals[m * width + i * each..][..each].iter().sum());
                *moments = Moments::of::<M>(moments.mean, sums, (samples * self.pixels) as f64);
            }
        }
    }

    /// # Safety
    /// No other thread uses its channels of `out`.
    #[inline(never)]
    unsafe fn apply(&self, affines: &[Affine<T>], out: &Shared<'_, T>) {
        let ((each, pixels), mut table) = (self.cut(), StackBuffer::<T, { 4 * WIDTH }>::new());
        let channels = each * affines.len();
        let table = table.filled(4 * channels, T::ZERO);
        for (i, affine) in affines.iter().enumerate() {
            affine.enter(table, i * each..(i + 1) * each);
        }
        let results = Results { table, channels, pixels };
        for places in (0..self.samples).map(|sample| self.of_sample(sample)) {
            tandem_copy::pool::cancel::progress(16 * places.len());
            let inputs = self.inputs.map(|input| &input[places.clone()]);
            // SAFETY: the caller's promise.
            let out = unsafe { out.part(places.start, places.len()) };
            results.call(Block { lines: 0..1, inputs, out, spare: &mut [], totals: &mut [] });
        }
    }
}
