//! Fourier transforms of any length, along any axes of any layout.
//!
//! RustFFT transforms lines of up to [`cache::LONGEST`] complex numbers. Longer ones are composed of
//! those, so that threads can share a line, and all memory that grows with it is counted. Many
//! short lines go through [`lanes`] instead.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod butterfly;
mod cache;
mod chirp;
mod float;
mod lanes;
mod line;
mod pass;
mod roots;
mod split;
mod stages;
mod transform;
mod vector;

pub use cache::forget_plans;
use float::Float;
pub use line::Kind;
use line::Line;
use pass::Pass;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};

/// A transform along one axis or several.
#[derive(Clone, Copy)]
pub struct Fourier<'a> {
    /// Along the last of the axes. The others are complex on both sides, and keep their sizes.
    pub kind: Kind,
    /// Whether the exponent is positive.
    pub inverse: bool,
    pub scale: f64,
    /// Of the signal along the last of the axes. The input is cut to suit it, or filled with zeros.
    pub length: usize,
    pub axes: &'a [usize],
}

impl Fourier<'_> {
    /// The output is dense and not empty. A `window` multiplies each line of a real input.
    pub fn run(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        window: Option<&View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        match output.dtype() {
            DType::F32 | DType::C64 => self.run_as::<f32>(context, input, window, output),
            _ => self.run_as::<f64>(context, input, window, output),
        }
    }

    fn run_as<T: Float>(
        &self,
        context: Context<'_>,
        input: &View<'_>,
        window: Option<&View<'_>>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let (&axis, others) = self.axes.split_last().expect("the plan asks for an axis");
        let mut factors = window.map(|window| context.scratch::<T>(window.length())).transpose()?;
        if let (Some(window), Some(factors)) = (window, &mut factors) {
            tandem_copy::load_all(window, factors)?;
        }
        let is_mirrored = self.kind == Kind::Complex && !input.dtype().is_complex();
        let kind = if is_mirrored { Kind::RealToWhole } else { self.kind };
        let along_last = |from: &View<'_>, to: &ViewMut<'_>| {
            let line = Line::<T>::new(context, kind, self.length, self.inverse, self.scale)?;
            Pass { line: &line, axis, window: factors.as_deref() }.run(context, Some(from), to)
        };
        if kind != Kind::HalfToReal || others.is_empty() || input.length() == 0 {
            along_last(input, output)?;
            let rest = if kind == Kind::HalfToReal { &[] } else { others };
            return self.along_each::<T>(context, rest, None, output);
        }
        let mut used = input.layout().clone();
        used.shape[axis] = used.shape[axis].min(self.length / 2 + 1);
        let input = input.with_layout(used)?;
        context.with_temporary(T::COMPLEX, input.shape(), |halves| {
            self.along_each::<T>(context, others, Some(&input), halves)?;
            along_last(halves, output)
        })
    }

    /// Complex transforms, which are in place but for one that reads `input`.
    fn along_each<T: Float>(
        &self,
        context: Context<'_>,
        axes: &[usize],
        mut input: Option<&View<'_>>,
        output: &ViewMut<'_>,
    ) -> Result<()> {
        axes.iter().rev().try_for_each(|&axis| {
            let length = output.shape()[axis];
            let line = Line::<T>::new(context, Kind::Complex, length, self.inverse, 1.0)?;
            Pass { line: &line, axis, window: None }.run(context, input.take(), output)
        })
    }
}
