//! Shares the rows of an output among threads, each with working rows of its own.

use std::ops::{Add, Div, Mul, Range, Sub};
use std::sync::Mutex;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Element, Order, Result};

use crate::planes::with_dense;

/// The elements that one task reads or writes: enough to pay for handing it to a worker.
pub(crate) const TASK_LENGTH: usize = 1 << 15;

/// A type that images are computed in.
pub(crate) trait Real:
    Element
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Into<f64>
{
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// The last two sizes.
#[inline]
pub(crate) fn sides(view: &View<'_>) -> [usize; 2] {
    *view.shape().last_chunk().expect("the plan asks for two axes or more")
}

type Work<'a, T> = dyn Fn(&[T], Range<usize>, &mut [T]) + Sync + 'a;

/// Calls `work(pixels, rows, room)` on ranges of the output's rows, counted through all planes.
///
/// `pixels` are the input's in C order, and `room` has `room_length` elements to work in.
pub(crate) fn for_rows<T: Real>(
    context: Context<'_>,
    input: &View<'_>,
    output: &View<'_>,
    room_length: usize,
    work: &Work<'_, T>,
) -> Result<()> {
    assert!(output.layout().is_dense(Order::C));
    with_dense(context, input, &mut |pixels| {
        let (rows, length) =
            (output.length() / sides(output)[1], pixels.len().max(output.length()));
        share(context, rows, length, room_length, &|rows, room| work(pixels, rows, room))
    })
}

/// Calls `work(some, room)` on ranges of `count` units of work, which together touch `length` elements.
pub(crate) fn share<T: Element>(
    context: Context<'_>,
    count: usize,
    length: usize,
    room_length: usize,
    work: &(dyn Fn(Range<usize>, &mut [T]) + Sync),
) -> Result<()> {
    if length <= TASK_LENGTH {
        return context.with_scratch(room_length, |room| {
            work(0..count, room);
            Ok(())
        });
    }
    let grain = TASK_LENGTH.div_ceil(length / count);
    let tasks = count.div_ceil(grain);
    let rooms = (0..tandem_copy::pool::threads().min(tasks))
        .map(|_| context.scratch(room_length).map(Mutex::new))
        .collect::<Result<Vec<_>>>()?;
    tandem_copy::pool::run_shared(rooms.len(), tasks, &|worker, task| {
        let mut room = rooms[worker].lock().expect("a worker that panics takes no more tasks");
        work(task * grain..count.min((task + 1) * grain), &mut room);
    });
    Ok(())
}

/// Casts `values` into one of the rows that [`for_rows`] counts.
#[inline]
pub(crate) fn store_row<T: Real>(values: &[T], row: usize, output: &ViewMut<'_>) {
    tandem_copy::store(values, output, (output.layout().offset + row * values.len()) as isize, 1);
}
