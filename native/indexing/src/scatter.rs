//! Writes or adds to picked elements.
//!
//! Each element meets its values in their C order. Threads share out an axis of the table that is
//! not picked from, so no two reach one element and the result never depends on their number.

use std::cmp::Reverse;
use std::num::Wrapping;
use std::ops::Add;

use tandem_base::{Bool, DType, Layout, Result, Shape, bf16, f16};
use tandem_copy::Panel;
use tandem_shaping::narrow;
use tandem_view::{Context, View, ViewMut};

use crate::pairs::{PairLoop, Pairs, Strayed, by_size};
use crate::{Subscript, TASK_LENGTH};

/// Threads that write closer together than this fight over cache lines.
const SHARE_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Replace,
    Add,
}

/// Combines `values`, cast and broadcast, into the elements of `table` under `subscript`.
pub fn scatter(
    context: Context<'_>,
    values: &View<'_>,
    subscript: Subscript<'_>,
    combine: Combine,
    table: &mut ViewMut<'_>,
) -> Result<()> {
    if values.dtype() != table.dtype() {
        return context.with_temporary(table.dtype(), values.shape(), |cast| {
            tandem_copy::copy(context, values, cast)?;
            scatter(context, cast, subscript, combine, table)
        });
    }
    let table: &View<'_> = table;
    let write = pair_loop(combine, table.dtype());
    let spread = values.layout().broadcast_to(subscript.shape)?;
    subscript.resolve(context, table.layout(), |selection| {
        let order = memory_order(&selection.strided, table.layout().strides[subscript.axis]);
        let mut layouts = [&selection.strided, selection.positions.layout(), &spread]
            .map(|layout| layout.select(order.iter().copied()));
        tandem_copy::coalesce(&mut layouts);
        for layout in &mut layouts {
            while layout.rank() < 2 {
                layout.shape.insert(0, 1);
                layout.strides.insert(0, 0);
            }
        }
        let strayed = Strayed::default();
        let (axis, share) = share_out(&layouts[0], table.dtype());
        tandem_pool::run_ranges(layouts[0].shape[axis], share, |range| {
            let parts =
                layouts.each_ref().map(|layout| narrow(layout, axis, range.start, range.len()));
            let [.., rows, columns] = parts[0].shape[..] else { unreachable!() };
            let planes = parts.each_ref().map(|part| part.select(0..part.rank() - 2));
            let offsets = planes[0].offsets().zip(planes[1].offsets()).zip(planes[2].offsets());
            for ((in_table, in_positions), in_values) in offsets {
                let pairs = Pairs {
                    rows,
                    columns,
                    table: plane(table, &parts[0], in_table),
                    positions: plane(&selection.positions, &parts[1], in_positions),
                    other: plane(values, &parts[2], in_values),
                    axis: selection.axis,
                    strayed: &strayed,
                };
                // SAFETY: the panels are one plane of the values and of the writable selection.
                unsafe { write(&pairs) }
            }
        });
        strayed.into_result()
    })
}

/// The axes from the table's widest stride to its narrowest. Those that positions decide share
/// one stride, so they stay in the order that settles which of two values comes last.
fn memory_order(strided: &Layout, picked_stride: isize) -> Shape {
    let mut order: Shape = (0..strided.rank()).collect();
    order.sort_by_key(|&axis| {
        let stride = strided.strides[axis];
        Reverse(if stride == 0 { picked_stride } else { stride }.unsigned_abs())
    });
    order
}

/// The axis to cut into tasks, and how much of it each takes.
fn share_out(strided: &Layout, dtype: DType) -> (usize, usize) {
    let reach = |axis: &usize| strided.strides[*axis].unsigned_abs() * (strided.shape[*axis] - 1);
    let axis = (0..strided.rank()).max_by_key(reach).unwrap_or(0);
    let most = (reach(&axis) + 1) * dtype.size() / SHARE_BYTES;
    let tasks = most.min(strided.length() / TASK_LENGTH).clamp(1, tandem_pool::threads());
    (axis, strided.shape[axis].div_ceil(tasks))
}

fn plane(view: &View<'_>, layout: &Layout, offset: isize) -> Panel {
    let [.., row, column] = layout.strides[..] else { unreachable!() };
    Panel::of(view, offset, row, column)
}

fn pair_loop(combine: Combine, dtype: DType) -> PairLoop {
    match (combine, dtype) {
        (Combine::Replace, _) => by_size!(dtype.width(), replace),
        (Combine::Add, DType::Bool) => add_truth,
        (Combine::Add, DType::F16) => add::<f16>,
        (Combine::Add, DType::BF16) => add::<bf16>,
        (Combine::Add, DType::F32) => add::<f32>,
        (Combine::Add, DType::F64) => add::<f64>,
        (Combine::Add, _) => by_size!(dtype.width(), add_wrapping),
    }
}

/// # Safety
/// As [`Pairs::visit`], and the table is writable.
unsafe fn replace<T: Copy>(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe { pairs.visit::<T>(|picked, value| picked.write(value.read())) }
}

/// # Safety
/// As [`replace`].
unsafe fn add<T: Copy + Add<Output = T>>(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe { pairs.visit::<T>(|picked, value| *picked = *picked + *value) }
}

/// # Safety
/// As [`replace`].
unsafe fn add_wrapping<T: Copy>(pairs: &Pairs<'_>)
where
    Wrapping<T>: Add<Output = Wrapping<T>>,
{
    // SAFETY: the caller's promise is passed on, and `Wrapping` is transparent.
    unsafe { add::<Wrapping<T>>(pairs) }
}

/// # Safety
/// As [`replace`].
unsafe fn add_truth(pairs: &Pairs<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        pairs.visit::<Bool>(|picked, value| *picked = Bool::new((*picked).0 | (*value).0 != 0))
    }
}
