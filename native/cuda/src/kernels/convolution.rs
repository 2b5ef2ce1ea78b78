//! Convolution and its gradients, each as a product whose right side is gathered from images.

use tandem_base::{DType, Layout, Result, Scalar};
use tandem_ops::product::Window;
use tandem_ops::{Operand, Output};

use super::job::{Arguments, Job, WARP};
use super::tensor::{Tensor, widened};
use super::{map, product};
use crate::launch::BLOCK;

/// The side of a block's tile, as in the template.
const TILE: usize = 64;
/// With fewer rows a tile is almost empty.
const FEWEST_ROWS: usize = 5;

/// Which of a convolution's three tensors is made from the other two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Result,
    Input,
    Weight,
}

/// The kernels count positions in 32 bits.
pub fn suits(inputs: &[Operand], out: &Output) -> bool {
    let mut shapes = inputs.iter().map(Operand::shape).chain([&out.shape[..]]);
    let length =
        |shape: &[usize]| shape.iter().fold(1usize, |all, &size| all.saturating_mul(size.max(1)));
    shapes.all(|shape| length(shape) <= i32::MAX as usize)
}

/// A walk over three axes, as the layouts of the template's `Site`.
fn sites(sizes: [usize; 3], own: [isize; 3], plane: isize, [y, x]: [isize; 2]) -> [Layout; 4] {
    [own, [plane, 0, 0], [0, y, 0], [0, 0, x]].map(|strides| Layout {
        shape: sizes[..].into(),
        strides: strides[..].into(),
        offset: 0,
    })
}

/// The inputs are those of the op: an input, a weight and perhaps a bias, or else the result's
/// gradient and then the weight or the input.
pub fn run(
    job: &Job<'_>,
    wanted: Wanted,
    window: Window,
    inputs: &[Tensor],
    out: &Tensor,
) -> Result<()> {
    if out.length() == 0 {
        return Ok(());
    }
    let (matrix, images) = match wanted {
        Wanted::Result | Wanted::Input => (&inputs[1], &inputs[0]),
        Wanted::Weight => (&inputs[0], &inputs[1]),
    };
    // The axes of the rows and of the groups in the matrix, and of both in the result.
    let (row_axis, group_axis, out_axis) = match wanted {
        Wanted::Result => (0, 0, 1),
        Wanted::Input => (1, 0, 1),
        Wanted::Weight => (1, 1, 0),
    };
    let groups = window.groups;
    let [stride, padding, dilation] =
        [window.stride, window.padding, window.dilation].map(|pair| pair.map(|step| step as isize));
    let (column_steps, term_steps, starts, divisors) = match wanted {
        Wanted::Result => (stride, dilation, padding.map(|side| -side), [1, 1]),
        Wanted::Input => ([1, 1], dilation.map(|gap| -gap), padding, stride),
        Wanted::Weight => (dilation, stride, padding.map(|side| -side), [1, 1]),
    };
    // The first axis of the columns is that of the images which the terms do not take.
    let (column_axis, term_axis) = (1 - out_axis, 1 - row_axis);
    let image_steps = &images.layout.strides;
    let walk = |of: &Layout, axis: usize, size: usize, plane: isize, steps| {
        let own = [axis, 2, 3].map(|axis| of.strides[axis]);
        sites([size, of.shape[2], of.shape[3]], own, plane, steps)
    };
    let share = |size: usize, axis: usize| if axis == group_axis { size / groups } else { size };
    let columns = walk(
        &out.layout,
        column_axis,
        out.layout.shape[column_axis],
        image_steps[column_axis],
        column_steps,
    );
    let depth = share(matrix.layout.shape[term_axis], term_axis);
    let terms = walk(&matrix.layout, term_axis, depth, image_steps[out_axis], term_steps);
    let (rows, width, length) =
        (out.layout.shape[out_axis] / groups, columns[0].length(), terms[0].length());

    let (template, lanes, teams) = if rows >= FEWEST_ROWS {
        let tiles = rows.div_ceil(TILE) * width.div_ceil(TILE);
        (template!("convolve_tiles", "patches"), BLOCK, groups * tiles)
    } else {
        let lanes = if wanted == Wanted::Weight && length >= 4 * WARP { WARP } else { 1 };
        (template!("convolve_dots", "patches"), lanes, out.length())
    };
    // A weight is small, and its sums are long.
    let parts = if wanted == Wanted::Weight {
        (job.device.width() / lanes / teams).min(length / 512).max(1)
    } else {
        1
    };
    let dtype = if out.dtype == DType::F64 { DType::F64 } else { DType::F32 };
    let sums = if parts > 1 { job.temporary(dtype, &[parts, out.length()])? } else { out.clone() };

    let (none, bias) = (Tensor::number(Scalar::Int(0)), inputs.get(2));
    let between_groups = |of: &Tensor, axis: usize| {
        of.layout.strides[axis].wrapping_mul((of.layout.shape[axis] / groups) as isize)
    };
    let steps = [
        bias.map_or(0, |bias| bias.layout.strides[0]),
        matrix.layout.strides[row_axis],
        between_groups(matrix, group_axis),
        out.layout.strides[out_axis],
        between_groups(out, out_axis),
        between_groups(images, 1),
    ];
    let mut arguments = (Arguments::new(&[&columns, &terms]))
        .operands([matrix, images, bias.unwrap_or(&none), &sums])
        .words([groups, rows, bias.is_some().into()])
        .words(steps.map(isize::cast_unsigned));
    for side in 0..2 {
        let size = images.layout.shape[2 + side] as isize;
        let words = [starts[side], divisors[side], size, image_steps[2 + side]];
        arguments = arguments.words(words.map(isize::cast_unsigned));
    }
    job.launch(
        template,
        format_args!("typedef {} T;", widened(dtype)),
        parts * teams * lanes,
        arguments.words([parts, length.div_ceil(parts), out.length(), lanes]),
    )?;
    if parts == 1 {
        return Ok(());
    }
    let total = product::sum_of_rows(job, &sums)?;
    map::copy(job, &total.with(Layout { offset: 0, ..out.layout.clone() }), out)
}
