//! The rules of the gradients of attention and convolution. Each checks the forward call, and that
//! the gradient has the shape of its result.

use tandem_base::{Layout, Order, Result, Shape, ensure, error, shape};

use super::Args;
use super::layers::{self, AttentionArgs, Window, promoted_float};
use crate::{Operand, Output, Plan, Request};

fn check_gradient(gradient: &Operand, result: &[usize]) -> Result<()> {
    ensure!(gradient.shape() == result, Shape, "the gradient needs shape {result:?}");
    Ok(())
}

/// The gradient of the input, or else of the weight.
pub(super) fn conv2d(request: &Request<'_>, of_input: bool) -> Result<(Output, Args)> {
    let (window, [gradient, other]) = (Window::of(request)?, [0, 1].map(|i| &request.inputs[i]));
    let side = |index, name| {
        let size = request.int(index, name)?;
        usize::try_from(size).map_err(|_| error!(Shape, "{name} {size} is negative"))
    };
    let [height, width] = [side(7, "height")?, side(8, "width")?];
    let (&[images, filters, _, _], &[_, channels, _, _]) = (gradient.shape(), other.shape()) else {
        return Err(error!(Shape, "needs two operands of rank 4"));
    };
    let (shape, args) = if of_input {
        (
            [images, channels.saturating_mul(window.groups), height, width],
            Args::Conv2dBackwardInput(window),
        )
    } else {
        ([filters, channels / window.groups, height, width], Args::Conv2dBackwardWeight(window))
    };
    shape::length(&shape)?;
    let missing = Operand { layout: Layout::dense(&shape, Order::C), ..other.clone() };
    let inputs = &if of_input { [missing, other.clone()] } else { [other.clone(), missing] };
    let dtype = promoted_float(request.inputs)?;
    check_gradient(gradient, &layers::conv2d_shape(inputs, window)?)?;
    Ok((Output::new(dtype, &shape), args))
}

pub(super) fn attention(request: &Request<'_>) -> Result<Plan> {
    let (gradient, inputs) = (&request.inputs[0], &request.inputs[1..]);
    let ints = &[request.int(0, "causal")?];
    let forward = Request { inputs, ints, ..*request };
    let (result, _) = layers::attention(&forward)?;
    check_gradient(gradient, &result.shape)?;
    let args = AttentionArgs { joins_heads: request.flag(1), ..AttentionArgs::of(&forward)? };
    let batch = super::batch(gradient);
    ensure!(!args.joins_heads || !batch.is_empty(), Shape, "there is no axis of heads to join");
    let sides = |input: &Operand| {
        [2, 1].map(|back| input.rank().checked_sub(back).map_or(1, |axis| input.shape()[axis]))
    };
    let stacked = |sides: [usize; 2]| batch.iter().copied().chain(sides).collect::<Shape>();
    let mut shapes: Vec<_> = inputs[..3].iter().map(|input| stacked(sides(input))).collect();
    if args.joins_heads {
        shapes.iter_mut().for_each(|shape| shape.swap(batch.len() - 1, batch.len()));
    }
    if request.flag(2) {
        let mask = inputs.get(3).filter(|mask| mask.dtype.is_float());
        let mask =
            mask.ok_or_else(|| error!(DType, "only a floating-point mask has a gradient"))?;
        shapes.push(stacked([sides(mask)[0], sides(&inputs[1])[0]]));
    }
    let output = |shape: &Shape| shape::length(shape).map(|_| Output::new(result.dtype, shape));
    let outputs = shapes.iter().map(output).collect::<Result<_>>()?;
    Ok(Plan { outputs, args: crate::Args::Product(Args::AttentionBackward(args)) })
}
