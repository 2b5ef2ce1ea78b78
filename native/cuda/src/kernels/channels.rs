//! Batch and group normalisation, and their gradients.

use tandem_base::{DType, Result};
use tandem_ops::lines::ChannelArgs;

use super::expression::Expression;
use super::job::Job;
use super::map;
use super::normalize::{Norm, Statistics};
use super::shares::absent;
use super::tensor::Tensor;

pub fn run(job: &Job<'_>, args: ChannelArgs, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let ChannelArgs { batch, channels_last, epsilon, backward } = args;
    if inputs[0].length() == 0 {
        // No elements have no mean, and give no gradient.
        let nothing = absent(if backward { 0.0 } else { f64::NAN });
        return outputs[1..].iter().try_for_each(|to| map::copy(job, &nothing, to));
    }
    // Each operand becomes [samples, groups, channels of a group, pixels].
    let groups = channels_last.unwrap_or(inputs[0].layout.shape[1]);
    let each = inputs[2].layout.shape[0] / groups;
    let viewed = |tensor: &Tensor| match tensor.layout.rank() {
        1 => cut(tensor, 0, groups).expanded(0).expanded(3),
        _ if channels_last.is_some() => {
            tensor.with(cut(tensor, 2, groups).layout.select([0, 2, 3, 1]))
        }
        _ => cut(tensor, 2, each),
    };
    let inputs: Vec<_> = inputs.iter().map(viewed).collect();
    let outputs: Vec<_> = outputs.iter().map(viewed).collect();
    let (x, out) = (&inputs[0], &outputs[0]);
    let norm =
        Norm { job, axes: if batch { &[0, 2, 3] } else { &[2, 3] }, centered: true, epsilon };
    if backward {
        return norm.backward([x, &inputs[1]], Some(&inputs[2]), out, &outputs[1..]);
    }
    if inputs.len() == 3 {
        let statistics =
            Statistics { mean: outputs.get(1), variance: outputs.get(2), deviation: None };
        return norm.forward(x, [inputs.get(1), inputs.get(2)], out, statistics);
    }
    let float = DType::common(inputs.iter().map(|input| input.dtype).chain([DType::F32]));
    let operands = inputs.iter().cloned().chain([absent(epsilon)]).map(|input| (input, float));
    let given =
        Expression::written(operands, float, "return fma(x0 - x3, x1 * rsqrt(x4 + x5), x2);");
    map::run_expression(job, &given, out)
}

/// With an axis cut into `outer` runs.
fn cut(tensor: &Tensor, axis: usize, outer: usize) -> Tensor {
    let mut cut = tensor.expanded(axis);
    let inner = tensor.layout.shape[axis] / outer;
    (cut.layout.shape[axis], cut.layout.shape[axis + 1]) = (outer, inner);
    cut.layout.strides[axis] = tensor.layout.strides[axis].wrapping_mul(inner as isize);
    cut
}
