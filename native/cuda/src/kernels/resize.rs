//! Resizing and its gradient. Those that blend many pixels go along one axis at a time.

use tandem_base::{DType, Result};
use tandem_ops::image::ResizeMode::{self, *};
use tandem_ops::image::is_down_first;

use super::job::{Arguments, Job};
use super::map;
use super::planes::{Frame, computed, word};
use super::tensor::{Tensor, stored};

pub fn resize(job: &Job<'_>, mode: ResizeMode, x: &Tensor, out: &Tensor) -> Result<()> {
    if out.length() == 0 || x.sides() == out.sides() {
        return map::copy(job, x, out);
    }
    let (x, out, dtype) = match mode {
        Nearest => (&x.bits(), &out.bits(), x.bits().dtype),
        Bilinear | BilinearAlignCorners => (x, out, computed(x.dtype)),
        BilinearAntialiased | BicubicAntialiased => return resample(job, mode, false, x, out),
    };
    let frame = Frame::new(job, x, out, 1)?;
    let add =
        |arguments, side: usize| scale(arguments, mode, [x, out].map(|x| x.sides()[side]), dtype);
    let own = format!("constexpr bool BLENDS = {};", mode != Nearest);
    let kernel = (template!("resize", "planes", "sampling"), &*own);
    // A position is rounded as a float before it is bounded.
    let farthest = 2 * x.sides()[0].max(x.sides()[1]);
    frame.launch(job, kernel, dtype, farthest, (0..2).fold(frame.arguments(), add))
}

pub fn unresize(job: &Job<'_>, mode: ResizeMode, gradient: &Tensor, out: &Tensor) -> Result<()> {
    if out.length() == 0 || gradient.sides() == out.sides() {
        return map::copy(job, gradient, out);
    }
    resample(job, mode, true, gradient, out)
}

/// Adds the templates' `Scale`.
fn scale(
    arguments: Arguments,
    mode: ResizeMode,
    [from, to]: [usize; 2],
    dtype: DType,
) -> Arguments {
    let inset = usize::from(mode == BilinearAlignCorners);
    let (over, under) = (from - inset, (to - inset).max(1));
    let factor = match dtype {
        DType::F64 if mode != Nearest => (over as f64 / under as f64).to_bits() as usize,
        _ => (over as f32 / under as f32).to_bits() as usize,
    };
    arguments.words([from, to, factor, word(if inset == 1 { 0.0 } else { 0.5 }, dtype)])
}

/// The tables of `taps.cu` for one axis.
struct Taps {
    spans: Tensor,
    weights: Tensor,
}

fn resample(
    job: &Job<'_>,
    mode: ResizeMode,
    backward: bool,
    x: &Tensor,
    out: &Tensor,
) -> Result<()> {
    let [from, to] = if backward { [out, x] } else { [x, out] }.map(Tensor::sides);
    // Bytes are summed in fixed point, and rounded after each pass.
    let [dtype, between] =
        if x.dtype == DType::U8 { [DType::I32, DType::U8] } else { [computed(x.dtype); 2] };
    let taps = list_taps(job, mode, backward, [from, to], dtype)?;
    let pass = |side: usize, x: &Tensor, out: &Tensor| {
        let (frame, Taps { spans, weights }) = (Frame::new(job, x, out, 1)?, &taps[side]);
        let own = format!("constexpr bool DOWN = {}, BACKWARD = {backward};", side == 0);
        let arguments = frame.arguments().operands([spans, weights]).words([to[side]]);
        let farthest = spans.length().max(weights.length());
        frame.launch(
            job,
            (template!("resample", "planes", "weights"), &own),
            dtype,
            farthest,
            arguments,
        )
    };
    if let Some(kept) = (0..2).find(|&side| from[side] == to[side]) {
        return pass(1 - kept, x, out);
    }
    let first = usize::from(!is_down_first(x.dtype, &x.sides(), &out.sides()));
    let mut shape = x.layout.shape.clone();
    shape[x.layout.rank() - 2 + first] = out.sides()[first];
    let halfway = job.temporary(between, &shape)?;
    pass(first, x, &halfway)?;
    pass(1 - first, &halfway, out)
}

fn list_taps(
    job: &Job<'_>,
    mode: ResizeMode,
    backward: bool,
    [from, to]: [[usize; 2]; 2],
    dtype: DType,
) -> Result<Vec<Taps>> {
    let (name, radius) = match mode {
        Nearest => ("Nearest", 0.0),
        Bilinear | BilinearAlignCorners => ("Linear", 0.0),
        BilinearAntialiased => ("Triangle", 1.0),
        BicubicAntialiased => ("Cubic", 2.0),
    };
    let (mut arguments, mut taps, mut longest) = (Arguments::default(), Vec::new(), 0);
    for (from, to) in from.into_iter().zip(to) {
        let reach = radius * (from as f64 / to as f64).max(1.0);
        let (widest, reached) =
            (((2.0 * reach) as usize + 2).min(from), if backward { from } else { 0 });
        let spans = job.temporary(DType::I64, &[to + reached, 2])?;
        let weights = job.temporary(dtype, &[widest, to])?;
        arguments =
            scale(arguments, mode, [from, to], dtype).operands([&spans, &weights]).words([reached]);
        longest = longest.max(to).max(reached);
        taps.push(Taps { spans, weights });
    }
    job.launch(
        template!("taps", "sampling", "weights"),
        format_args!("typedef i64 I; typedef {} T;\n#define MODE {name}", stored(dtype)),
        2 * longest,
        arguments.words([longest]),
    )?;
    Ok(taps)
}
