//! The step of an optimizer. A launch takes as many parameters as its arguments have room for.

use tandem_base::{DType, Layout, Order, Result};
use tandem_copy::coalesce;
use tandem_ops::optimizer::{Rule, tag};

use super::job::{Arguments, Grid, Job, room_for, walk_words};
use super::map;
use super::replay::WIDEST_PACK;
use super::tensor::{Tensor, stored, widened};
use super::traversal::TUNED_LENGTH;
use crate::launch::{BLOCK, MOST_WORDS};

/// The elements of a block: enough to pay for working out its settings.
const CHUNK: usize = 16 * BLOCK;

/// The words of the template's `Parameter`, and those of its `Arguments` that follow them.
const PARAMETER_WORDS: usize = 8;
const SHARED_WORDS: usize = 11;

/// Every launch that updates is of one kernel and takes no memory, so none fails unless the first does.
pub fn run(job: &Job<'_>, rule: Rule, inputs: &[Tensor], outputs: &[Tensor]) -> Result<()> {
    let (mut table, pairs) = (inputs[0].clone(), outputs.as_chunks().0);
    let readable = |gradient: &Tensor| {
        let is_turned = gradient.layout.is_dense(Order::F) && !gradient.layout.is_dense(Order::C);
        match is_turned && gradient.length() >= TUNED_LENGTH {
            true => map::dense(job, gradient, gradient.dtype),
            false => Ok(gradient.clone()),
        }
    };
    let gradients = inputs[1..].iter().map(readable).collect::<Result<Vec<_>>>()?;
    let walk = |(gradient, [weights, _]): (&Tensor, &[Tensor; 2])| {
        let mut layouts = [weights.layout.clone(), gradient.layout.clone()];
        coalesce(&mut layouts);
        layouts
    };
    let walks: Vec<_> = gradients.iter().zip(pairs).map(walk).collect();
    let rank = walks.iter().map(|[weights, _]| weights.rank()).fold(1, usize::max);
    let room = if rank == 1 { 1 } else { room_for(rank) };
    let count = (MOST_WORDS - SHARED_WORDS) / (walk_words(room, 2) + PARAMETER_WORDS);
    let present =
        DType::ALL.into_iter().filter(|&dtype| gradients.iter().any(|x| x.dtype == dtype));
    let kind =
        |dtype: DType| format!(" X({}, {}, {})", dtype.code(), stored(dtype), widened(dtype));
    let kinds: String = present.map(kind).collect();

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
        let (mut arguments, mut blocks) = (Arguments::with_room(room, layouts), 0);
        for index in group {
            let Some([weights, state]) = pairs.get(index) else {
                arguments = arguments.words([0; PARAMETER_WORDS]);
                continue;
            };
            let (operands, lanes) =
                ([state, weights, &gradients[index]], WIDEST_PACK / state.dtype.size());
            let is_packed = weights.length().is_multiple_of(lanes)
                && walks[index].iter().all(|layout| layout.strides[..] == [1])
                && operands.iter().all(|x| x.phase(lanes) == 0);
            blocks += weights.length().div_ceil(CHUNK);
            arguments = arguments.operands(operands).words([blocks, is_packed.into()]);
        }
        let steps = [0, 1].map(|axis| table.layout.strides[axis] as usize);
        arguments = arguments.operands([&table]).words(steps).words(flags.map(usize::from));
        job.launch_grid(
            template!("optimizer"),
            format_args!("constexpr int {constants}RULE = {code};\n#define KINDS(X){kinds}"),
            Grid { blocks, threads: BLOCK, shared_bytes: 0 },
            numbers.into_iter().chain(negligible).fold(arguments, Arguments::float),
        )?;
        table.advance(0, count);
    }
    Ok(())
}
