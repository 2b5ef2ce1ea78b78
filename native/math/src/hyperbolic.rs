use tandem_simd::pulp::Simd;

use crate::Real;
use crate::exp::moderate_expm1;

/// The hyperbolic tangent, within 3 ULP.
#[inline(always)]
pub fn tanh<S: Simd, T: Real>(s: S, x: T) -> T {
    let a = x.abs().at_most(T::of(20.0));
    let e = moderate_expm1(s, a + a);
    (e / (e + T::of(2.0))).copysign(x)
}
