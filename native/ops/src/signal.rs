//! Fourier transforms and filters.

use tandem_base::{DType, Result, Shape, ensure, error, shape};

use crate::{Kernel, Op, Operand, Output, Outputs, Plan, Request, Writes};

/// The longest Fourier transform.
const LONGEST: i64 = 1 << 32;
/// Positions in an upsampled signal stay within this, so that sums of a few cannot overflow.
const FARTHEST: i128 = 1 << 60;

#[derive(Clone, Copy)]
pub enum Signal {
    /// Integers: whether the exponent is positive, a [`Scaling`], the length of the signal along the
    /// last of the axes, and the axes. `rfft` may have a window for that axis as a second input.
    Fourier(Spectrum),
    /// A signal and taps, along their last axes. Integers: up, down, start and the result's length.
    Upfirdn,
    /// A signal, numerators and denominators with a row for each section, and perhaps the first
    /// states. Integers: the axis. It gives the filtered signal and the last states.
    Cascade,
}

/// Which side of a transform is only the first half of a real signal's spectrum.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spectrum {
    Whole,
    HalfOut,
    HalfIn,
}

argument_enum! {
    /// What a transform of n elements is divided by.
    pub enum Scaling as "scaling" {
        One = 0,
        Root = 1,
        Length = 2,
    }
}

#[derive(Clone)]
pub enum Args {
    Fourier(Fourier),
    Upfirdn(Rates),
    Cascade { axis: usize },
}

#[derive(Clone)]
pub struct Fourier {
    pub spectrum: Spectrum,
    pub inverse: bool,
    pub scale: f64,
    pub length: usize,
    pub axes: Shape,
}

/// Result `m` is the sum of `taps[k] × u[start + m × down − k]`, where `u` is the signal with
/// `up − 1` zeros after each sample, and zeros on both sides.
#[derive(Clone, Copy)]
pub struct Rates {
    pub up: usize,
    pub down: usize,
    pub start: isize,
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |(name, inputs, member)| Op {
        name,
        inputs,
        writes: Writes::Dense,
        kernel: Kernel::Signal(member),
    };
    [
        ("fft", 1..=1, Signal::Fourier(Spectrum::Whole)),
        ("rfft", 1..=2, Signal::Fourier(Spectrum::HalfOut)),
        ("irfft", 1..=1, Signal::Fourier(Spectrum::HalfIn)),
        ("upfirdn", 2..=2, Signal::Upfirdn),
        ("iirFilter", 3..=4, Signal::Cascade),
    ]
    .map(op)
    .into()
}

impl Signal {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        for input in request.inputs {
            ensure!(input.rank() > 0, Shape, "{input} has no axis");
            let needs_real = matches!(self, Self::Fourier(Spectrum::HalfOut));
            ensure!(!(needs_real && input.dtype.is_complex()), DType, "{input} is not real");
        }
        let (outputs, args) = match self {
            Self::Fourier(spectrum) => fourier(spectrum, request)?,
            Self::Upfirdn => upfirdn(request)?,
            Self::Cascade => cascade(request)?,
        };
        outputs.iter().try_for_each(|output| shape::length(&output.shape).map(drop))?;
        Ok(Plan { outputs, args: crate::Args::Signal(args) })
    }
}

fn common(inputs: &[Operand]) -> DType {
    DType::common(inputs.iter().map(|input| input.dtype))
}

fn fourier(spectrum: Spectrum, request: &Request<'_>) -> Result<(Outputs, Args)> {
    let (input, scaling) = (&request.inputs[0], Scaling::of(request, 1)?);
    let length = request.int(2, "length")?;
    ensure!(length > 0, Argument, "the length {length} is below 1");
    ensure!(length <= LONGEST, Argument, "the length {length} is over the limit of 2^32");
    request.int(3, "axis")?;
    shape::axes(&request.ints[3..], input.rank())?;
    let in_order = request.ints[3..].iter().map(|&axis| shape::axis(axis, input.rank()));
    let axes = in_order.collect::<Result<Shape>>()?;
    let (length, mut shape) = (length as usize, Shape::from_slice(input.shape()));
    let last = axes[axes.len() - 1];
    if let Some(window) = request.inputs.get(1) {
        let size = shape[last];
        ensure!(window.shape() == [size], Shape, "the window {window} needs shape [{size}]");
    }
    shape[last] = length;
    for &axis in &axes {
        let size = shape[axis];
        ensure!(size > 0, Shape, "axis {axis} is empty");
        ensure!(size as i64 <= LONGEST, Shape, "axis {axis} is longer than the limit of 2^32");
    }
    let count: f64 = axes.iter().map(|&axis| shape[axis] as f64).product();
    let scale = match scaling {
        Scaling::One => 1.0,
        Scaling::Root => 1.0 / count.sqrt(),
        Scaling::Length => 1.0 / count,
    };
    if spectrum == Spectrum::HalfOut {
        shape[last] = length / 2 + 1;
    }
    let given = common(request.inputs);
    let complex = if given.part().is_float() { given.complex() } else { DType::C128 };
    let dtype = if spectrum == Spectrum::HalfIn { complex.part() } else { complex };
    let args = Fourier { spectrum, inverse: request.flag(0), scale, length, axes };
    Ok((Output::new(dtype, &shape).alone(), Args::Fourier(args)))
}

fn upfirdn(request: &Request<'_>) -> Result<(Outputs, Args)> {
    let count = request.int(3, "length")?;
    let [up, down, start] = [0, 1, 2].map(|index| request.ints[index]);
    ensure!(up > 0 && down > 0, Argument, "up {up} or down {down} is below 1");
    ensure!(count >= 0, Argument, "the length {count} is negative");
    let [(&length, signals), (&taps, filters)] =
        [0, 1].map(|index| request.inputs[index].shape().split_last().expect("it has an axis"));
    let reaches = [
        i128::from(start).abs() + taps as i128,
        (i128::from(count) + 1) * i128::from(down),
        (length as i128 + 1) * i128::from(up),
    ];
    ensure!(
        reaches.iter().all(|&reach| reach <= FARTHEST),
        Argument,
        "up {up}, down {down} and start {start} reach past position 2^60"
    );
    let mut shape = shape::broadcast(signals, filters)?;
    shape.push(count as usize);
    let rates = Rates { up: up as usize, down: down as usize, start: start as isize };
    Ok((Output::new(common(request.inputs), &shape).alone(), Args::Upfirdn(rates)))
}

fn cascade(request: &Request<'_>) -> Result<(Outputs, Args)> {
    let [signal, b, a] = [0, 1, 2].map(|index| &request.inputs[index]);
    let axis = shape::axis(request.int(0, "axis")?, signal.rank())?;
    let (sections, order) = match (b.shape(), a.shape()) {
        (&[sections, b], &[same, a]) if same == sections && sections.min(b).min(a) > 0 => {
            (sections, b.max(a) - 1)
        }
        _ => return Err(error!(Shape, "{b} and {a} need a row of coefficients for each section")),
    };
    shape::length(&[sections, order + 1, 16])?;
    ensure!(signal.rank() < shape::MAX_RANK, Shape, "{signal} leaves no axis for the sections");
    let mut states: Shape = [sections].into_iter().chain(signal.shape().iter().copied()).collect();
    states[1 + axis] = order;
    if let Some(given) = request.inputs.get(3) {
        ensure!(
            given.rank() == states.len()
                && given.shape()[1 + axis] == order
                && given.layout.broadcast_to(&states).is_ok(),
            Shape,
            "the state {given} does not broadcast to shape {states:?}"
        );
    }
    let dtype = Some(common(request.inputs)).filter(|dtype| dtype.is_float()).unwrap_or(DType::F64);
    let outputs = [signal.shape(), &states].map(|shape| Output::new(dtype, shape));
    Ok((Outputs::from(outputs), Args::Cascade { axis }))
}
