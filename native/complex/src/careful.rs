//! Formulas for any operand, with the special cases of C's Annex G and of the Array API.
//! `complex.cu` has the same ones for a GPU.

use std::f64::consts::{FRAC_PI_2, LN_2};

use libm::{atan2, hypot};

use crate::scaled;

type Z = tandem_base::Complex<f64>;

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;
/// Past this, 1 changes nothing when it is added to a square.
const HUGE: f64 = 1e18;
/// Its root is a power of two too.
const LIFT: f64 = (1u128 << 108) as f64;

/// What to multiply `z` by, so that sums of its parts neither overflow nor are subnormal.
fn balance(z: Z) -> f64 {
    match z.re.abs().max(z.im.abs()) {
        1e300.. => 0.25,
        ..1e-290 => LIFT,
        _ => 1.0,
    }
}

pub fn sign(z: Z) -> Z {
    let unit = |part: f64| if part.is_infinite() { 1f64.copysign(part) } else { 0.0 };
    match (z.re.is_infinite(), z.im.is_infinite()) {
        _ if z == Z::ZERO => Z::ZERO,
        (true, false) | (false, true) => Z::new(unit(z.re), unit(z.im)),
        _ => {
            let z = scaled(z, balance(z));
            let size = hypot(z.re, z.im);
            Z::new(z.re / size, z.im / size)
        }
    }
}

pub fn div(a: Z, b: Z) -> Z {
    if b == Z::ZERO {
        return Z::new(a.re / 0.0, a.im / 0.0);
    }
    let (above, below) = (balance(a), balance(b));
    let scalar = tandem_simd::pulp::Scalar::new();
    scaled(crate::usual::div(scalar, scaled(a, above), scaled(b, below)).0, below / above)
}

pub fn sqrt(z: Z) -> Z {
    let Z { re: x, im: y } = z;
    if y.is_infinite() {
        return Z::new(INFINITY, y);
    }
    let factor = balance(z);
    let half_sum = (x.abs() * factor + hypot(x * factor, y * factor)) / 2.0;
    let larger = half_sum.sqrt() / factor.sqrt();
    let smaller = if larger == 0.0 { 0.0 } else { y.abs() / (larger + larger) };
    let (re, im) = if x >= 0.0 { (larger, smaller) } else { (smaller, larger) };
    Z::new(re, im.copysign(y))
}

pub fn cis(angle: f64) -> Z {
    let (sine, cosine) = libm::sincos(angle);
    Z::new(cosine, sine)
}

/// `z` × eˣ × `share`, which may be finite where eˣ is not.
fn times_exp(z: Z, x: f64, share: f64) -> Z {
    if x < 700.0 {
        return scaled(z, libm::exp(x) * share);
    }
    let root = libm::exp(x / 4.0);
    [root, root, root, root * share].into_iter().fold(z, scaled)
}

pub fn exp(z: Z) -> Z {
    match z {
        Z { re, im: 0.0 } => Z::new(libm::exp(re), z.im),
        Z { re, im } if im.is_finite() => times_exp(cis(im), re, 1.0),
        Z { re: f64::NEG_INFINITY, im } => Z::new(0.0, 0f64.copysign(im)),
        Z { re: INFINITY, .. } => Z::new(INFINITY, NAN),
        _ => Z::new(NAN, NAN),
    }
}

pub fn expm1(z: Z) -> Z {
    let power = exp(z);
    if z.re.abs() < 1.0 {
        let half_sine = libm::sin(z.im / 2.0);
        let re = libm::expm1(z.re) * libm::cos(z.im) + (0.0 - 2.0 * half_sine * half_sine);
        return Z::new(re, power.im);
    }
    Z::new(power.re - 1.0, power.im)
}

/// ln |z|.
fn log_abs(z: Z) -> f64 {
    let (size, factor) = (hypot(z.re, z.im), balance(z));
    if (0.75..1.25).contains(&size) {
        let (larger, smaller) = (z.re.abs().max(z.im.abs()), z.re.abs().min(z.im.abs()));
        return libm::log1p((larger - 1.0) * (larger + 1.0) + smaller * smaller) / 2.0;
    }
    libm::log(hypot(z.re * factor, z.im * factor)) - libm::log(factor)
}

pub fn log(z: Z) -> Z {
    Z::new(log_abs(z), atan2(z.im, z.re))
}

/// The usual form takes every operand near 0.
pub fn log1p(z: Z) -> Z {
    log(Z::new(z.re + 1.0, z.im))
}

pub fn pow(a: Z, b: Z) -> Z {
    if b == Z::ZERO {
        return Z::ONE;
    }
    if a == Z::ZERO {
        return if b.re > 0.0 { Z::ZERO } else { Z::new(NAN, NAN) };
    }
    if b.im != 0.0 || b.re.fract() != 0.0 || b.re.abs() >= 100.0 {
        return exp(b * log(a));
    }
    let (mut product, mut square) = (None, a);
    for bit in 0..7 {
        if b.re.abs() as u32 >> bit & 1 == 1 {
            product = Some(product.map_or(square, |product| product * square));
        }
        square *= square;
    }
    let product = product.expect("the exponent is not 0");
    if b.re < 0.0 { div(Z::ONE, product) } else { product }
}

/// sinh z, or else cosh z.
fn hyperbolic(z: Z, is_odd: bool) -> Z {
    let Z { re: x, im: y } = z;
    let sign = 1f64.copysign(x);
    let (first, second) = match is_odd {
        true => (libm::sinh(x), libm::cosh(x)),
        false => (libm::cosh(x), libm::sinh(x)),
    };
    if y == 0.0 {
        Z::new(first, if is_odd { y } else { y * sign })
    } else if !y.is_finite() {
        let re = if x.is_infinite() || first == 0.0 { first } else { NAN };
        Z::new(re, if second == 0.0 { 0.0 } else { NAN })
    } else if x.abs() > 700.0 {
        let half = times_exp(cis(y), x.abs(), 0.5);
        if is_odd { Z::new(half.re * sign, half.im) } else { Z::new(half.re, half.im * sign) }
    } else {
        let unit = cis(y);
        Z::new(first * unit.re, second * unit.im)
    }
}

pub fn sinh(z: Z) -> Z {
    hyperbolic(z, true)
}

pub fn cosh(z: Z) -> Z {
    hyperbolic(z, false)
}

pub fn tanh(z: Z) -> Z {
    let (Z { re: x, im: y }, unit) = (z, cis(z.im));
    if y == 0.0 {
        Z::new(libm::tanh(x), y)
    } else if x.is_infinite() && !y.is_finite() {
        Z::new(1f64.copysign(x), 0f64.copysign(y))
    } else if !y.is_finite() {
        Z::new(if x == 0.0 { x } else { NAN }, NAN)
    } else if x.abs() > 22.0 {
        let fall = libm::exp(-x.abs());
        Z::new(1f64.copysign(x), 4.0 * unit.im * unit.re * fall * fall)
    } else {
        let odd = libm::sinh(x);
        let divisor = odd * odd + unit.re * unit.re;
        Z::new(odd * libm::cosh(x) / divisor, unit.im * unit.re / divisor)
    }
}

/// asin z and the real part of acos z, whose imaginary part is the negative of the other's.
fn arcs(z: Z) -> (Z, f64) {
    let Z { re: x, im: y } = z;
    if x == 0.0 && y.is_nan() {
        return (z, FRAC_PI_2);
    }
    if x.abs() > HUGE || y.abs() > HUGE {
        return (Z::new(atan2(x, y.abs()), (log_abs(z) + LN_2).copysign(y)), atan2(y.abs(), x));
    }
    let (a, b) = (sqrt(Z::new(1.0 - x, -y)), sqrt(Z::new(1.0 + x, y)));
    let im = libm::asinh(a.re * b.im - a.im * b.re);
    (Z::new(atan2(x, a.re * b.re - a.im * b.im), im), 2.0 * atan2(a.re, b.re))
}

pub fn asin(z: Z) -> Z {
    arcs(z).0
}

pub fn acos(z: Z) -> Z {
    let (sine, re) = arcs(z);
    Z::new(re, -sine.im)
}

pub fn atanh(z: Z) -> Z {
    let (x, y) = (z.re.abs(), z.im);
    let (re, im) = if x > HUGE || y.abs() > HUGE {
        let half = hypot(x / 2.0, y / 2.0);
        let re = if half.is_infinite() { 0.0 } else { x / 4.0 / half / half };
        (re, if re.is_nan() || y.is_nan() { f64::NAN } else { FRAC_PI_2.copysign(y) })
    } else {
        let re = match x {
            0.0 => 0.0,
            1.0 if y.abs() < 1.0 / HUGE => (LN_2 - libm::log(y.abs())) / 2.0,
            _ => libm::log1p(4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)) / 4.0,
        };
        (re, atan2(y + y, (1.0 - x) * (1.0 + x) - y * y) / 2.0)
    };
    Z::new(re.copysign(z.re), im)
}
