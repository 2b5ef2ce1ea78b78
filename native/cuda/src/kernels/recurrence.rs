//! The loops of an LSTM and a GRU through time, with a launch for each step.

use tandem_base::Result;

use super::job::{Arguments, Job, WARP};
use super::map;
use super::product::Product;
use super::stacks::{contiguous, lanes_of};
use super::tensor::{Tensor, stored};

/// A step makes its own product if that has up to this many terms in all for each multiprocessor.
const OWN_TERMS: usize = 1 << 19;

/// The matrix or stack at an index of the first axis.
fn at(tensor: &Tensor, time: usize) -> Tensor {
    let mut later = tensor.clone();
    later.advance(0, time);
    later.with(later.layout.select(1..later.layout.rank()))
}

/// The product of each step: `[batch, terms]` times the transpose of `weight`.
struct Steps {
    weight: Tensor,
    /// Where cuBLASLt leaves the product, unless the step makes it.
    given: Option<Tensor>,
    definitions: String,
}

impl Steps {
    /// `lefts` is the stack of left factors.
    fn new(job: &Job<'_>, lefts: &Tensor, weight: &Tensor) -> Result<Self> {
        let (dtype, [batch, terms]) = (weight.dtype, lefts.sides());
        let is_own = batch.max(8) * weight.length() <= OWN_TERMS * job.device.processors;
        let (weight, given) = match is_own {
            true => (contiguous(job, weight, dtype)?, None),
            false => (weight.clone(), Some(job.temporary(dtype, &[batch, weight.sides()[0]])?)),
        };
        let lanes = lanes_of(dtype);
        let is_packed = terms % lanes == 0 && lefts.is_aligned_to(lanes * dtype.size());
        let run = if is_packed { lanes } else { 1 };
        let definitions = format!("typedef {} T; constexpr int V = {run};", stored(dtype));
        Ok(Self { weight, given, definitions })
    }

    /// Starts with the `Product` of the templates, which is zero without a left factor.
    fn arguments(&self, job: &Job<'_>, left: Option<&Tensor>) -> Result<Arguments> {
        let weight = &self.weight;
        if let (Some(left), Some(given)) = (left, &self.given) {
            Product::of(left, &weight.transposed()).write(job, given)?;
        }
        let operands = [left.unwrap_or(weight), weight, self.given.as_ref().unwrap_or(weight)];
        let terms = if self.is_own(left) { weight.sides()[1] } else { 0 };
        Ok(Arguments::default().operands(operands).words([terms]))
    }

    fn is_own(&self, left: Option<&Tensor>) -> bool {
        left.is_some() && self.given.is_none()
    }
}

/// From the product with the input, the hidden weight, its bias and each first state, fills each
/// state at every time and then the saved values. An LSTM has two states, and a GRU has one.
pub fn forward(job: &Job<'_>, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (saved, states) = outputs.split_last().expect("there are outputs");
    let (hidden, cell, [batch, units]) = (&states[0], &states[states.len() - 1], states[0].sides());
    if hidden.length() == 0 {
        return Ok(());
    }
    for (first, state) in inputs[3..].iter().zip(states) {
        map::copy(job, first, &at(state, 0))?;
    }
    let dense = |index: usize| contiguous(job, &inputs[index], hidden.dtype);
    let (projected, bias, steps) = (dense(0)?, dense(2)?, Steps::new(job, hidden, &inputs[1])?);
    let (rows, lanes) = if steps.given.is_none() { (batch.div_ceil(8), WARP) } else { (batch, 1) };
    (0..saved.layout.shape[0]).try_for_each(|time| {
        job.launch(
            template!("recurrence_forward", "recurrence"),
            format_args!("{}", steps.definitions),
            rows * units * lanes,
            (steps.arguments(job, Some(&at(hidden, time)))?)
                .operands([&at(&projected, time), &bias, &at(hidden, time + 1)])
                .operands([&at(cell, time), &at(cell, time + 1), &at(saved, time)])
                .words([2 + states.len(), batch, rows * units])
                .divisor(units),
        )
    })
}

/// Takes the hidden weight, the last two results of [`forward`], and the gradient of each state at
/// every time. It fills the gradients of the product with the input, of a GRU's product with the
/// hidden state, and of each first state.
pub fn backward(job: &Job<'_>, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let ([batch, units], last) = (inputs[1].sides(), inputs[2].layout.shape[0]);
    if inputs[1].length() == 0 {
        return Ok(());
    }
    let dense = |index: usize| contiguous(job, &inputs[index], outputs[0].dtype);
    let (states, saved, given_hidden, gates) = (dense(1)?, dense(2)?, dense(3)?, inputs.len() - 1);
    let given_cell = if gates == 4 { dense(4)? } else { given_hidden.clone() };
    let [of_input, of_product, of_hidden, of_cell] =
        if gates == 4 { [0, 0, 1, 2] } else { [0, 1, 2, 2] }.map(|index| &outputs[index]);
    let steps = Steps::new(job, of_product, &inputs[0].transposed())?;
    (0..=last).rev().try_for_each(|time| {
        let (left, earlier) = ((time < last).then(|| at(of_product, time)), time.saturating_sub(1));
        let (rows, runs, lanes) = match steps.is_own(left.as_ref()) {
            true => (batch.div_ceil(8), units.div_ceil(4), WARP),
            false => (batch, units, 1),
        };
        job.launch(
            template!("recurrence_backward", "recurrence"),
            format_args!("{}", steps.definitions),
            rows * runs * lanes,
            (steps.arguments(job, left.as_ref())?)
                .operands([&at(&given_hidden, time), &at(&given_cell, time)])
                .operands([&at(&states, earlier), &at(&states, time), &at(&saved, earlier)])
                .operands([&at(of_input, earlier), &at(of_product, earlier), of_hidden, of_cell])
                .words([
                    gates,
                    batch,
                    units,
                    rows * runs,
                    (time == 0).into(),
                    (time == last).into(),
                ])
                .divisor(runs),
        )
    })
}
