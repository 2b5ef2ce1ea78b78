//! Simplifies layouts of one shape together, so that they still pair the same elements.

use tandem_base::Layout;

/// Drops axes of size 1, and merges neighbours that every layout steps through as one.
///
/// The C order of the elements is kept. A single element ends with rank 0.
pub fn coalesce(layouts: &mut [Layout]) {
    let mut kept = 0;
    for axis in 0..layouts.first().map_or(0, Layout::rank) {
        let size = layouts[0].shape[axis];
        if size == 1 {
            continue;
        }
        let follows = |l: &Layout| l.strides[kept - 1] == l.strides[axis].wrapping_mul(size as _);
        let merges = kept > 0 && layouts.iter().all(follows);
        kept += usize::from(!merges);
        for layout in &mut *layouts {
            layout.shape[kept - 1] = if merges { layout.shape[kept - 1] * size } else { size };
            layout.strides[kept - 1] = layout.strides[axis];
        }
    }
    for layout in layouts {
        layout.shape.truncate(kept);
        layout.strides.truncate(kept);
    }
}

/// Flips and reorders axes so that the first layout runs forward through memory in C order.
pub fn sort_axes(layouts: &mut [Layout]) {
    for axis in 0..layouts.first().map_or(0, Layout::rank) {
        if layouts[0].strides[axis] < 0 {
            layouts.iter_mut().for_each(|layout| flip(layout, axis));
        }
        let mut at = axis;
        while at > 0 && layouts[0].strides[at - 1] < layouts[0].strides[at] {
            swap_axes(layouts, at - 1, at);
            at -= 1;
        }
    }
}

pub(crate) fn swap_axes(layouts: &mut [Layout], a: usize, b: usize) {
    for layout in layouts {
        layout.shape.swap(a, b);
        layout.strides.swap(a, b);
    }
}

/// It wraps because nothing checks the strides of an empty layout, or of an axis of size 1.
fn flip(layout: &mut Layout, axis: usize) {
    let reach = layout.strides[axis].wrapping_mul(layout.shape[axis] as isize - 1);
    layout.offset = layout.offset.wrapping_add_signed(reach);
    layout.strides[axis] = layout.strides[axis].wrapping_neg();
}
