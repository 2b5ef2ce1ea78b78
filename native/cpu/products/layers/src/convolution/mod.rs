//! Two-dimensional convolution, in the form that suits its sizes.

pub(crate) mod depthwise;
mod direct;
mod joined;
mod staging;
pub(crate) mod winograd;

use std::ops::Range;

use tandem_base::view::{Context, View, ViewMut};
use tandem_base::{DType, Result};
use tandem_gemm::{Epilogue, Matrix, Product, Target, dense_elements, multiply};

use crate::Geometry;
use crate::vector::Float;

/// About this many terms are gathered and summed at once, in whole channels.
const TERMS: usize = 384;

/// Pairs are for the height and the width.
pub struct Convolution<'a> {
    /// `[images, channels, height, width]`.
    pub input: &'a View<'a>,
    /// `[filters, channels / groups, height, width]`.
    pub weight: &'a View<'a>,
    pub bias: Option<&'a View<'a>>,
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
    pub groups: usize,
}

impl Convolution<'_> {
    /// Fills a dense `out` of a float dtype and the shape that the arguments give.
    pub fn run(
        &self,
        context: Context<'_>,
        out: &mut ViewMut<'_>,
        epilogue: Epilogue<'_>,
    ) -> Result<()> {
        match out.dtype() {
            _ if out.length() == 0 => Ok(()),
            DType::F64 => self.run_in::<f64>(context, out, epilogue),
            _ => self.run_in::<f32>(context, out, epilogue),
        }
    }

    fn run_in<T: Float>(
        &self,
        context: Context<'_>,
        out: &mut ViewMut<'_>,
        epilogue: Epilogue<'_>,
    ) -> Result<()> {
        let [input_copy, weight_copy, bias_copy] = &mut [None, None, None];
        // A single tap sees only every stride's input, and copying those leaves a plain product.
        let (mut layout, mut stride) = (self.input.layout().clone(), self.stride);
        if self.weight.shape()[2..] == [1, 1] && self.padding == [0, 0] {
            for axis in [2, 3] {
                let step = std::mem::replace(&mut stride[axis - 2], 1);
                layout.shape[axis] = out.shape()[axis];
                layout.strides[axis] = layout.strides[axis].wrapping_mul(step as isize);
            }
        }
        let seen = self.input.with_layout(layout)?;
        let input = dense_elements::<T>(context, &seen, input_copy)?;
        let weight = dense_elements::<T>(context, self.weight, weight_copy)?;
        let bias =
            self.bias.map(|bias| dense_elements::<T>(context, bias, bias_copy)).transpose()?;
        let shapes = [seen.shape(), self.weight.shape(), out.shape()];
        let of = &Geometry::new(shapes, [stride, self.padding, self.dilation], self.groups);
        convolve(context, of, [input, weight], bias, out, epilogue)
    }
}

/// A convolution's dense operands, and its result with a row of `T`s for each plane.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a, T> {
    pub of: &'a Geometry,
    pub input: &'a [T],
    pub weight: &'a [T],
    pub bias: Option<&'a [T]>,
    pub out: Target<'a>,
}

impl<T> Operands<'_, T> {
    /// Hands the same rows and columns of some planes to the epilogue.
    fn finish(&self, planes: Range<usize>, [rows, columns]: [Range<usize>; 2]) {
        let (planes, width) = (self.out.some_rows(planes), self.of.axes[1].out);
        if columns.len() == width {
            return planes.block(0..planes.rows(), rows.start * width..rows.end * width).finish();
        }
        for first in rows.map(|row| row * width) {
            planes.block(0..planes.rows(), first + columns.start..first + columns.end).finish();
        }
    }
}

/// Fills a dense `out` that is not empty.
pub(crate) fn convolve<T: Float>(
    context: Context<'_>,
    of: &Geometry,
    [input, weight]: [&[T]; 2],
    bias: Option<&[T]>,
    out: &mut ViewMut<'_>,
    epilogue: Epilogue<'_>,
) -> Result<()> {
    let epilogue = epilogue.filter(|_| out.dtype() == T::DTYPE);
    let run = |out: &ViewMut<'_>| {
        let pixels = of.axes[0].out * of.axes[1].out;
        let out = Target::of(out, out.length() / pixels, pixels).with_epilogue(epilogue);
        let operands = &Operands { of, input, weight, bias, out };
        if context.helpers && depthwise::suits(of) {
            depthwise::run(context, operands)
        } else if context.helpers && winograd::suits::<T>(of) && winograd::run(context, operands)? {
            Ok(())
        } else if joined::suits::<T>(of) {
            joined::run(context, operands)
        } else if of.is_pointwise() {
            pointwise(context, operands)
        } else {
            direct::run(context, operands)
        }
    };
    if out.dtype() == T::DTYPE {
        return run(out);
    }
    context.with_temporary(T::DTYPE, &tandem_base::Shape::from_slice(out.shape()), |sums| {
        run(sums)?;
        tandem_copy::copy(context, sums, out)
    })
}

fn pointwise<T: Float>(context: Context<'_>, operands: &Operands<'_, T>) -> Result<()> {
    let Operands { of: &Geometry { images, groups, channels, filters, .. }, input, out, .. } =
        *operands;
    let weight = Matrix::dense(operands.weight, groups * filters, channels);
    let input = Matrix::dense(input, images * groups * channels, out.columns());
    let own = |index: usize, count: usize| index * count..(index + 1) * count;
    multiply::<T>(context, images * groups, |index| Product {
        a: weight.some_rows(own(index % groups, filters)),
        b: input.some_rows(own(index, channels)),
        bias: operands.bias.map(|bias| {
            Matrix::dense(&bias[own(index % groups, filters)], filters, 1)
                .broadcast(filters, out.columns())
        }),
        c: out.some_rows(own(index, filters)),
    })
}
