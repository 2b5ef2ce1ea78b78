//! Fills tensors, and joins, rolls and pads them. Outputs are C-contiguous, except
//! that `concat`, `roll` and `pad` can write any layout.

mod concat;
mod generate;
mod pad;
mod rearrange;
mod sequences;

pub use concat::concat;
pub use generate::{CHUNK, generate};
pub use pad::{Border, pad};
pub use rearrange::{Triangle, roll, triangle};
pub use sequences::{arange, eye, fill, linspace};
use tandem_base::Layout;

/// `length` positions of one axis, from `start` on.
#[inline]
pub fn narrow(layout: &Layout, axis: usize, start: usize, length: usize) -> Layout {
    let mut part = layout.clone();
    part.shape[axis] = length;
    // Nothing checks the strides of an empty layout.
    let skipped = part.strides[axis].wrapping_mul(start as isize);
    part.offset = part.offset.wrapping_add_signed(skipped);
    part
}
