//! Which positions on an axis each position of a resized image blends, and by what weights.

use std::ops::Range;

use tandem_base::Result;
use tandem_base::view::{Context, Scratch};

use crate::blend::Pixel;
use crate::nearest;

#[derive(Clone, Copy)]
pub enum Resampling {
    Nearest,
    /// The images' outer edges coincide, or with `align_corners` the centres of their corner pixels.
    Bilinear {
        align_corners: bool,
    },
    /// Every input pixel counts: the filter widens as the image shrinks.
    Antialiased(Filter),
}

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

pub(crate) struct Windows<P: Pixel> {
    /// The start and end of each window.
    spans: Scratch<[usize; 2]>,
    weights: Scratch<P::Sum>,
    /// From the weights of one window to those of the next.
    pitch: usize,
}

impl<P: Pixel> Windows<P> {
    pub fn new(context: Context<'_>, how: Resampling, from: usize, to: usize) -> Result<Self> {
        match how {
            Resampling::Antialiased(filter) if from != to => {
                Self::filtered(context, filter, from, to)
            }
            Resampling::Bilinear { align_corners } if from != to => {
                Self::linear(context, align_corners, from, to)
            }
            _ => Self::listed(context, to, 1, |position, weights| {
                weights[0] = P::weight(1.0);
                [0, 1].map(|end| nearest::source(position, from, to) + end)
            }),
        }
    }

    fn listed(
        context: Context<'_>,
        count: usize,
        pitch: usize,
        window: impl Fn(usize, &mut [P::Sum]) -> [usize; 2],
    ) -> Result<Self> {
        let mut spans = context.scratch(count)?;
        let mut weights = context.scratch(count.saturating_mul(pitch))?;
        for (position, weights) in weights.chunks_exact_mut(pitch).enumerate() {
            spans[position] = window(position, weights);
        }
        Ok(Self { spans, weights, pitch })
    }

    /// As in PyTorch, each step is rounded to the working precision.
    fn linear(context: Context<'_>, align_corners: bool, from: usize, to: usize) -> Result<Self> {
        let round = |x: f64| P::weight(x).into();
        let (inset, centre) = if align_corners { (1, 0.0) } else { (0, 0.5) };
        let scale = round(round((from - inset) as f64) / round((to - inset).max(1) as f64));
        Self::listed(context, to, 2, |position, weights| {
            let source = round(round(scale * round(round(position as f64) + centre)) - centre);
            let first = (source as usize).min(from - 1);
            let end = (first + 2).min(from);
            let second =
                if end - first == 2 { (source - first as f64).clamp(0.0, 1.0) } else { 0.0 };
            weights.copy_from_slice(&[1.0 - second, second].map(P::weight));
            [first, end]
        })
    }

    /// Another order of these operations would move a few of Pillow's rounded weights by one.
    fn filtered(context: Context<'_>, filter: Filter, from: usize, to: usize) -> Result<Self> {
        let scale = from as f64 / to as f64;
        let (reach, shrink) = (filter.radius() * scale.max(1.0), 1.0 / scale.max(1.0));
        Self::listed(context, to, ((2.0 * reach) as usize + 2).min(from), |position, weights| {
            let centre = scale * (position as f64 + 0.5);
            let mut start = (centre - reach + 0.5) as usize;
            let mut end = ((centre + reach + 0.5) as usize).min(from);
            let tap = |source: usize| filter.at((source as f64 - centre + 0.5) * shrink);
            // A weight of zero would still spread an infinity or a NaN.
            while tap(start) == 0.0 {
                start += 1;
            }
            while tap(end - 1) == 0.0 {
                end -= 1;
            }
            let total: f64 = (start..end).map(tap).sum();
            for (weight, source) in weights.iter_mut().zip(start..end) {
                *weight = P::weight(tap(source) / total);
            }
            [start, end]
        })
    }

    /// For each of the `from` positions that these blend, the windows that hold it. So a gradient
    /// is gathered as an image is.
    pub fn transposed(&self, context: Context<'_>, from: usize) -> Result<Self> {
        let mut spans = context.scratch::<[usize; 2]>(from)?;
        spans.fill([0, 0]);
        for (position, &[start, end]) in self.spans.iter().enumerate() {
            for span in &mut spans[start..end] {
                *span = [if span[1] == 0 { position } else { span[0] }, position + 1];
            }
        }
        // An empty window lies by its neighbour, so that it does not lengthen a `reach`.
        for source in 1..from {
            if spans[source][1] == 0 {
                spans[source] = [spans[source - 1][1].saturating_sub(1); 2];
            }
        }
        let pitch = widest(&spans);
        let mut weights = context.scratch(from.saturating_mul(pitch))?;
        weights.fill(P::weight(0.0));
        for (position, (start, own)) in self.get(0..self.spans.len()).enumerate() {
            for (source, &weight) in (start..).zip(own) {
                weights[source * pitch + position - spans[source][0]] = weight;
            }
        }
        Ok(Self { spans, weights, pitch })
    }

    /// For each of these windows, its first position, and a weight for that and each one after.
    #[inline(always)]
    pub fn get(&self, positions: Range<usize>) -> impl Iterator<Item = (usize, &[P::Sum])> {
        let (mut rest, pitch) = (&self.weights[positions.start * self.pitch..], self.pitch);
        self.spans[positions].iter().map(move |&[start, end]| {
            let own;
            (own, rest) = rest.split_at(pitch);
            (start, &own[..end - start])
        })
    }

    /// Covers these windows, and is not empty. Their starts may be a little out of order.
    pub fn reach(&self, positions: Range<usize>) -> Range<usize> {
        let spans = self.spans[positions].iter();
        let [start, end] =
            spans.fold([usize::MAX, 0], |[a, b], span| [a.min(span[0]), b.max(span[1])]);
        start..end.max(start + 1)
    }

    /// The longest [`Self::reach`] of the windows in runs of `count`.
    pub fn longest_reach(&self, count: usize) -> usize {
        let all = self.spans.len();
        let reach = |first: usize| self.reach(first..all.min(first + count)).len();
        (0..all).step_by(count).map(reach).max().unwrap_or(0)
    }

    pub fn widest(&self) -> usize {
        widest(&self.spans)
    }
}

fn widest(spans: &[[usize; 2]]) -> usize {
    spans.iter().map(|[start, end]| end - start).max().unwrap_or(0)
}
