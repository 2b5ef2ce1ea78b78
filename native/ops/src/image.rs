//! Ops on the last two axes of a tensor, which are an image's height and width.

use tandem_base::{Result, Shape, ensure, error, shape};

use crate::{Kernel, Op, Output, Plan, Request, Writes};

#[derive(Clone, Copy)]
pub enum Image {
    /// Integers: window, stride and padding, each as height and then width.
    MaxPool,
    /// As `MaxPool`.
    AvgPool,
    /// Integers: height, width, a [`ResizeMode`].
    Resize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResizeMode {
    Nearest,
    Bilinear,
    BilinearAlignCorners,
    BilinearAntialiased,
    BicubicAntialiased,
}

impl ResizeMode {
    fn of(request: &Request<'_>) -> Result<Self> {
        let code = request.int(2, "mode")?;
        let modes = [
            Self::Nearest,
            Self::Bilinear,
            Self::BilinearAlignCorners,
            Self::BilinearAntialiased,
            Self::BicubicAntialiased,
        ];
        modes.get(code as usize).copied().ok_or_else(|| error!(Argument, "{code} is not a mode"))
    }
}

#[derive(Clone, Copy)]
pub enum Args {
    /// For the height, and for the width.
    MaxPool([Window; 2]),
    AvgPool([Window; 2]),
    Resize(ResizeMode),
}

/// How a pool moves along one axis.
#[derive(Clone, Copy)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    pub padding: usize,
}

pub(crate) fn rows() -> Vec<Op> {
    let op = |(name, member)| Op {
        name,
        inputs: 1..=1,
        writes: Writes::Dense,
        kernel: Kernel::Image(member),
    };
    [("maxPool2d", Image::MaxPool), ("avgPool2d", Image::AvgPool), ("resize", Image::Resize)]
        .map(op)
        .into()
}

impl Image {
    pub(crate) fn plan(self, request: &Request<'_>) -> Result<Plan> {
        let input = &request.inputs[0];
        let mut shape = Shape::from_slice(input.shape());
        let sides = (shape.last_chunk_mut::<2>().filter(|sides| !sides.contains(&0)))
            .ok_or_else(|| error!(Shape, "needs two last axes that are not empty"))?;
        let mode = matches!(self, Self::Resize).then(|| ResizeMode::of(request)).transpose()?;
        if mode != Some(ResizeMode::Nearest) {
            let dtype = input.dtype;
            ensure!(dtype.is_float(), DType, "needs floating-point pixels, not {dtype}");
        }
        let args = if let Some(mode) = mode {
            *sides = [resized(request.ints[0])?, resized(request.ints[1])?];
            Args::Resize(mode)
        } else {
            let windows = [pool(request, 0, &mut sides[0])?, pool(request, 1, &mut sides[1])?];
            if matches!(self, Self::MaxPool) {
                Args::MaxPool(windows)
            } else {
                Args::AvgPool(windows)
            }
        };
        shape::length(&shape)?;
        Ok(Plan {
            outputs: Output::new(input.dtype, &shape).alone(),
            args: crate::Args::Image(args),
        })
    }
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
