//! Distributions whose parameters may differ from element to element. All compute in float64.

use tandem_base::Result;
use tandem_base::view::{Context, Scratch, View, ViewMut};
use tandem_ops::law::{Domain, Law};
use tandem_shaping::generate;

use crate::batch::{BATCH, Batch, Pair, map};
use crate::counts::{binomial, poisson};
use crate::distributions::unit;
use crate::gamma::gamma;
use crate::math::{choose, exp, exp_m1, inside, least, ln, ln_complement, normal, turn};
use crate::normal::double;
use crate::{GRAIN, Stream};

/// A count beyond this is cut to it, so that it fits an int64.
const MOST: f64 = 9.2e18;

/// The parameters broadcast to the output.
pub fn variates(
    context: Context<'_>,
    stream: Stream,
    law: Law,
    parameters: [&View<'_>; 2],
    output: &mut ViewMut<'_>,
) -> Result<()> {
    let [first, second] = law.domains();
    let a = Cycle::of(context, parameters[0], first, output)?;
    let b = Cycle::of(context, parameters[1], second, output)?;
    generate(output, GRAIN / 8, |start, values: &mut [f64]| {
        let mut parameters = [[0.0; 2]; BATCH];
        for (out, start) in values.chunks_mut(BATCH).zip((start..).step_by(BATCH)) {
            let parameters = &mut parameters[..out.len()];
            a.copy_to(parameters, 0, start);
            b.copy_to(parameters, 1, start);
            fill(Batch { stream, start }, law, out, parameters);
        }
    });
    Ok(())
}

/// The values of a parameter, which repeat along the output.
enum Cycle {
    One(f64),
    Many(Scratch<f64>),
}

impl Cycle {
    fn of(
        context: Context<'_>,
        view: &View<'_>,
        domain: Domain,
        output: &View<'_>,
    ) -> Result<Self> {
        let mut one = [0.0];
        let cycle = if view.length() == 1 {
            tandem_copy::load_all(view, &mut one)?;
            Self::One(one[0])
        } else {
            let own = view.shape().iter().skip_while(|&&size| size == 1).count();
            let tail = &output.shape()[output.shape().len() - own..];
            let shape = [&view.shape()[..view.shape().len() - own], tail].concat();
            let view = view.with_layout(view.layout().broadcast_to(&shape)?)?;
            let mut values = context.scratch(view.length())?;
            tandem_copy::load_all(&view, &mut values)?;
            Self::Many(values)
        };
        let values = if let Self::Many(values) = &cycle { &values[..] } else { &one };
        // A call that draws nothing reads nothing on a GPU either.
        match values.iter().find(|&&value| !domain.contains(value)) {
            Some(&value) if output.length() > 0 => Err(domain.refusal(value)),
            _ => Ok(cycle),
        }
    }

    fn copy_to(&self, parameters: &mut [Pair], which: usize, start: usize) {
        match self {
            Self::One(value) => parameters.iter_mut().for_each(|own| own[which] = *value),
            Self::Many(values) => {
                let values = values[start % values.len()..].iter().chain(values.iter().cycle());
                parameters.iter_mut().zip(values).for_each(|(own, value)| own[which] = *value);
            }
        }
    }
}

fn fill(batch: Batch, law: Law, out: &mut [f64], parameters: &[Pair]) {
    let count = out.len();
    // By the inverse of the distribution function.
    macro_rules! inverted {
        (|$own:tt, $bits:ident| $value:expr) => {
            map(out, parameters, &batch.values(count), inlined!(|$own: Pair, $bits: u64| $value))
        };
    }
    let gamma = |part, shape| gamma(batch, part, parameters, shape);
    match law {
        Law::Normal | Law::LogNormal => normals(batch, law == Law::LogNormal, out, parameters),
        Law::Exponential => inverted!(|[scale, _], bits| scale * waiting(bits)),
        Law::Laplace => inverted!(|[middle, scale], bits| {
            middle + scale * choose(bits >> 63 == 0, -1.0, 1.0) * waiting(bits << 1)
        }),
        Law::Logistic => inverted!(|[middle, scale], bits| {
            middle + scale * ln(inside(bits) / (1.0 - inside(bits)))
        }),
        Law::Gumbel => inverted!(|[mode, scale], bits| mode - scale * ln(waiting(bits))),
        Law::Cauchy => inverted!(|[middle, scale], bits| {
            let [cos, sin] = turn(bits | 1);
            middle + scale * (sin / cos)
        }),
        Law::Rayleigh => inverted!(|[scale, _], bits| scale * (2.0 * waiting(bits)).sqrt()),
        Law::Weibull => inverted!(|[alpha, _], bits| exp(ln(waiting(bits)) / alpha)),
        Law::Pareto => inverted!(|[alpha, _], bits| exp_m1(waiting(bits) / alpha)),
        Law::Bernoulli => inverted!(|[p, _], bits| choose(unit(bits) < p, 1.0, 0.0)),
        Law::Geometric => {
            inverted!(|[p, _], bits| least((waiting(bits) / -ln_complement(p)).ceil(), MOST))
        }
        Law::Gamma => {
            let scaled = inlined!(|[_, scale]: Pair, x| scale * whole(x));
            map(out, parameters, &gamma(0, |[alpha, _]| alpha), scaled)
        }
        Law::LogGamma => {
            let logarithm = inlined!(|_, [x, boost]: Pair| ln(x) + boost);
            map(out, parameters, &gamma(0, |[alpha, _]| alpha), logarithm)
        }
        Law::ChiSquare => {
            map(out, parameters, &gamma(0, |[df, _]| df * 0.5), inlined!(|_, x| 2.0 * whole(x)))
        }
        Law::StudentT => {
            let (mut spreads, blocks) = ([0.0; BATCH], batch.blocks(2, count));
            let spread = inlined!(|[df, _]: Pair, [x, boost]: Pair| {
                (df * 0.5 / x).sqrt() * exp(-0.5 * boost)
            });
            map(&mut spreads[..count], parameters, &gamma(0, |[df, _]| df * 0.5), spread);
            map(out, &spreads, &blocks, inlined!(|spread: f64, bits| spread * normal(bits)))
        }
        Law::Beta => {
            let share = inlined!(|[x, of_x]: Pair, [y, of_y]: Pair| {
                // The exponential is at most 1, so it cannot overflow.
                let fall = exp(-(of_x - of_y).abs());
                let (x, y) =
                    (x * choose(of_x < of_y, fall, 1.0), y * choose(of_x < of_y, 1.0, fall));
                (0.5 * x) / (0.5 * x + 0.5 * y)
            });
            map(out, &gamma(0, |[a, _]| a), &gamma(2, |[_, b]| b), share)
        }
        Law::Fisher => {
            let (x, y) = (gamma(0, |[a, _]| a * 0.5), gamma(2, |[_, b]| b * 0.5));
            let mut both = [[0.0; 2]; BATCH];
            let boosted = inlined!(|[x, of_x]: Pair, [y, of_y]: Pair| [x * exp(of_x - of_y), y]);
            map(&mut both[..count], &x, &y, boosted);
            map(out, parameters, &both, inlined!(|[a, b]: Pair, [x, y]: Pair| (x / a) / (y / b)))
        }
        Law::Poisson => poisson(batch, out, parameters),
        Law::Binomial => binomial(batch, out, parameters),
        Law::NegativeBinomial => {
            let mut means = [[0.0; 2]; BATCH];
            let mean = inlined!(|[_, p]: Pair, x| [least(whole(x) * ((1.0 - p) / p), MOST), 0.0]);
            map(&mut means[..count], parameters, &gamma(0, |[n, _]| n), mean);
            poisson(batch, out, &means[..count])
        }
    }
}

/// An exponential variate of scale 1.
#[inline(always)]
fn waiting(bits: u64) -> f64 {
    -ln(inside(bits))
}

/// A variate from the two parts that [`gamma`] gives.
#[inline(always)]
fn whole([value, boost]: Pair) -> f64 {
    value * exp(boost)
}

/// The values of [`crate::normal`] in float64, or their exponentials.
fn normals(batch: Batch, is_raised: bool, out: &mut [f64], parameters: &[Pair]) {
    let (values, mut pairs) = (batch.values(out.len()), [[0.0; 2]; BATCH / 2]);
    let (blocks, pairs) = (values.as_chunks().0, &mut pairs[..out.len().div_ceil(2)]);
    map(pairs, blocks, blocks, inlined!(|bits, _| double::pair(bits)));
    let standard = pairs.as_flattened();
    if is_raised {
        map(
            out,
            parameters,
            standard,
            inlined!(|[mean, scale]: Pair, z: f64| exp(mean + scale * z)),
        )
    } else {
        map(out, parameters, standard, inlined!(|[mean, scale]: Pair, z: f64| mean + scale * z))
    }
}
