//! Convolutions whose groups have few filters, such as depthwise ones, as direct sums.

use tandem_base::{Layout, Order, Result};

use super::convolution::{Convolution, sizes};
use super::job::{Arguments, Job};
use super::stacks::{permuted, step, summed};
use super::tensor::{Tensor, stored};
use super::{map, product};
use crate::launch::BLOCK;

/// Below this many results, a kernel for this very window is not worth compiling.
const TAILORED_LENGTH: usize = 1 << 15;
/// The windows of a strip.
const STRIP: usize = 8;
/// A thread keeps the taps in registers, and its code has a load for each line and tap across.
const MOST_TAPS: usize = 49;
const MOST_LINES: usize = 24;

/// The definitions of `convolution_strips.cu`, the windows of a strip, and the taps of a visit.
fn tailor(call: &Convolution) -> (String, usize, usize) {
    let ([.., tall, wide], [down, across]) = (sizes(&call.weights), call.sides);
    let position = call.position(call.weights.length().saturating_mul(1 << 10));
    let lines = (STRIP - 1) * down.stride + (tall - 1) * down.gap + 1;
    let is_tailored = call.results.length() >= TAILORED_LENGTH
        && tall * wide <= MOST_TAPS
        && lines <= MOST_LINES
        && across.spread.max(down.spread) <= STRIP;
    let strip = if sizes(&call.results)[3] >= STRIP / 2 { STRIP } else { 1 };
    let (position, [r, tall, wide, stride, gap, spread_down, spread_across]) = match is_tailored {
        true => (position, [strip, tall, wide, down.stride, down.gap, down.spread, across.spread]),
        false => ("i64", [1, 1, 1, 1, 1, 0, 0]),
    };
    let (each, sum) = (stored(call.dtype()), stored(summed(call.dtype())));
    let definitions = format!(
        "typedef {each} T; typedef {sum} W; typedef {position} I; constexpr int R = {r}, \
         TALL = {tall}, WIDE = {wide}, STRIDE = {stride}, GAP = {gap}, \
         SPREAD_DOWN = {spread_down}, SPREAD_ACROSS = {spread_across};"
    );
    (definitions, r, tall * wide)
}

fn with_stack(arguments: Arguments, stack: &Tensor) -> Arguments {
    arguments.operands([stack]).words([0, 1, 2, 3, 4].map(|axis| step(stack, axis)))
}

pub fn result(job: &Job<'_>, call: &Convolution, bias: Option<&Tensor>) -> Result<()> {
    let ((definitions, strip, _), out) = (tailor(call), &call.results);
    let [images, groups, filters, rows, columns] = sizes(out);
    let (strips, channels) = (rows.div_ceil(strip), sizes(&call.weights)[2]);
    let length = images * groups * filters * strips * columns;
    job.launch(
        template!("convolution_direct", "convolution_images", "convolution_strips"),
        format_args!("{definitions} constexpr bool ONE_CHANNEL = {};", strip > 1 && channels == 1),
        length,
        (with_stack(call.arguments(), &permuted(&call.weights, &[1, 0, 2, 3, 4])))
            .operands([out, bias.unwrap_or(out)])
            .words([bias.is_some().into(), bias.map_or(0, |bias| step(bias, 0))])
            .words([length, channels, rows])
            .divisor(columns)
            .divisor(strips)
            .divisor(filters)
            .divisor(groups),
    )
}

pub fn weights(job: &Job<'_>, call: &Convolution) -> Result<()> {
    let ((definitions, strip, together), out) = (tailor(call), &call.weights);
    let ([images, groups, filters, rows, columns], [.., channels, tall, wide]) =
        (sizes(&call.results), sizes(out));
    let (strips, blocks) = (rows.div_ceil(strip), out.length() / together);
    let length = images * strips * columns;
    // More splits also keep a thread's sum short, and so its error small.
    let wanted = (job.device.width() / BLOCK / blocks).max(length * strip / (BLOCK << 9));
    let chunk = length.div_ceil(wanted.clamp(1, 1 << 10)).next_multiple_of(BLOCK);
    let splits = length.div_ceil(chunk);
    let sums = job.temporary(summed(out.dtype), &[splits, out.length()])?;
    job.launch(
        template!("convolution_direct_weight", "convolution_images", "convolution_strips"),
        format_args!("{definitions}"),
        splits * blocks * BLOCK,
        (with_stack(call.arguments(), &call.results).operands([&sums]))
            .words([length, chunk, rows, splits * blocks])
            .divisor(columns)
            .divisor(strips)
            .divisor(tall * wide / together)
            .divisor(channels)
            .divisor(filters)
            .divisor(groups),
    )?;
    let total = if splits > 1 { product::sum_of_rows(job, &sums)? } else { sums };
    map::copy(job, &total.with(Layout::dense(&out.layout.shape, Order::C)), out)
}
