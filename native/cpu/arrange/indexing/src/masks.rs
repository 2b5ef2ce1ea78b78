//! Reads and writes under a mask in one walk on this thread, with no list of positions.

use bytemuck::Pod;
use tandem_base::view::{View, ViewMut};
use tandem_base::{Result, Width, ensure};
use tandem_copy::Axes;

/// Copies the elements of `table` under a mask of its leading axes to a dense output, in C order.
///
/// The output has room for just those, or this is an error.
pub fn take_masked(table: &View<'_>, mask: &View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
    let found = match table.dtype().width() {
        Width::One => take::<u8>(table, mask, output),
        Width::Two => take::<u16>(table, mask, output),
        Width::Four => take::<u32>(table, mask, output),
        Width::Eight => take::<u64>(table, mask, output),
        Width::Sixteen => take::<[u64; 2]>(table, mask, output),
    };
    let total = output.length();
    ensure!(found == total, Argument, "{found} elements are picked, but {total} were counted");
    Ok(())
}

/// Writes the one element of `value` to `table`, under a mask of its leading axes.
pub fn fill_masked(value: &View<'_>, mask: &View<'_>, table: &mut ViewMut<'_>) {
    match table.dtype().width() {
        Width::One => fill::<u8>(value, mask, table),
        Width::Two => fill::<u16>(value, mask, table),
        Width::Four => fill::<u32>(value, mask, table),
        Width::Eight => fill::<u64>(value, mask, table),
        Width::Sixteen => fill::<[u64; 2]>(value, mask, table),
    }
}

fn take<T: Pod>(table: &View<'_>, mask: &View<'_>, output: &mut ViewMut<'_>) -> usize {
    let (elements, mut found) = (table.memory::<T>(), 0);
    let picked = output.as_mut_slice::<T>().expect("the output is dense");
    visit(table, mask, |offset, is_set| {
        // The next element overwrites one that is not picked, so no branch depends on the mask.
        if let Some(place) = picked.get_mut(found) {
            *place = elements[offset];
        }
        found += usize::from(is_set);
    });
    found
}

fn fill<T: Pod>(value: &View<'_>, mask: &View<'_>, table: &mut ViewMut<'_>) {
    let (mut spare, elements) = (T::zeroed(), table.base_mut().cast::<T>());
    let value = value.memory::<T>()[value.layout().offset];
    visit(table, mask, |offset, is_set| {
        let place =
            std::hint::select_unpredictable(is_set, elements.wrapping_add(offset), &raw mut spare);
        // SAFETY: the offset is that of an element of the table, which is writable and of this width.
        unsafe { place.write(value) };
    });
}

/// Calls `work` in C order with the offset of each element of `table`, and its truth value.
#[inline(always)]
fn visit(table: &View<'_>, mask: &View<'_>, mut work: impl FnMut(usize, bool)) {
    assert!(table.shape().starts_with(mask.shape()));
    let (truths, table, mask) = (mask.memory::<u8>(), table.layout(), mask.layout());
    let mut axes = Axes::new([table.offset as isize, mask.offset as isize]);
    for (axis, (size, stride)) in table.axes().enumerate() {
        axes.push(size, [stride, mask.strides.get(axis).copied().unwrap_or(0)]);
    }
    if axes.length() == 0 {
        return;
    }
    axes.coalesce();
    axes.visit_planes(|offsets, rows, columns| {
        for row in 0..rows.size as isize {
            let starts = [0, 1].map(|i| offsets[i] + row * rows.strides[i]);
            for column in 0..columns.size as isize {
                let at = |i: usize| (starts[i] + column * columns.strides[i]) as usize;
                work(at(0), truths[at(1)] != 0);
            }
        }
    });
}
