//! Transposes arrays that are too large for the caches.
//!
//! Each row of a tile lies in another page on both sides. Tiles that fill half of an L2 cache use
//! each page four times as long as those for L1, so the time for an element hardly grows with size.

use smallvec::smallvec;
use tandem_base::Layout;
use tandem_base::view::View;

use crate::stream::{LINE, Streams};
use crate::{Panel, Walk, transfer};

const TILE_BYTES: usize = 256 << 10;
/// The tiles that share one allocation of a stage.
const TASK_TILES: usize = 8;
/// A narrower matrix lies in few pages as it is.
const SHORTEST_SIDE: usize = 128;

/// Copies `source` under the layout `from` and returns true, if it suits.
pub(crate) fn transpose(source: &View<'_>, from: &Layout, destination: &View<'_>) -> bool {
    let (dtype, size) = (destination.dtype(), destination.dtype().size());
    let adjacent = |layout: &Layout| {
        layout.axes().position(|(size, stride)| stride == 1 && size >= SHORTEST_SIDE)
    };
    let crosses =
        matches!((adjacent(from), adjacent(destination.layout())), (Some(a), Some(b)) if a != b);
    if !crosses || source.dtype() != dtype || !Streams::pay_for(destination.length() * size) {
        return false;
    }
    // In the source's order, so that its rows are read on where the last tile left them.
    let walk = Walk::new(
        smallvec![from.clone(), destination.layout().clone()],
        TILE_BYTES / size,
        TILE_BYTES / size,
    );
    crate::pool::run_ranges(walk.blocks(), TASK_TILES, |blocks| {
        let (mut stage, streams) = (Vec::<u64>::new(), Streams::default());
        walk.visit(blocks, |block| {
            let (from, to) =
                (block.panel(0, source).transposed(), block.panel(1, destination).transposed());
            let (rows, columns) = (block.columns, block.rows);
            // Rows a power of two apart would share a cache set.
            let pitch = columns + LINE / size;
            stage.reserve((rows * pitch * size).div_ceil(size_of::<u64>()));
            let staged = Panel::dense(stage.as_mut_ptr().cast(), dtype, pitch);
            // SAFETY: the stage has room for the block, which lies inside the views, and no two
            // blocks share an index of the destination.
            unsafe {
                if from.row_stride == 1 && to.column_stride == 1 {
                    crate::strided::transpose_whole(from, staged, rows, columns);
                    streams.transfer(staged, to, rows, columns);
                } else {
                    transfer(from, to, rows, columns);
                }
            }
        });
    });
    true
}
