//! Batch and group normalisation, as one op on an input of shape `[samples, groups, length]`. The
//! weight has a value for each channel, and a line holds a group's channels one after another.
//! With a count of groups as a second integer, the shape is `[samples, pixels, channels]`.

use tandem_base::{DType, Result, ensure, error};

use super::backward::check_gradient;
use super::{Args, check_vector, epsilon};
use crate::{Output, Outputs, Request};

#[derive(Clone, Copy)]
pub struct ChannelArgs {
    /// Whether a group is one channel, whose statistics are those of all samples.
    pub batch: bool,
    /// The groups, if the last axis has the channels.
    pub channels_last: Option<usize>,
    pub epsilon: f64,
    pub backward: bool,
}

pub(super) fn plan(request: &Request<'_>, backward: bool) -> Result<(Outputs, Args)> {
    let (inputs, batch) = (request.inputs, request.flag(0));
    let (input, weight) = (&inputs[0], &inputs[1 + usize::from(backward)]);
    ensure!(input.dtype.is_float(), DType, "the input must be floats, not {}", input.dtype);
    let (&[_, groups, length], &[channels]) = (input.shape(), weight.shape()) else {
        return Err(error!(Shape, "needs an input of rank 3, and a vector as the weight"));
    };
    let channels_last = request.ints.get(1).map(|&groups| groups.max(0) as usize);
    let groups = channels_last.unwrap_or(groups);
    let each = channels / groups.max(1);
    let fits = each * groups == channels
        && match channels_last {
            Some(_) => length == channels && groups > 0 && !batch,
            None => length.is_multiple_of(each) && (!batch || channels == groups),
        };
    ensure!(fits, Shape, "{channels} channels do not fit {groups} groups of {length} elements");
    let mut outputs = Output::new(input.dtype, input.shape()).alone();
    let vector = Output::new(input.dtype.promote(DType::F32), &[channels]);
    if backward {
        check_gradient(&inputs[1], input.shape())?;
    } else {
        let given = inputs.len() == 5 && batch;
        ensure!(inputs.len() == 3 || given, Argument, "only a batch takes a mean and a variance");
        for (operand, name) in inputs[2..].iter().zip(["bias", "mean", "variance"]) {
            check_vector(operand, name, &[channels])?;
        }
    }
    if backward || (batch && inputs.len() == 3) {
        outputs.extend([vector.clone(), vector]);
    }
    let args = ChannelArgs { batch, channels_last, epsilon: epsilon(request)?, backward };
    Ok((outputs, Args::ChannelNorm(args)))
}
