//! Runs samples through sections in the transposed direct form II, with their states in registers.
//!
//! A vector has a line in each lane, and gives each the bits that it would get alone.

use bytemuck::{Pod, cast_slice_mut};
use tandem_simd::pulp::{Simd, WithSimd};

use crate::number::Number;

/// The second-order sections that run in one loop, which is enough to hide each one's latency.
const GROUP: usize = 4;

/// Sections of one order, divided by the first coefficient of each denominator.
#[derive(Clone, Copy)]
pub struct Sections<'a> {
    pub order: usize,
    /// For each section, its numerator, and then the negated rest of its denominator.
    pub coefficients: &'a [f64],
}

/// Filters `samples` in place. They and the states are aligned, and have lines side by side.
pub struct Block<'a> {
    pub sections: Sections<'a>,
    pub states: &'a mut [f64],
    pub samples: &'a mut [f64],
    /// Whether there is a vector of lines, or else one.
    pub is_wide: bool,
}

trait Width<S: Simd> {
    type Value: Pod;

    fn splat(simd: S, value: f64) -> Self::Value;
    fn mul_add(simd: S, a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value;
}

struct One;
struct Wide;

impl<S: Simd> Width<S> for One {
    type Value = f64;

    #[inline(always)]
    fn splat(_: S, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn mul_add(simd: S, a: f64, b: f64, c: f64) -> f64 {
        <f64 as Number>::mul_add(simd, a, b, c)
    }
}

impl<S: Simd> Width<S> for Wide {
    type Value = S::f64s;

    #[inline(always)]
    fn splat(simd: S, value: f64) -> S::f64s {
        simd.splat_f64s(value)
    }

    #[inline(always)]
    fn mul_add(simd: S, a: S::f64s, b: S::f64s, c: S::f64s) -> S::f64s {
        f64::mul_add_lanes(simd, [a, b, c])
    }
}

impl WithSimd for Block<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if !S::IS_SCALAR && self.is_wide {
            self.run::<S, Wide>(simd)
        } else {
            self.run::<S, One>(simd)
        }
    }
}

impl Block<'_> {
    #[inline(always)]
    fn run<S: Simd, W: Width<S>>(self, simd: S) {
        let Sections { order, coefficients } = self.sections;
        let (states, samples) = (cast_slice_mut(self.states), cast_slice_mut(self.samples));
        let (size, group) = (2 * order + 1, if order == 2 { GROUP } else { 1 });
        for (index, coefficients) in coefficients.chunks(group * size).enumerate() {
            let states = &mut states[index * group * order..];
            macro_rules! shapes {
                ($($count:literal x $order:literal),+) => {
                    match (coefficients.len() / size, order) {
                        $(($count, $order) => {
                            fixed::<S, W, $count, $order>(simd, coefficients, states, samples)
                        })+
                        _ => any::<S, W>(simd, coefficients, &mut states[..order], samples),
                    }
                };
            }
            shapes!(1 x 1, 1 x 2, 2 x 2, 3 x 2, 4 x 2, 1 x 3, 1 x 4, 1 x 5, 1 x 6, 1 x 7, 1 x 8);
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the states in registers")]
#[inline(always)]
fn fixed<S: Simd, W: Width<S>, const COUNT: usize, const ORDER: usize>(
    simd: S,
    coefficients: &[f64],
    states: &mut [W::Value],
    samples: &mut [W::Value],
) {
    let zero = W::splat(simd, 0.0);
    let (mut gain, [mut b, mut a, mut z]) = ([zero; COUNT], [[[zero; ORDER]; COUNT]; 3]);
    for s in 0..COUNT {
        let own = &coefficients[s * (2 * ORDER + 1)..];
        gain[s] = W::splat(simd, own[0]);
        for k in 0..ORDER {
            (b[s][k], a[s][k]) = (W::splat(simd, own[1 + k]), W::splat(simd, own[1 + ORDER + k]));
            z[s][k] = states[s * ORDER + k];
        }
    }
    for sample in samples {
        for s in 0..COUNT {
            let (x, y) = (*sample, W::mul_add(simd, gain[s], *sample, z[s][0]));
            for k in 0..ORDER {
                let next = if k + 1 < ORDER { z[s][k + 1] } else { zero };
                z[s][k] = W::mul_add(simd, a[s][k], y, W::mul_add(simd, b[s][k], x, next));
            }
            *sample = y;
        }
    }
    for s in 0..COUNT {
        for k in 0..ORDER {
            states[s * ORDER + k] = z[s][k];
        }
    }
}

/// One section of any order, whose state stays in memory.
#[inline(always)]
fn any<S: Simd, W: Width<S>>(
    simd: S,
    coefficients: &[f64],
    z: &mut [W::Value],
    samples: &mut [W::Value],
) {
    let (zero, gain, order) = (W::splat(simd, 0.0), W::splat(simd, coefficients[0]), z.len());
    let (b, a) = (&coefficients[1..][..order], &coefficients[1 + order..][..order]);
    for sample in samples {
        let x = *sample;
        *sample = W::mul_add(simd, gain, x, z.first().copied().unwrap_or(zero));
        for k in 0..order {
            let next = if k + 1 < order { z[k + 1] } else { zero };
            let fed = W::mul_add(simd, W::splat(simd, b[k]), x, next);
            z[k] = W::mul_add(simd, W::splat(simd, a[k]), *sample, fed);
        }
    }
}
