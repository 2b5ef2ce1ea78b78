//! Runs an expression on each tile of a product, while that is in the cache.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Order, Result};
use tandem_copy::Panel;
use tandem_map::{Positions, Sampler};
use tandem_ops::epilogue::Epilogue;

use crate::{fusion, product};

/// A result of smaller matrices or planes is quicker to pass over again than to take piece by piece.
const LEAST_TILE: usize = 1024;

pub(crate) fn run(
    context: Context<'_>,
    epilogue: &Epilogue,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let Epilogue { product: args, result, schedule, .. } = epilogue;
    let factors = &inputs[..epilogue.factors];
    if !epilogue.in_place {
        return context.with_temporary(result.dtype, &result.shape, |stored| {
            product::layer(context, args, factors, stored, None)?;
            fusion::run(context, schedule, &epilogue.operands(inputs, View::clone(stored)), output)
        });
    }
    let (program, whole) = (schedule.last_pass(), View::clone(output));
    let operands = epilogue.operands(inputs, whole.clone());
    fusion::with_parts(context, &schedule.parts, &operands, &mut |operands| {
        let sampler = Sampler::new(program, operands, &result.shape, Order::C)?;
        let has_run = AtomicBool::new(false);
        let on_tile = |tile: Panel, [rows, columns]: [usize; 2]| {
            let (start, pitch) = (Panel::first(&whole), tile.row_stride as usize);
            let first = (tile.address.addr() - start.address.addr()) / start.dtype.size();
            let sides = match pitch == columns {
                true => [(1, 0), (rows * columns, 1)],
                false => [(rows, pitch), (columns, 1)],
            };
            // SAFETY: the output is dense and apart from the inputs, and the tile is this thread's.
            unsafe { sampler.store(Positions { first, sides }, start) };
            if !has_run.load(Relaxed) {
                has_run.store(true, Relaxed);
            }
        };
        let takes_tiles = product::matrix_length(args, factors, &result.shape) >= LEAST_TILE;
        product::layer(context, args, factors, output, takes_tiles.then_some(&on_tile))?;
        if has_run.into_inner() { Ok(()) } else { tandem_map::run(program, operands, output) }
    })
}
