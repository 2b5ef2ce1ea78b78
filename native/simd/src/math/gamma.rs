//! The gamma function and its relatives. Below [`LARGE`] a recurrence brings the argument to a
//! polynomial's range, from there on Stirling's series holds, and a negative one is reflected.

use std::f64::consts::PI;

use crate::pulp::Simd;

use super::exp::scale;
use super::power::{wide_exp, wide_log};
use super::real::Polynomial;
use super::wide::Wide;
use super::{Real, log, log1p, mul_add};

const LARGE: u8 = 8;
/// ln √(2π).
const LN_ROOT_TAU: f64 = 0.9189385332046728;

/// (sin(πr) / πr − 1) / r² in r², for |r| up to ½.
#[rustfmt::skip]
const SINC: Polynomial<5, 8> = Polynomial(
    [-1.644934, 0.81174237, -0.19075006, 0.026128072, -0.002255089],
    [
        -1.6449340668482264, 0.8117424252833519, -0.1907518241219414, 0.026147847813081743,
        -0.002346080963525959, 0.00014842817836379502, -6.972961128185442e-6, 2.45918692848767e-7,
    ],
);

/// (1 / Γ(1 + t) − 1) / t, for |t| up to ½.
#[rustfmt::skip]
const RECIPROCAL: Polynomial<8, 15> = Polynomial(
    [
        0.5772157, -0.65587807, -0.042003516, 0.16653955, -0.042180195, -0.009635406, 0.007107844,
        -0.0010934222,
    ],
    [
        0.5772156649015329, -0.6558780715202536, -0.042002635034095515, 0.16653861138224893,
        -0.042197734555520845, -0.009621971526039002, 0.007218943245911219, -0.0011651676268418785,
        -0.0002152416622963602, 0.0001280506240578806, -2.0134955675158432e-5, -1.25227922343303e-6,
        1.1335045193083941e-6, -2.0088990388905633e-7, 4.939613004327888e-9,
    ],
);

/// ln Γ(2 + t) / t, for |t| up to ½.
#[rustfmt::skip]
const LOGARITHM: Polynomial<9, 18> = Polynomial(
    [
        0.42278433, 0.32246703, -0.06735228, 0.020581631, -0.007386178, 0.0028788268, -0.0011858377,
        0.0005703469, -0.00025386186,
    ],
    [
        0.42278433509846713, 0.32246703342411326, -0.0673523010531956, 0.020580808427780335,
        -0.007385551028937974, 0.002890510331036772, -0.0011927539009204018, 0.0005096695153484373,
        -0.00022315497868931946, 9.945767440096764e-5, -4.492371708374659e-5, 2.0505584372896933e-5,
        -9.456338120610123e-6, 4.3847319318293745e-6, -1.9741884532905586e-6, 9.199898075671394e-7,
        -5.812501250599261e-7, 2.7880013392491846e-7,
    ],
);

/// a (ln Γ(a) − (a − ½) ln a + a − ln √(2π)) in 1 / a², for a large a.
#[rustfmt::skip]
const STIRLING: Polynomial<3, 7> = Polynomial(
    [0.083333336, -0.0027776987, 0.0007800465],
    [
        0.08333333333333333, -0.0027777777777740443, 0.0007936507897939822, -0.0005952365958109722,
        0.0008414714760941705, -0.0018904619118929264, 0.005067585376254391,
    ],
);

/// y ψ(y) / (y − its root) in y − 1½, for y from 1 to 2.
#[rustfmt::skip]
const DIGAMMA: Polynomial<8, 17> = Polynomial(
    [
        1.4265838, 0.31561473, -0.06281418, 0.01793546, -0.0059121735, 0.0021003876, -0.0008416098,
        0.00032399356,
    ],
    [
        1.4265838140477494, 0.315614744109642, -0.06281369492027987, 0.017935099659936383,
        -0.005921836374572503, 0.002105524543924437, -0.0007808823631080217, 0.00029713871374457984,
        -0.00011492420656051905, 4.492496651485557e-5, -1.7687149686131652e-5, 7.000860338724493e-6,
        -2.7791627524531757e-6, 1.0900237953547746e-6, -4.334780253134059e-7, 2.0863912486498956e-7,
        -8.415716878902074e-8,
    ],
);

/// a² (ln a − 1 / 2a − ψ(a)) in 1 / a², for a large a.
#[rustfmt::skip]
const DIGAMMA_TAIL: Polynomial<2, 6> = Polynomial(
    [0.08333322, -0.008272259],
    [
        0.08333333333333287, -0.008333333331195571, 0.003968252356593914, -0.004166220105280843,
        0.007519267231648388, -0.01771573226494119,
    ],
);

/// A number that is not negative, as the nearest whole number and the rest.
struct Rounded<T: Real> {
    whole: T,
    rest: T,
    /// The sign bit, if the whole number is odd.
    parity: T::Bits,
}

impl<T: Real> Rounded<T> {
    #[inline(always)]
    fn of(a: T) -> Self {
        // From here on every float is whole.
        let unit = T::of((1u64 << T::FRACTION) as f64);
        let a = a.at_most(unit);
        let whole = a + unit - unit;
        Self { whole, rest: a - whole, parity: (a + unit).bits() << (8 * size_of::<T>() - 1) }
    }

    /// The product of the number less 1, less 2 and so on, down to the factor near `last`.
    #[inline(always)]
    fn falling(&self, last: u8) -> T {
        let mut product = T::ONE;
        for near in last..LARGE {
            let near = T::of(near.into());
            product = product * if near < self.whole { near + self.rest } else { T::ONE };
        }
        product
    }
}

/// sin(πr) / π, for |r| up to ½.
#[inline(always)]
fn sine<S: Simd, T: Real>(s: S, r: T) -> T {
    mul_add(s, r * (r * r), SINC.at(s, r * r), r)
}

/// What ln Γ(a) has beyond the first terms of Stirling's series.
#[inline(always)]
fn stirling<S: Simd, T: Real>(s: S, a: T) -> T {
    let inverse = T::ONE / a;
    inverse * STIRLING.at(s, inverse * inverse)
}

#[inline(always)]
fn is_large<T: Real>(a: T) -> bool {
    a >= T::of(LARGE.into())
}

#[inline(always)]
fn has_sign_bit<T: Real>(x: T) -> bool {
    T::ONE.copysign(x) < T::ZERO
}

/// Γ(x), within 8 ULP. It is exact at the whole numbers whose factorial the type holds.
#[inline(always)]
pub fn gamma<S: Simd, T: Real>(s: S, x: T) -> T {
    let (a, near) = (x.abs(), Rounded::of(x.abs()));
    let reciprocal = mul_add(s, near.rest, RECIPROCAL.at(s, near.rest), T::ONE);
    let product = near.falling(1);

    // Past this both Γ(a) and 1 / Γ(a) have left the type's range.
    let held = a.at_most(T::of(T::pick(50.0, 220.0)));
    let constant = Wide::of([LN_ROOT_TAU, 1.5634177e-8], [LN_ROOT_TAU, -3.8782941580672414e-17]);
    let z = (wide_log(s, held).scaled(s, held - T::of(0.5)))
        .plus(Wide { high: -held, low: T::ZERO })
        .plus(constant)
        .plus(Wide { high: stirling(s, held), low: T::ZERO });
    let sign = T::ONE.copysign(x);
    let (power, octaves) = wide_exp(s, Wide { high: sign * z.high, low: sign * z.low });

    // Γ(−a) = −π / (sin(πa) Γ(1 + a)).
    let sine = -T::with_bits(sine(s, near.rest).bits() ^ near.parity);
    let is_first = near.whole == T::ZERO;
    let (above, below) = match (has_sign_bit(x), is_large(a)) {
        (false, false) => (product, reciprocal * if is_first { a } else { T::ONE }),
        (false, true) => (power, T::ONE),
        (true, false) => (reciprocal, sine * if is_first { T::ONE } else { a * product }),
        (true, true) => (power, sine * a),
    };
    let value = if is_large(a) { scale(above / below, octaves) } else { above / below };
    if (x < T::ZERO) & (near.rest == T::ZERO) { T::NAN } else { value }
}

/// ln |Γ(x)|, within 8 ULP. For a negative x, within 8 epsilons of the larger of that and ln Γ(3 − x).
#[inline(always)]
pub fn log_gamma<S: Simd, T: Real>(s: S, x: T) -> T {
    let (a, rest) = (x.abs(), Rounded::of(x.abs()).rest);
    let direct = log_gamma_shortcut(s, a).0;
    let reflected = -log(s, a * sine(s, rest.abs())) - direct;
    // Nearer to 0 the two are equal, and the product would underflow.
    match (x < T::of(-1e-18), rest == T::ZERO) {
        (true, true) => T::INFINITY,
        (true, false) => reflected,
        (false, _) => direct,
    }
}

#[inline(always)]
pub fn log_gamma_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    let near = Rounded::of(x);
    let (is_low, half) = (near.whole < T::of(2.0), T::of(0.5));
    let divisor = if near.whole == T::ZERO { mul_add(s, x, x, x) } else { x };
    let log = log(s, if is_low | is_large(x) { divisor } else { near.falling(2) });
    let small = mul_add(s, near.rest, LOGARITHM.at(s, near.rest), if is_low { -log } else { log });
    let large = mul_add(s, x - half, log - T::ONE, T::of(LN_ROOT_TAU - 0.5) + stirling(s, x));
    (if is_large(x) { large } else { small }, !has_sign_bit(x))
}

/// ψ(x), within 8 ULP. For a negative x, within 8 epsilons of the larger of that and ln(3 − x).
#[inline(always)]
pub fn digamma<S: Simd, T: Real>(s: S, x: T) -> T {
    let (is_negative, rest) = (x < T::ZERO, Rounded::of(x.abs()).rest);
    let direct = digamma_shortcut(s, if is_negative { T::ONE - x } else { x }).0;
    let cotangent = T::of(PI) * sine(s, T::of(0.5) - rest.abs()) / sine(s, rest);
    match (is_negative, rest == T::ZERO) {
        (true, true) => T::NAN,
        (true, false) => direct + cotangent,
        (false, _) => direct,
    }
}

#[inline(always)]
pub fn digamma_shortcut<S: Simd, T: Real>(s: S, x: T) -> (T, bool) {
    let (whole, half) = (x.floor(), T::of(0.5));
    let t = x - whole;
    let root =
        Wide::<T>::of([0.46163213, 1.243815e-8], [0.46163214496836236, -1.5522348162858677e-17]);
    // The recurrence adds 1 / (1 + t), 1 / (2 + t) and so on. One fraction holds their sum.
    let first = if whole > T::ONE { T::ONE } else { T::ZERO };
    let mut above = mul_add(s, t - root.high - root.low, DIGAMMA.at(s, t - half), first);
    let mut below = T::ONE + t;
    for step in 2..LARGE - 1 {
        let step = T::of(step.into());
        let (factor, term) = if step < whole { (step + t, below) } else { (T::ONE, T::ZERO) };
        (above, below) = (mul_add(s, above, factor, term), below * factor);
    }
    let inverse = T::ONE / x;
    let small = above / below - if whole == T::ZERO { inverse } else { T::ZERO };
    let series = mul_add(s, inverse, DIGAMMA_TAIL.at(s, inverse * inverse), half);
    let large = mul_add(s, -inverse, series, log(s, x));
    (if is_large(x) { large } else { small }, !has_sign_bit(x))
}

/// ln B(a, b), within 16 epsilons of the larger of that and 1. It is NaN for a negative operand.
///
/// The large terms of ln Γ(q) − ln Γ(p + q) are cancelled on paper, so q may be far above p.
#[inline(always)]
pub fn log_beta<S: Simd, T: Real>(s: S, a: T, b: T) -> T {
    let (p, q) = if a < b { (a, b) } else { (b, a) };
    // B(p, q) = B(p, q + 1) (p + q) / q, so many times that q is large.
    let (mut above, mut below) = (T::ONE, T::ONE);
    for step in 1..LARGE {
        let step = T::of(step.into());
        (above, below) = (above * (p + q + step), below * (q + step));
    }
    let ratio = if is_large(q) { T::ONE } else { (T::ONE + p / q) * (above / below) };
    let far = if is_large(q) { q } else { q + T::of(LARGE.into()) };
    let (half, share) = (T::of(0.5), p / far);
    let shared = stirling(s, far) - stirling(s, far + p) - (far - half) * log1p(s, share);
    let first = log(s, if is_large(p) { p } else { ratio });
    let second = log(s, if is_large(p) { share / (T::ONE + share) } else { far + p });
    let own = match is_large(p) {
        true => mul_add(s, p, second, T::of(LN_ROOT_TAU) + stirling(s, p) - half * first),
        false => mul_add(s, p, T::ONE - second, first + log_gamma_shortcut(s, p).0),
    };
    let value = if q == T::INFINITY { -q } else { own + shared };
    let value = if p == T::ZERO { T::INFINITY } else { value };
    if (a >= T::ZERO) & (b >= T::ZERO) { value } else { T::NAN }
}
