//! A convolution as one product that gathers its own patches, from a copy of the images with their
//! channels last.

use tandem_base::{DType, Result};

use super::attention::tile_bytes;
use super::convolution::{Convolution, sizes};
use super::convolution_unfolded::is_pointwise;
use super::job::{Arguments, Grid, Job};
use super::stacks::{is_half, lanes_of, step};
use super::tensor::{Tensor, stored};
use crate::gemm::allows_tf32;
use crate::launch::BLOCK;

/// The pixels of a block and the tiles that are on their way, as in the templates.
const PIXELS: usize = 128;
const STAGES: usize = 3;
/// With more, unfolding costs little beside a product in float32, and that of cuBLASLt is faster.
const MOST_SINGLE_FILTERS: usize = 128;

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
        && lengths.iter().all(|&length| length < 1 << 31)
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

pub fn result(job: &Job<'_>, call: &Convolution, bias: Option<&Tensor>) -> Result<()> {
    let (out, dtype, [down, across]) = (&call.results, call.dtype(), call.sides);
    let ([count, groups, filters, rows, columns], [.., channels, tall, wide]) =
        (sizes(out), sizes(&call.weights));
    let [height, width] = call.spans();
    let images = pack(job, &call.images, [down.start, across.start], [height, width])?;
    let weights = pack(job, &call.weights, [0, 0], [tall, wide])?;
    let (vectors, pixels) = (channels.div_ceil(lanes_of(dtype)), count * rows * columns);
    let (template, own, resident, shared_bytes) = if dtype == DType::F32 {
        let template = template!("convolution_single", "matrix", "convolution_patches");
        (template, 64, 3, STAGES * (64 + PIXELS) * 20 * 4)
    } else {
        let template = template!("convolution_half", "matrix", "tiles", "convolution_patches");
        let (own, resident) = if matches!(filters % 128, 1..=64) { (64, 3) } else { (128, 2) };
        (template, own, resident, tile_bytes(STAGES * (own + PIXELS), 64))
    };
    let (runs, line) = (filters.div_ceil(own), width * vectors);
    job.launch_grid(
        template,
        format_args!("#define RESIDENT {resident}\ntypedef {} T;", stored(dtype)),
        Grid { blocks: runs * groups * pixels.div_ceil(PIXELS), threads: 2 * own, shared_bytes },
        (Arguments::default().operands([&images, &weights, out, bias.unwrap_or(out)]))
            .words([bias.is_some().into(), bias.map_or(0, |bias| step(bias, 0))])
            .words([filters, pixels, tall * wide * vectors])
            .divisor(runs)
            .divisor(groups)
            .divisor(rows * columns)
            .divisor(columns)
            .words([groups * height * line, height * line])
            .words([down.stride.wrapping_mul(line), across.stride * vectors])
            .divisor(vectors)
            .divisor(wide)
            .words([down.gap.wrapping_mul(line), across.gap * vectors]),
    )
}
