//! Gamma variates, by the method of Marsaglia and Tsang.

use crate::batch::{BATCH, Batch, Pair, map};
use crate::math::{choose, inside, ln, normal};

/// For each element a value and a logarithm. The variate is the value times the exponential of the
/// logarithm, and for a small shape it underflows where they do not.
///
/// `shape` gives the shape from the parameters. It takes two parts of the stream.
pub(crate) fn gamma(
    batch: Batch,
    part: u64,
    parameters: &[Pair],
    shape: fn(Pair) -> f64,
) -> [Pair; BATCH] {
    let count = parameters.len();
    let (mut shapes, mut values, mut both) = ([[0.0; 2]; BATCH], [0.0; BATCH], [[0.0; 2]; BATCH]);
    shapes.iter_mut().zip(parameters).for_each(|(to, &own)| to[0] = shape(own));
    let (shapes, values) = (&shapes[..count], &mut values[..count]);
    let quick = inlined!(|[a, _]: Pair, bits| attempt::<true>(a, bits));
    let full = inlined!(|[a, _]: Pair, bits| attempt::<false>(a, bits));
    batch.until_accepted(part, values, shapes, |_| true, quick, full);
    if shapes.iter().any(|own| own[0] < 1.0) {
        // That of a shape below 1 is one of the shape 1 higher, times a power of a uniform number.
        let boost = inlined!(|[a, _]: Pair, [bits, _]: [u64; 2]| {
            [0.0, choose(a < 1.0, ln(inside(bits)) / a.abs(), 0.0)]
        });
        map(&mut both[..count], shapes, &batch.blocks(part + 1, count), boost);
    }
    both.iter_mut().zip(values).for_each(|(both, value)| both[0] = *value);
    both
}

#[inline(always)]
fn attempt<const IS_SQUEEZE: bool>(shape: f64, bits: [u64; 2]) -> f64 {
    let (d, z) = (choose(shape < 1.0, shape + 1.0, shape) - 1.0 / 3.0, normal(bits));
    let (t, u) = (z * (1.0 / (3.0 * d.sqrt())), inside(bits[1] << 32 | 1 << 31));
    let (root, tt) = (1.0 + t, t * t);
    // The logarithm of the chance of acceptance is 3d times the series of ln(1 + t) from its fourth
    // term on. The series itself serves where the difference would cancel.
    let near = -tt * tt * (0.25 - t * (0.2 - t * (1.0 / 6.0)));
    let rest = choose(tt < 1e-6, near, ln(root.abs()) - t * (1.0 - t * (0.5 - t * (1.0 / 3.0))));
    let is_below =
        if IS_SQUEEZE { u < 1.0 - 0.0331 * (z * z) * (z * z) } else { ln(u) < d * (3.0 * rest) };
    choose((root > 0.0) & is_below, d * (root * root * root), f64::NAN)
}
