//! Convolution of images so small that each alone would leave vectors partly empty. The patches of
//! several images are gathered side by side, one element at a time.

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_gemm::{Grid, Matrix, Paneling, Target, blocks, carve, in_lines, run_with_scratch};

use super::{Operands, TERMS};
use crate::Geometry;
use crate::sizes::{even_step, table};
use crate::vector::Float;

/// The most pixels in a block, which is a multiple of any product's width.
const PIXELS: usize = 96;
/// What it takes to gather or scatter one element, in vector multiply-adds.
const MOVE: f64 = 3.0;
const PADDING: usize = usize::MAX;

/// Whether it should beat one product for each image.
pub fn suits<T: Float>(of: &Geometry) -> bool {
    let (pixels, lanes) = (of.axes[0].out * of.axes[1].out, Paneling::<T>::new(true).lanes());
    let [filters, terms] = [of.filters, of.channels * of.taps()].map(|size| size as f64);
    // A last tile that is one vector wide takes longer than its share.
    let products = |pixels: usize| filters * terms * (pixels.div_ceil(lanes) as f64 + 0.3);
    let joined =
        products(of.images * pixels) + MOVE * (of.images * pixels) as f64 * (terms + filters);
    pixels < PIXELS && joined < 0.95 * of.images as f64 * products(pixels)
}

pub fn run<T: Float>(context: Context<'_>, operands: &Operands<'_, T>) -> Result<()> {
    let Operands { of, input, weight, bias, out } = *operands;
    let Geometry { images, groups, channels, filters, axes: [down, across] } = *of;
    let (paneling, taps, pixels) = (Paneling::<T>::new(context.helpers), of.taps(), out.columns());
    let (width, step, area) =
        (paneling.width(), even_step(channels, TERMS / taps, 1), down.size * across.size);
    // Where each tap of each pixel lies in a plane.
    let places = table(context, taps * pixels, |index| {
        let (tap, pixel) = (index / pixels, index % pixels);
        let row = down.input_or_padding(tap / across.taps, pixel / across.out);
        let column = across.input_or_padding(tap % across.taps, pixel % across.out);
        row.zip(column).map_or(PADDING, |(row, column)| row * across.size + column)
    })?;
    let weight = Matrix::dense(weight, groups * filters, channels * taps);
    let grid = Grid {
        count: groups,
        sizes: [filters, images * pixels],
        units: [paneling.height(), width],
    };
    let gather = MOVE * paneling.lanes() as f64;
    let partition = grid
        .partition(|filters, pixels| weight.columns() as f64 * (filters + gather) * (pixels + 8.0));
    let room = in_lines([step * taps * PIXELS, partition.task(0).1[0].len() * PIXELS]);
    run_with_scratch(context, partition.tasks(), room.iter().sum(), &|scratch, task| {
        let ([panels, sums], (own_groups, [own, columns])) =
            (carve(scratch, room), partition.task(task));
        let parts = blocks(columns.len(), even_step(columns.len(), PIXELS, width));
        for (group, part) in
            own_groups.flat_map(|group| parts.clone().map(move |part| (group, part)))
        {
            let (block, own) = (
                columns.start + part.start..columns.start + part.end,
                group * filters + own.start..group * filters + own.end,
            );
            let sums = Target::dense(sums, own.len(), block.len());
            let mut addend = bias.map(|bias| {
                Matrix::dense(&bias[own.clone()], own.len(), 1).broadcast(own.len(), block.len())
            });
            for some in blocks(channels, step) {
                let first = (group * channels + some.start) * area;
                let (mut image, mut pixel) = (block.start / pixels, block.start % pixels);
                let length = some.len() * taps * width;
                for (part, panel) in blocks(block.len(), width).zip(panels.chunks_exact_mut(length))
                {
                    if part.len() < width || down.padding + across.padding > 0 {
                        panel.fill(T::ZERO);
                    }
                    for lane in 0..part.len() {
                        for (tap, &place) in places[pixel..].iter().step_by(pixels).enumerate() {
                            if place != PADDING {
                                let from =
                                    &input[first + image * groups * channels * area + place..];
                                copy_stepped(
                                    (from, area),
                                    (&mut panel[tap * width + lane..], taps * width),
                                    some.len(),
                                );
                            }
                        }
                        (image, pixel) =
                            if pixel + 1 == pixels { (image + 1, 0) } else { (image, pixel + 1) };
                    }
                }
                paneling.multiply(
                    weight.block(own.clone(), some.start * taps..some.end * taps),
                    panels,
                    addend,
                    sums,
                );
                addend = Some(*sums);
            }
            for image in block.start / pixels..block.end.div_ceil(pixels) {
                let (first, top) = (image * pixels, image * groups * filters);
                let [start, end] = [block.start.max(first), block.end.min(first + pixels)];
                let to = out.block(top + own.start..top + own.end, start - first..end - first);
                to.assign(*sums.block(0..own.len(), start - block.start..end - block.start));
                to.finish();
            }
        }
    })
}

/// Copies `count` elements, which is not 0, between slices in which they are a step apart.
#[inline(always)]
fn copy_stepped<T: Copy>(
    (from, from_step): (&[T], usize),
    (to, to_step): (&mut [T], usize),
    count: usize,
) {
    assert!((count - 1) * from_step < from.len() && (count - 1) * to_step < to.len());
    for index in 0..count {
        // SAFETY: the assertion covers the last of them.
        unsafe { *to.get_unchecked_mut(index * to_step) = *from.get_unchecked(index * from_step) };
    }
}
