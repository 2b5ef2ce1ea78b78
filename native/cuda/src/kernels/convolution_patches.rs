//! A convolution, or the gradient of its weights, as one product that gathers its own patches,
//! from a copy of the images with their channels last.

use tandem_base::{DType, Layout, Order, Result};

use super::attention::tile_bytes;
use super::convolution::{Convolution, sizes};
use super::convolution_unfolded::is_pointwise;
use super::job::{Arguments, Grid, Job};
use super::stacks::{clear, has_runs, is_half, lanes_of, merged, permuted, sliced, step};
use super::tensor::{Tensor, stored};
use super::{map, product};
use crate::gemm::allows_tf32;
use crate::launch::BLOCK;

/// The pixels of a block and the tiles that are on their way, as in the templates.
const PIXELS: usize = 128;
const STAGES: usize = 3;
/// With more, unfolding costs little beside a product in float32, and that of cuBLASLt is faster.
const MOST_SINGLE_FILTERS: usize = 128;
/// The windows of a tile, and the vectors of terms of a block, for the gradient of the weights.
const WINDOWS: usize = 64;
const TERMS: usize = 16;

pub fn suits(job: &Job<'_>, call: &Convolution) -> bool {
    let (dtype, [_, filters, channels, ..]) = (call.dtype(), sizes(&call.weights));
    let has_kernel = match dtype {
        DType::F32 => filters <= MOST_SINGLE_FILTERS && !allows_tf32(),
        _ => is_half(dtype) && job.device.capability >= 80,
    };
    let ([images, groups, _, height, width], [down, across]) = (sizes(&call.images), call.spans());
    let area = down.saturating_mul(across);
    // The kernels count in 32 bits, and the padding is written out.
    let padded = channels.next_multiple_of(lanes_of(dtype));
    let lengths = [
        area.saturating_mul(images * groups * padded),
        call.weights.length() / channels * padded,
        call.results.length(),
    ];
    has_kernel
        && !is_pointwise(call)
        && call.sides.iter().all(|side| side.spread == 1)
        && area <= 16 * height * width
        && lengths.iter().all(|&length| length < 1 << 30)
}

/// `[a, b, channels, height, width]` as `[a, b, down, across, vectors]`. `starts` are the places of
/// the copy's first pixel.
fn pack(
    job: &Job<'_>,
    x: &Tensor,
    starts: [isize; 2],
    [down, across]: [usize; 2],
) -> Result<Tensor> {
    let ([a, b, channels, height, width], lanes) = (sizes(x), lanes_of(x.dtype));
    let vectors = channels.div_ceil(lanes);
    let out = job.temporary(x.dtype, &[a, b, down, across, vectors * lanes])?;
    let (mut images, runs) = ([x.layout.select(0..2)], vectors.div_ceil(2));
    tandem_copy::coalesce(&mut images);
    let [top, left] = starts.map(|start| (-start).cast_unsigned());
    let blocks = (a * b * runs * down * across).div_ceil(BLOCK);
    job.launch_grid(
        template!("convolution_pack"),
        format_args!("typedef {} T;", stored(x.bits().dtype)),
        Grid { blocks, threads: BLOCK, shared_bytes: 0 },
        (Arguments::new(&[&images]).operands([x, &out]))
            .words([has_runs(&permuted(x, &[0, 1, 3, 4, 2]), lanes).into()])
            .words([
                channels,
                step(x, 2),
                vectors,
                top,
                height,
                step(x, 3),
                left,
                width,
                step(x, 4),
            ])
            .divisor(across)
            .divisor(down * across)
            .divisor(runs),
    )?;
    Ok(out)
}

/// Packs the images, and starts arguments with them as `Packed`. It also gives the terms of a window.
fn packed(job: &Job<'_>, call: &Convolution) -> Result<(Tensor, Arguments, usize)> {
    let ([_, groups, _, rows, columns], [.., channels, tall, wide]) =
        (sizes(&call.results), sizes(&call.weights));
    let ([down, across], [height, width]) = (call.sides, call.spans());
    let images = pack(job, &call.images, [down.start, across.start], [height, width])?;
    let vectors = channels.div_ceil(lanes_of(call.dtype()));
    let line = width * vectors;
    let arguments = (Arguments::default().operands([&images]))
        .divisor(rows * columns)
        .divisor(columns)
        .divisor(vectors)
        .divisor(wide)
        .words([groups * height * line, height * line])
        .words([
            down.stride * line,
            across.stride * vectors,
            down.gap * line,
            across.gap * vectors,
        ]);
    Ok((images, arguments, tall * wide * vectors))
}

/// The filters of a block on tensor cores, and the blocks that fit on a multiprocessor.
fn half_block(filters: usize) -> (usize, usize) {
    if matches!(filters % 128, 1..=64) { (64, 3) } else { (128, 2) }
}

pub fn result(job: &Job<'_>, call: &Convolution, bias: Option<&Tensor>) -> Result<()> {
    let (out, dtype, [.., tall, wide]) = (&call.results, call.dtype(), sizes(&call.weights));
    let [count, groups, filters, rows, columns] = sizes(out);
    let (_images, arguments, terms) = packed(job, call)?;
    let weights = pack(job, &call.weights, [0, 0], [tall, wide])?;
    let (template, own, resident, shared_bytes) = if dtype == DType::F32 {
        let template =
            template!("convolution_single", "matrix", "convolution_packed", "convolution_patches");
        // Older GPUs need more registers than three blocks would leave.
        let resident = if job.device.capability >= 90 { 3 } else { 2 };
        (template, 64, resident, STAGES * (64 + PIXELS) * 20 * 4)
    } else {
        let template = template!(
            "convolution_half",
            "matrix",
            "warpgroup",
            "tiles",
            "convolution_packed",
            "convolution_patches"
        );
        let (own, resident) = half_block(filters);
        (template, own, resident, tile_bytes(STAGES * (own + PIXELS), 64))
    };
    let (runs, pixels) = (filters.div_ceil(own), count * rows * columns);
    job.launch_grid(
        template,
        format_args!("#define RESIDENT {resident}\ntypedef {} T;", stored(dtype)),
        Grid { blocks: runs * groups * pixels.div_ceil(PIXELS), threads: 2 * own, shared_bytes },
        (arguments.operands([&weights, out, bias.unwrap_or(out)]))
            .words([bias.is_some().into(), bias.map_or(0, |bias| step(bias, 0))])
            .words([filters, pixels, terms])
            .divisor(runs)
            .divisor(groups),
    )
}

/// The results as `[spans, groups, filters, span]` in whole vectors: as they lie, or else a copy.
fn spans_of(job: &Job<'_>, call: &Convolution) -> Result<Tensor> {
    let lanes = lanes_of(call.dtype());
    if let Some(view) = merged(&call.results, 3..5).filter(|view| has_runs(view, lanes)) {
        return Ok(view);
    }
    let copy = call.results_by_windows(job)?;
    let windows = copy.sides()[1];
    clear(job, &sliced(&copy, 2, &(windows..windows.next_multiple_of(lanes))))?;
    Ok(copy.expanded(0))
}

/// Writes the gradient of 16-bit weights, from that of the results.
pub fn weights(job: &Job<'_>, call: &Convolution) -> Result<()> {
    let (out, [count, groups, filters, rows, columns]) = (&call.weights, sizes(&call.results));
    let ((_images, arguments, terms), gradients) = (packed(job, call)?, spans_of(job, call)?);
    let ((own, resident), windows) = (half_block(filters), count * rows * columns);
    let (runs, across) = (filters.div_ceil(own), terms.div_ceil(TERMS));
    let blocks = runs * across * groups;
    let wanted = (job.device.processors * resident / blocks).min(windows / (4 * WINDOWS));
    let chunk = windows.div_ceil(wanted.max(1)).next_multiple_of(WINDOWS);
    let (splits, lanes) = (windows.div_ceil(chunk), lanes_of(out.dtype));
    let sums = job.temporary(DType::F32, &[splits, groups * filters * terms * lanes])?;
    let shared_bytes = tile_bytes(STAGES * (own + 2 * WINDOWS), 64);
    job.launch_grid(
        template!("convolution_half_weight", "matrix", "warpgroup", "tiles", "convolution_packed"),
        format_args!("#define RESIDENT {resident}\ntypedef {} T;", stored(out.dtype)),
        Grid { blocks: blocks * splits, threads: 2 * own, shared_bytes },
        (arguments.operands([&gradients, &sums]))
            .words([0, 1, 2].map(|axis| step(&gradients, axis)))
            .words([filters, windows, terms, chunk])
            .divisor(gradients.sides()[1])
            .divisor(runs)
            .divisor(across)
            .divisor(groups),
    )?;
    let total = if splits > 1 { product::sum_of_rows(job, &sums)? } else { sums };
    let [.., channels, tall, wide] = sizes(out);
    let shape = [groups, filters, tall, wide, channels.next_multiple_of(lanes)];
    let total = sliced(&total.with(Layout::dense(&shape, Order::C)), 4, &(0..channels));
    map::copy(job, &permuted(&total, &[0, 1, 4, 2, 3]), out)
}
