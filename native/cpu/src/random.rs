use tandem_base::Result;
use tandem_ops::Request;
use tandem_ops::random::Random;
use tandem_random::{Stream, bernoulli, choice, integers, normal, permutation, uniform};
use tandem_view::{Context, View, ViewMut};

pub(crate) fn run(
    context: Context<'_>,
    member: Random,
    request: &Request<'_>,
    inputs: &[View<'_>],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let Request { ints, floats, .. } = *request;
    let stream = Stream { seed: ints[0] as u64, draw: ints[1] as u64 };
    match member {
        Random::Uniform => uniform(stream, floats[0], floats[1], output),
        Random::Normal => normal(stream, floats[0], floats[1], output),
        Random::Integers => integers(stream, ints[2], ints[3], output),
        Random::Bernoulli => bernoulli(stream, floats[0], output),
        Random::Permutation => {
            let output = output.as_mut_slice().expect("the output is dense");
            permutation(context, stream, ints[2] as usize, output)?;
        }
        Random::Choice => choice(context, stream, &inputs[0], ints[3] != 0, output)?,
    }
    Ok(())
}
