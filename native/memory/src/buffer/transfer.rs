//! Copies of part of a buffer from one space to another.

use std::ptr::NonNull;

use tandem_base::view::{View, ViewMut};
use tandem_base::{Order, Result};

use crate::{Space, counters, gpu};

/// Copies between two C-contiguous views of one dtype and length, each in the space beside it.
pub fn transfer(
    (from, source): (&View<'_>, Space),
    (to, target): (&mut ViewMut<'_>, Space),
) -> Result<()> {
    assert!(from.layout().is_dense(Order::C) && to.layout().is_dense(Order::C));
    assert_eq!((from.dtype(), from.length()), (to.dtype(), to.length()));
    let size = from.dtype().size();
    let bytes = from.length() * size;
    if bytes == 0 {
        return Ok(());
    }
    let first = |view: &View<'_>| {
        NonNull::new(view.base().wrapping_add(view.layout().offset * size).cast_mut())
            .expect("no element is at address 0")
    };
    let (from, to) = (first(from), first(to));
    // SAFETY: each view was checked against its memory, and the second is writable.
    unsafe {
        if source.gpu().or(target.gpu()).is_some() {
            gpu::transfer((to, target), (from, source), bytes)?;
        } else {
            to.copy_from(from, bytes);
        }
    }
    counters::add_copy(source, target, bytes);
    Ok(())
}
