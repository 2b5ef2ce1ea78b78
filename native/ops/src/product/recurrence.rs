//! The rules of an LSTM's and a GRU's loops through time. A second state makes it an LSTM.

use tandem_base::{DType, Result, ensure, error, shape};

use super::Args;
use crate::{Operand, Output, Plan};

pub(super) fn forward(inputs: &[Operand]) -> Result<Plan> {
    let [hidden, width] = sides(inputs, &inputs[1])?;
    let &[steps, batch, _] = inputs[0].shape() else {
        return Err(error!(Shape, "needs a product of shape [steps, batch, gates × hidden]"));
    };
    check("the product", &inputs[0], &[steps, batch, width])?;
    check("the bias", &inputs[2], &[width])?;
    inputs[3..].iter().try_for_each(|state| check("a state", state, &[batch, hidden]))?;
    let (states, saved) = (&[1 + steps, batch, hidden][..], &[steps, 4, batch, hidden][..]);
    plan(inputs, &[states, states, saved][usize::from(!is_lstm(inputs))..], Args::Recurrence)
}

pub(super) fn backward(inputs: &[Operand]) -> Result<Plan> {
    let [hidden, width] = sides(inputs, &inputs[0])?;
    let &[steps, _, batch, _] = inputs[2].shape() else {
        return Err(error!(Shape, "needs saved values of shape [steps, 4, batch, hidden]"));
    };
    check("what was saved", &inputs[2], &[steps, 4, batch, hidden])?;
    let states = &[1 + steps, batch, hidden];
    check("the state", &inputs[1], states)?;
    inputs[3..].iter().try_for_each(|gradient| check("a gradient", gradient, states))?;
    let (product, first) = (&[steps, batch, width][..], &[batch, hidden][..]);
    let second = if is_lstm(inputs) { first } else { product };
    plan(inputs, &[product, second, first], Args::RecurrenceBackward)
}

fn is_lstm(inputs: &[Operand]) -> bool {
    inputs.len() == 5
}

/// The hidden units, and those of all gates together.
fn sides(inputs: &[Operand], weight: &Operand) -> Result<[usize; 2]> {
    let gates = if is_lstm(inputs) { 4 } else { 3 };
    match *weight.shape() {
        [width, hidden] if hidden.checked_mul(gates) == Some(width) => Ok([hidden, width]),
        _ => Err(error!(Shape, "needs a weight of shape [{gates} × hidden, hidden]")),
    }
}

fn check(name: &str, operand: &Operand, shape: &[usize]) -> Result<()> {
    ensure!(operand.shape() == shape, Shape, "{name} needs shape {shape:?}");
    Ok(())
}

fn plan(inputs: &[Operand], shapes: &[&[usize]], args: Args) -> Result<Plan> {
    let dtype = inputs[0].dtype;
    ensure!(
        matches!(dtype, DType::F32 | DType::F64) && inputs.iter().all(|each| each.dtype == dtype),
        DType,
        "needs operands that are all float32 or all float64"
    );
    let output = |shape: &&[usize]| shape::length(shape).map(|_| Output::new(dtype, shape));
    let outputs = shapes.iter().map(output).collect::<Result<_>>()?;
    Ok(Plan { outputs, args: crate::Args::Product(args) })
}
