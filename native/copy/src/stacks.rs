//! Copies stacks of small matrices, where a walk would take longer to find each than to move it.

use tandem_base::Layout;
use tandem_base::view::View;

use crate::pool::run_ranges;
use crate::strided::{SHORT_RUNS, Stack, copy_stack};
use crate::transpose::VECTOR_BYTES;
use crate::{Axes, Panel, TASK_BYTES, is_streamed};

/// A larger matrix pays for a block of its own.
const LARGEST_BYTES: usize = 4 << 10;
/// The runs that are copied together where two outer axes change places, as the heads of an
/// attention do. Each is read from a stream of its own, and the CPU follows few.
const RUNS: usize = 8;

/// Copies `source` under the layout `from` and returns true, if it suits.
pub(crate) fn copy(source: &View<'_>, from: &Layout, destination: &View<'_>) -> bool {
    let (to, size) = (destination.layout(), destination.dtype().size());
    if source.dtype() != destination.dtype() || to.rank() < 3 || to.length() == 0 {
        return false;
    }
    let mut axes = Axes::new([to.offset as isize, from.offset as isize]);
    to.axes().zip(&from.strides).for_each(|((size, to), &from)| axes.push(size, [to, from]));
    axes.sort();
    axes.coalesce();
    let (columns, rows, stacked) = (axes.pop(), axes.pop(), axes.pop());
    let is_transposed = rows.strides[1] == 1
        && columns.strides[1].unsigned_abs() > 1
        && rows.size.min(columns.size) * size >= VECTOR_BYTES
        && rows.size * columns.size * size <= LARGEST_BYTES;
    let swaps_runs = columns.strides[1] == 1
        && SHORT_RUNS.contains(&(columns.size * size))
        && (1..rows.strides[1].unsigned_abs()).contains(&stacked.strides[1].unsigned_abs())
        && !is_streamed(destination, size);
    if stacked.size == 1 || columns.strides[0] != 1 || !(is_transposed || swaps_runs) {
        return false;
    }
    let height = if is_transposed { rows.size } else { RUNS.min(rows.size) };
    let bytes = height * columns.size * size;
    let depth = (TASK_BYTES / bytes).min(stacked.size);
    let (bands, parts) = (rows.size.div_ceil(height), stacked.size.div_ceil(depth));
    run_ranges(axes.length() * parts * bands, TASK_BYTES / (depth * bytes), |units| {
        for unit in units {
            let (row, first) = (unit % bands * height, unit / bands % parts * depth);
            let offsets = axes.offsets_at(unit / bands / parts);
            let panel = |i: usize, view| {
                let offset = offsets[i] + first as isize * stacked.strides[i];
                Panel::of(view, offset, rows.strides[i], columns.strides[i]).at(row, 0)
            };
            let stack = Stack {
                to: panel(0, destination),
                from: panel(1, source),
                steps: stacked.strides,
                sizes: [depth.min(stacked.size - first), height.min(rows.size - row), columns.size],
            };
            // SAFETY: the stack is of one of the two kinds and lies inside the views, and no two
            // share an index of the destination.
            unsafe { copy_stack(stack) };
        }
    });
    true
}
