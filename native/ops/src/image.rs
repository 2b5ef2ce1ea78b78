//! Ops on the last two axes of a tensor, which are an image's height and width.

use tandem_base::{DType, Result, Shape, ensure, error, shape};

use crate::{Kernel, Op, Output, Plan, Request, Writes};

#[derive(Clone, Copy)]
pub enum Image {
    /// Integers: window, stride and padding, each as height and then width.
    MaxPool,
    /// As `MaxPool`.
    AvgPool,
    /// As `MaxPool`. It gives the place in its plane of each window's largest pixel: the first of
    /// equal ones, or the last NaN.
    ArgMaxPool,
    /// The gradient of a `MaxPool`'s result, and then its input and integers.
    MaxPoolBackward,
    /// The gradient of an `AvgPool`'s result. Its integers, and then the sides of its input.
    AvgPoolBackward,
    /// Integers: height, width, a [`ResizeMode`].
    Resize,
    /// The gradient of a `Resize`'s result. Integers: the sides of its input, and its mode.
    ResizeBackward,
}

argument_enum! {
    pub enum ResizeMode as "mode" {
        Nearest = 0,
        Bilinear = 1,
        BilinearAlignCorners = 2,
        BilinearAntialiased = 3,
        BicubicAntialiased = 4,
    }
}

#[derive(Clone, Copy)]
pub enum Args {
    /// For the height, and for the width.
    MaxPool([Window; 2]),
    AvgPool([Window; 2]),
    ArgMaxPool([Window; 2]),
    /// Of a maximum if there is a second input, and else of an average.
    PoolBackward([Window; 2]),
    Resize(ResizeMode),
    ResizeBackward(ResizeMode),
}

/// How a pool moves along one axis.
#[derive(Clone, Copy)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    pub padding: usize,
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |(name, inputs, member)| Op {
        name,
        inputs: inputs..=inputs,
        writes: Writes::Dense,
        kernel: Kernel::Image(member),
    };
    [
        ("maxPool2d", 1, Image::MaxPool),
        ("avgPool2d", 1, Image::AvgPool),
        ("argMaxPool2d", 1, Image::ArgMaxPool),
        ("maxPool2dBackward", 2, Image::MaxPoolBackward),
        ("avgPool2dBackward", 1, Image::AvgPoolBackward),
        ("resize", 1, Image::Resize),
        ("resizeBackward", 1, Image::ResizeBackward),
    ]
    .map(op)
    .into()
}

impl Image {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let (first, last) = (&request.inputs[0], &request.inputs[request.inputs.len() - 1]);
        let mut shape = Shape::from_slice(last.shape());
        let sides = (shape.last_chunk_mut::<2>().filter(|sides| !sides.contains(&0)))
            .ok_or_else(|| error!(Shape, "needs two last axes that are not empty"))?;
        let is_resize = matches!(self, Self::Resize);
        let has_mode = is_resize || matches!(self, Self::ResizeBackward);
        let mode = has_mode.then(|| ResizeMode::of(request, 2)).transpose()?;
        let dtype = last.dtype;
        let (takes_dtype, others) = match mode.filter(|_| is_resize) {
            Some(ResizeMode::Nearest) => (true, ""),
            Some(ResizeMode::BilinearAntialiased | ResizeMode::BicubicAntialiased) => {
                (dtype == DType::U8, ", or uint8")
            }
            Some(_) => (false, ", or uint8 and an antialiased mode"),
            None => (false, ""),
        };
        ensure!(
            takes_dtype || dtype.is_float(),
            DType,
            "needs floating-point pixels{others}, not {dtype}"
        );
        let plan = |dtype, shape: &[usize], args| {
            shape::length(shape)?;
            Ok(Plan { outputs: Output::new(dtype, shape).alone(), args: crate::Args::Image(args) })
        };
        if let Some(mode) = mode {
            *sides = [resized(request.ints[0])?, resized(request.ints[1])?];
            let args = if is_resize { Args::Resize(mode) } else { Args::ResizeBackward(mode) };
            return plan(last.dtype, &shape, args);
        }
        if matches!(self, Self::AvgPoolBackward) {
            *sides = [resized(request.int(6, "height")?)?, resized(request.int(7, "width")?)?];
            shape::length(&shape)?;
        }
        let (rank, mut pooled) = (shape.len(), shape.clone());
        let windows =
            [pool(request, 0, &mut pooled[rank - 2])?, pool(request, 1, &mut pooled[rank - 1])?];
        match self {
            Self::MaxPool => plan(last.dtype, &pooled, Args::MaxPool(windows)),
            Self::AvgPool => plan(last.dtype, &pooled, Args::AvgPool(windows)),
            Self::ArgMaxPool => plan(DType::I64, &pooled, Args::ArgMaxPool(windows)),
            _ => {
                ensure!(first.shape() == &pooled[..], Shape, "the gradient needs shape {pooled:?}");
                plan(first.dtype.promote(last.dtype), &shape, Args::PoolBackward(windows))
            }
        }
    }
}

/// Whether a resize in two passes, between images of these shapes, changes the height first.
pub fn is_down_first(dtype: DType, from: &[usize], to: &[usize]) -> bool {
    let lost = |back: usize| from[from.len() - back] as i128 - to[to.len() - back] as i128;
    // The pass along rows is the slower one, so it runs where there are fewer of them. But bytes are
    // rounded between the passes, so their order has to be that of Pillow 13.
    lost(2) > 0 && (dtype != DType::U8 || lost(2) > 2 * lost(1))
}

fn resized(size: i64) -> Result<usize> {
    ensure!(size > 0, Shape, "the new size {size} is below 1");
    Ok(size as usize)
}

/// The window for one side, whose `size` becomes that of the result.
fn pool(request: &Request<'_>, side: usize, size: &mut usize) -> Result<Window> {
    let padding = request.int(4 + side, "padding")?;
    let (window, stride) = (request.ints[side], request.ints[2 + side]);
    ensure!(window > 0 && stride > 0, Argument, "window {window} or stride {stride} is below 1");
    ensure!(
        (0..=window / 2).contains(&padding),
        Argument,
        "padding {padding} is not from 0 to half of the window, {window}"
    );
    let padded = *size + 2 * padding as usize;
    ensure!(window as usize <= padded, Shape, "window {window} is over the padded size {padded}");
    *size = (padded - window as usize) / stride as usize + 1;
    Ok(Window { size: window as usize, stride: stride as usize, padding: padding as usize })
}
