//! The step of an optimizer. A launch takes as many parameters as its arguments have room for.

use tandem_base::{DType, Layout, Result};
use tandem_copy::coalesce;
use tandem_ops::optimizer::{Rule, tag};

use super::job::{Arguments, Job, room_for, walk_words};
use super::tensor::Tensor;
use crate::launch::{BLOCK, MOST_WORDS};

/// The elements of one block's turn. Each thread has enough to pay for its float64 settings.
const CHUNK: usize = 16 * BLOCK;

/// The words of the template's `Arguments` that follow the parameters.
const SHARED_WORDS: usize = 11;

/// Every launch is of one kernel and takes no memory, so none fails unless the first does.
pub fn run(job: &Job<'_>, rule: Rule, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (mut table, gradients, pairs) = (inputs[0].clone(), &inputs[1..], outputs.as_chunks().0);
    let walk = |(gradient, [weights, _]): (&Tensor, &[Tensor; 2])| {
        let mut layouts = [weights.layout.clone(), gradient.layout.clone()];
        coalesce(&mut layouts);
        layouts
    };
    let walks: Vec<_> = gradients.iter().zip(pairs).map(walk).collect();
    let room = room_for(walks.iter().map(|[weights, _]| weights.rank()).max().unwrap_or(0));
    let count = (MOST_WORDS - SHARED_WORDS) / (walk_words(room, 2) + 7);

    let (code, flags, numbers) = match rule {
        Rule::Sgd { nesterov, momentum, dampening } => {
            (tag::SGD, [nesterov, false], [momentum, dampening, 0.0])
        }
        Rule::Adam { amsgrad, decoupled, beta1, beta2, epsilon } => {
            (tag::ADAM, [amsgrad, decoupled], [beta1, beta2, epsilon])
        }
        Rule::RmsProp { centered, momentum, alpha, epsilon } => {
            (tag::RMS_PROP, [centered, false], [momentum, alpha, epsilon])
        }
    };
    let negligible = [f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE].map(|x| rule.negligible(x));
    let own = [("COUNT", count), ("CHUNK", CHUNK), ("MOMENTS", rule.moments())];
    let own = own.map(|(name, value)| (name, value as i64));
    let constants = tag::FOR_JAVA.iter().chain(&own).map(|(name, n)| format!("{name} = {n}, "));
    let constants: String = constants.collect();
    let none = [Layout::vector(0, 0), Layout::vector(0, 0)];

    for first in (0..gradients.len()).step_by(count) {
        let group = first..first + count;
        let layouts = group.clone().map(|index| &walks.get(index).unwrap_or(&none)[..]);
        let (mut arguments, mut chunks) = (Arguments::with_room(room, layouts), 0);
        for index in group {
            if let Some([weights, state]) = pairs.get(index) {
                chunks += weights.length().div_ceil(CHUNK);
                arguments = arguments.operands([state, weights, &gradients[index]]);
            } else {
                arguments = arguments.words([0; 6]);
            }
            arguments = arguments.words([chunks]);
        }
        let [row_step, column_step] = [0, 1].map(|axis| table.layout.strides[axis] as usize);
        arguments = (arguments.words([table.address(), row_step, column_step]))
            .words(flags.map(usize::from))
            .words([DType::F64.code() as usize]);
        job.launch(
            template!("optimizer"),
            format_args!("constexpr int {constants}RULE = {code};"),
            chunks * BLOCK,
            numbers.into_iter().chain(negligible).fold(arguments, Arguments::float),
        )?;
        table.advance(0, count);
    }
    Ok(())
}
