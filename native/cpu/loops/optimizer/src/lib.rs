//! The step of an optimizer, in one pass over all parameters.

mod formulas;
mod parameter;
mod pass;

use parameter::Parameter;
use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_copy::pool;
use tandem_ops::optimizer::{Rule, tag};

/// The elements in one task: enough to pay for waking a worker.
const TASK: usize = 32 << 10;

/// Takes the operands of the op `optimizerStep`. If it fails, it has written nothing.
pub fn step(
    context: Context<'_>,
    rule: Rule,
    inputs: &[View<'_>],
    outputs: &mut [ViewMut<'_>],
) -> Result<()> {
    let (table, gradients) = (&inputs[0], &inputs[1..]);
    let mut settings = context.scratch::<f64>(table.length())?;
    tandem_copy::load_all(table, &mut settings)?;
    let operands = gradients.iter().zip(outputs.as_chunks().0);
    let parameters = (operands.zip(settings.as_chunks::<{ tag::COLUMNS }>().0))
        .filter(|((gradient, _), _)| gradient.length() > 0)
        .map(|((gradient, [weights, state]), row)| Parameter::new(weights, gradient, state, row));

    let threads = gradients.iter().map(|gradient| gradient.length()).sum::<usize>() / TASK;
    if threads < 2 {
        for parameter in parameters {
            (0..parameter.tasks()).for_each(|task| parameter.update(rule, task));
        }
        return Ok(());
    }
    // Each parameter, after the number of its first task.
    let (mut all, mut tasks) = (Vec::with_capacity(gradients.len()), 0);
    for parameter in parameters {
        let first = tasks;
        tasks += parameter.tasks();
        all.push((first, parameter));
    }
    pool::run_shared(threads, tasks, &|_, task| {
        let (first, parameter) = &all[all.partition_point(|(first, _)| *first <= task) - 1];
        parameter.update(rule, task - first);
    });
    Ok(())
}
