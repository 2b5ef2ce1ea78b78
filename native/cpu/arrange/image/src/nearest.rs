//! Resizing that picks pixels, in any dtype.

use bytemuck::Pod;
use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{Order, Result, Width};
use tandem_copy::Axes;

use crate::rows::{TASK_LENGTH, sides};

/// Pixels further apart waste so much of each cache line that a tiled copy of them is quicker.
const WIDEST_STEP: usize = 4;

/// Takes the pixel under each output pixel's upper left corner.
pub fn nearest(context: Context<'_>, input: &View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
    let (width, step) = input.layout().axes().next_back().expect("an image has axes");
    if width > 1 && step.unsigned_abs() > WIDEST_STEP && input.length() > TASK_LENGTH {
        return context.with_temporary(input.dtype(), input.shape(), |dense| {
            tandem_copy::copy(context, input, dense)?;
            nearest(context, dense, output)
        });
    }
    let (from, to) = (sides(input)[1], sides(output)[1]);
    context.with_scratch(to, |offsets: &mut [isize]| {
        for (column, offset) in offsets.iter_mut().enumerate() {
            *offset = source(column, from, to) as isize * step;
        }
        match input.dtype().width() {
            Width::One => pick::<u8>(input, offsets, output),
            Width::Two => pick::<u16>(input, offsets, output),
            Width::Four => pick::<u32>(input, offsets, output),
            Width::Eight => pick::<u64>(input, offsets, output),
            Width::Sixteen => unreachable!("images are real"),
        }
        Ok(())
    })
}

#[inline]
pub(crate) fn source(position: usize, from: usize, to: usize) -> usize {
    // PyTorch works in float32, and its rounding decides pixels on a boundary.
    let scale = from as f32 / to as f32;
    if from == to { position } else { ((position as f32 * scale) as usize).min(from - 1) }
}

/// `offsets` are those of each column's pixel from the start of its row.
fn pick<T: Pod>(input: &View<'_>, offsets: &[isize], output: &ViewMut<'_>) {
    assert!(output.layout().is_dense(Order::C) && output.dtype() == input.dtype());
    let (layout, [height, _], [rows, columns]) = (input.layout(), sides(input), sides(output));
    let mut planes = Axes::new([layout.offset as isize]);
    layout.axes().take(layout.rank() - 2).for_each(|(size, stride)| planes.push(size, [stride]));
    let (pitch, count) = (layout.strides[layout.rank() - 2], planes.length() * rows);
    assert_eq!(count * columns, output.length());
    tandem_copy::pool::run_ranges(count, TASK_LENGTH / columns, |lines| {
        let (mut plane, mut row, mut previous) = (lines.start / rows, lines.start % rows, None);
        let [mut corner] = planes.offsets_at(plane);
        for line in lines {
            if row == rows {
                (plane, row) = (plane + 1, 0);
                [corner] = planes.offsets_at(plane);
            }
            let start = corner + source(row, height, rows) as isize * pitch;
            // SAFETY: each pixel is one of the input's, and the rows of the dense output that are
            // written or read again are this task's alone.
            unsafe {
                let to = output.base_mut().cast::<T>().add(output.layout().offset + line * columns);
                if previous.replace(start) == Some(start) {
                    to.copy_from_nonoverlapping(to.sub(columns), columns);
                } else {
                    let from = input.base().cast::<T>().offset(start);
                    offsets
                        .iter()
                        .enumerate()
                        .for_each(|(i, &offset)| to.add(i).write(*from.offset(offset)));
                }
            }
            row += 1;
        }
    });
}
