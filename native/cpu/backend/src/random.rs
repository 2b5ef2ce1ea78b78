use tandem_base::Result;
use tandem_base::view::{Context, View, ViewMut};
use tandem_ops::random::{Args, Distribution::*};
use tandem_random::{Stream, bernoulli, choice, integers, normal, permutation, uniform, variates};

pub(crate) fn run(
    context: Context<'_>,
    args: &Args,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let stream = Stream { seed: args.seed, draw: args.draw };
    match args.distribution {
        Uniform { low, high } => uniform(stream, low, high, output),
        Normal { mean, deviation } => normal(stream, mean, deviation, output),
        Integers { low, high } => integers(stream, low, high, output),
        Bernoulli { probability } => bernoulli(stream, probability, output),
        Permutation { population } => {
            let output = output.as_mut_slice().expect("the output is dense");
            permutation(context, stream, population, output)?;
        }
        Variates(law) => variates(context, stream, law, [&inputs[0], &inputs[1]], output)?,
        Choice { replace } => choice(context, stream, &inputs[0], replace, output)?,
        Categorical { rate, top_k, top_p } => {
            let (how, output) =
                (tandem_random::Categorical { rate, top_k, top_p }, output.as_mut_slice());
            how.run(context, stream, &inputs[0], output.expect("the output is dense"))?;
        }
    }
    Ok(())
}
