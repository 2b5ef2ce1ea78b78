//! Convolution as a product of the weights with a staged copy of the input, whose rows the tiles
//! find through a table. The patches are written out only where many filters would each have to draw
//! them from the L2 cache, which is quicker from panels.

use tandem_base::Result;
use tandem_base::view::Context;
use tandem_gemm::{Grid, Matrix, Paneling, Starts, blocks, carve, in_lines, run_with_scratch};

use super::staging::{Spread, Stage, Staging};
use super::{Operands, TERMS};
use crate::Geometry;
use crate::sizes::{even_step, table};
use crate::vector::Float;

/// From this width on, a block is part of one row.
const LONG_ROW: usize = 192;
/// A staged copy of up to this many bytes stays in the L1 cache.
const L1_BYTES: usize = 24 << 10;
/// From this many filters on, panels pay for their packing.
const MANY_FILTERS: usize = 20;
/// The least and the most pixels in a block.
const PIXELS: [usize; 2] = [96, 1536];

pub fn run<T: Float>(context: Context<'_>, operands: &Operands<'_, T>) -> Result<()> {
    let Operands { of, input, weight, bias, out } = *operands;
    let Geometry { images, groups, channels, filters, axes: [down, across] } = *of;
    let (paneling, taps, pixels) = (Paneling::<T>::new(context.helpers), of.taps(), out.columns());
    let (width, step) = (paneling.width(), even_step(channels, TERMS / taps, 1));
    let is_by_rows = across.out >= LONG_ROW || down.out == 1;
    // Only blocks of whole rows leave the same edge however the threads cut them.
    let paneling = paneling.with_edge(!is_by_rows);
    // How many times a block holds the inputs of one output.
    let copies = match is_by_rows {
        true => down.taps * across.taps.min(across.stride),
        false => down.taps.min(down.stride) * across.taps,
    };
    let most = (paneling.block_length() / (step * copies)).clamp(PIXELS[0], PIXELS[1]);
    let length = even_step(if is_by_rows { across.out } else { pixels }, most, width);
    let staging = &if is_by_rows {
        Staging::new([Spread::by_taps(down, 1), Spread::new(across, length.min(across.out))], 16)
    } else {
        // With rows as long as the output's, a vector may run on from one row into the next.
        let rows = (length.div_ceil(across.out) + 1).min(down.out);
        Staging::new([Spread::new(down, rows), Spread::by_taps(across, across.out)], 1)
    };
    let terms = table(context, step * taps, |term| {
        term / taps * staging.plane
            + staging.offset([term % taps / across.taps, term % across.taps])
    })?;
    let starts = Starts::at(&terms);
    let staged = step.saturating_mul(staging.plane);
    let packs = filters >= MANY_FILTERS && staged > L1_BYTES / size_of::<T>();
    let packed =
        (paneling.block_length() / terms.len()).next_multiple_of(width).clamp(width, length);
    let room = in_lines([staging.masks(), staged, if packs { terms.len() * packed } else { 0 }]);

    let (weight, lanes) =
        (Matrix::dense(weight, groups * filters, channels * taps), paneling.lanes() as f64);
    let grid = Grid {
        count: images * groups,
        sizes: [filters, pixels],
        units: [paneling.height(), width],
    };
    let partition = grid.partition(|filters, pixels| {
        let staged = lanes * copies as f64 * (pixels + across.out.min(LONG_ROW) as f64);
        channels as f64 * (taps as f64 * filters * (pixels + lanes) + staged)
            + lanes * filters * pixels
    });
    run_with_scratch(context, partition.tasks(), room.iter().sum(), &|scratch, task| {
        let ([masks, staged, panels], (indices, [own, mut left])) =
            (carve(scratch, room), partition.task(task));
        let from = |first: usize| first + own.start..first + own.end;
        let (first, end) = (left.start, left.end);
        for index in indices {
            left = first..end;
            while !left.is_empty() {
                tandem_copy::pool::cancel::progress(tandem_gemm::TASK_WORK / 64);
                let (y, x) = (left.start / across.out, left.start % across.out);
                let available =
                    if is_by_rows { left.len().min(across.out - x) } else { left.len() };
                let block =
                    left.start..left.start + even_step(available, length, width).min(available);
                left.start = block.end;
                let (column, skipped) = if is_by_rows { (x, 0) } else { (0, x) };
                let (c, own) = (
                    out.block(from(index * filters), block.clone()),
                    from(index % groups * filters),
                );
                let mut addend = bias.map(|bias| {
                    Matrix::dense(&bias[own.clone()], own.len(), 1)
                        .broadcast(own.len(), block.len())
                });
                // Without any channel, one step still has to write the bias or zeros.
                for some in
                    blocks(channels.max(1), step).map(|some| some.start..some.end.min(channels))
                {
                    let planes = index * channels + some.start..index * channels + some.end;
                    let rows = y..block.end.div_ceil(across.out);
                    T::dispatch(Stage { staging, input, planes, rows, column, masks, to: staged });
                    let a = weight.block(own.clone(), some.start * taps..some.end * taps);
                    if packs {
                        for part in blocks(block.len(), even_step(block.len(), packed, width)) {
                            paneling.pack_rows(
                                (&staged[skipped + part.start..], starts),
                                [a.columns(), part.len()],
                                panels,
                            );
                            let addend =
                                addend.map(|addend| addend.block(0..a.rows(), part.clone()));
                            paneling.multiply(a, panels, addend, c.block(0..a.rows(), part));
                        }
                    } else {
                        paneling.multiply_rows(a, (&staged[skipped..], starts), addend, c);
                    }
                    addend = Some(*c);
                }
                c.finish();
            }
        }
    })
}
