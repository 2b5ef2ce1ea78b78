//! Formulas without branches. Each gives a value, and whether that holds.

use tandem_base::Complex;
use tandem_simd::math::{self, Real, mul_add};
use tandem_simd::pulp::Simd;

use crate::scaled;

type Value<T> = (Complex<T>, bool);

/// Whether a sum of squares is far from overflow, and from losing digits to underflow.
#[inline(always)]
fn is_safe<T: Real>(size: T) -> bool {
    (size > T::of(T::pick(1e-30, 1e-290))) & (size < T::of(T::pick(1e36, 1e300)))
}

#[inline(always)]
fn is_finite<T: Real>(z: Complex<T>) -> bool {
    (z.re.abs() < T::INFINITY) & (z.im.abs() < T::INFINITY)
}

#[inline(always)]
fn is_zero<T: Real>(z: Complex<T>) -> bool {
    (z.re == T::ZERO) & (z.im == T::ZERO)
}

/// Part by part, which vectorises where a choice between pairs may not.
#[inline(always)]
fn choose<T: Real>(first: bool, a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(if first { a.re } else { b.re }, if first { a.im } else { b.im })
}

/// |z|².
#[inline(always)]
fn norm<S: Simd, T: Real>(s: S, z: Complex<T>) -> T {
    mul_add(s, z.re, z.re, z.im * z.im)
}

#[inline(always)]
fn mul<S: Simd, T: Real>(s: S, a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(mul_add(s, a.re, b.re, -(a.im * b.im)), mul_add(s, a.re, b.im, a.im * b.re))
}

#[inline(always)]
pub fn abs<S: Simd, T: Real>(s: S, z: Complex<T>) -> (T, bool) {
    (norm(s, z).sqrt(), is_safe(norm(s, z)) | is_zero(z))
}

#[inline(always)]
pub fn sign<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let size = norm(s, z).sqrt();
    (Complex::new(z.re / size, z.im / size), is_safe(norm(s, z)))
}

/// Smith's division, which is exact where that of the parts by a real divisor is.
#[inline(always)]
pub fn div<S: Simd, T: Real>(s: S, a: Complex<T>, b: Complex<T>) -> Value<T> {
    let is_flat = b.re.abs() >= b.im.abs();
    // A steep divisor is turned by -i, and so is the dividend.
    let [a, b] = [
        choose(is_flat, a, Complex::new(a.im, -a.re)),
        choose(is_flat, b, Complex::new(b.im, -b.re)),
    ];
    let slope = b.im / b.re;
    let divisor = mul_add(s, b.im, slope, b.re);
    let (re, im) = (mul_add(s, a.im, slope, a.re), mul_add(s, -a.re, slope, a.im));
    let value = Complex::new(re / divisor, im / divisor);
    (value, is_safe(divisor.abs()) & (is_safe(re.abs() + im.abs()) | is_zero(a)))
}

#[inline(always)]
pub fn sqrt<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let larger = ((z.re.abs() + norm(s, z).sqrt()) * T::of(0.5)).sqrt();
    let smaller = z.im.abs() / (larger + larger);
    let (re, im) = if z.re >= T::ZERO { (larger, smaller) } else { (smaller, larger) };
    (Complex::new(re, im.copysign(z.im)), is_safe(norm(s, z)))
}

/// cos + i sin. The two share their reduction.
#[inline(always)]
pub fn cis<S: Simd, T: Real>(s: S, angle: T) -> Value<T> {
    let ((sine, holds), (cosine, _)) = (math::sin_shortcut(s, angle), math::cos_shortcut(s, angle));
    (Complex::new(cosine, sine), holds & !angle.is_nan())
}

#[inline(always)]
pub fn exp<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let ((unit, is_reduced), (size, is_normal)) = (cis(s, z.im), math::exp_shortcut(s, z.re));
    (scaled(unit, size), is_reduced & is_normal)
}

#[inline(always)]
pub fn expm1<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let ((Complex { re: cosine, im: sine }, holds), (size, is_normal)) =
        (cis(s, z.im), math::exp_shortcut(s, z.re));
    // 1 - cos, without its cancellation.
    let drop = if cosine > T::ZERO { sine * sine / (T::ONE + cosine) } else { T::ONE - cosine };
    let re = mul_add(s, math::expm1(s, z.re), cosine, T::ZERO - drop);
    (Complex::new(re, size * sine), holds & is_normal)
}

/// ln z, where `excess` is |z|² - 1 with the digits that |z|² has lost near 1.
#[inline(always)]
fn log_near<S: Simd, T: Real>(s: S, z: Complex<T>, excess: T) -> Value<T> {
    let square = norm(s, z);
    let is_near = (square > T::of(0.75)) & (square < T::of(1.25));
    let lost = if is_near { excess - (square - T::ONE) } else { T::ZERO };
    let re = (math::log_shortcut(s, square).0 + lost) * T::of(0.5);
    (Complex::new(re, math::atan2(s, z.im, z.re)), is_safe(square))
}

#[inline(always)]
pub fn log<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let (larger, smaller) = (z.re.abs().at_least(z.im.abs()), z.re.abs().at_most(z.im.abs()));
    log_near(s, z, mul_add(s, smaller, smaller, (larger - T::ONE) * (larger + T::ONE)))
}

#[inline(always)]
pub fn log1p<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let excess = mul_add(s, z.im, z.im, z.re * (z.re + T::of(2.0)));
    log_near(s, Complex::new(z.re + T::ONE, z.im), excess)
}

#[inline(always)]
pub fn pow<S: Simd, T: Real>(s: S, a: Complex<T>, b: Complex<T>) -> Value<T> {
    let (logarithm, has_logarithm) = log(s, a);
    let (general, holds) = exp(s, mul(s, b, logarithm));
    // A small whole power is a product, so that it is exact where it can be.
    let one = Complex::new(T::ONE, T::ZERO);
    let (mut product, mut square, mut left) = (one, a, b.re.abs());
    for _ in 0..4 {
        let half = (left * T::of(0.5)).floor();
        product = choose(half + half != left, mul(s, product, square), product);
        (square, left) = (mul(s, square, square), half);
    }
    let (inverse, is_invertible) = div(s, one, product);
    let is_whole = (b.im == T::ZERO) & (b.re.floor() == b.re) & (b.re.abs() < T::of(100.0));
    let whole_holds = (left == T::ZERO) & is_invertible & is_finite(a);
    let value = choose(is_whole, choose(b.re < T::ZERO, inverse, product), general);
    (value, (is_whole & whole_holds) | (!is_whole & holds & has_logarithm))
}

/// sinh x, cosh x, and cis y.
#[inline(always)]
fn hyperbolic<S: Simd, T: Real>(s: S, z: Complex<T>) -> (T, T, Value<T>) {
    let (unit, holds) = cis(s, z.im);
    let is_small = z.re.abs() < T::of(T::pick(40.0, 300.0));
    (math::sinh(s, z.re), math::cosh(s, z.re), (unit, holds & is_small))
}

#[inline(always)]
pub fn sinh<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let (odd, even, (unit, holds)) = hyperbolic(s, z);
    (Complex::new(odd * unit.re, even * unit.im), holds)
}

#[inline(always)]
pub fn cosh<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let (odd, even, (unit, holds)) = hyperbolic(s, z);
    (Complex::new(even * unit.re, odd * unit.im), holds)
}

#[inline(always)]
pub fn tanh<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let (odd, even, (unit, holds)) = hyperbolic(s, z);
    let divisor = mul_add(s, odd, odd, unit.re * unit.re);
    (Complex::new(odd * even / divisor, unit.im * unit.re / divisor), holds)
}

/// The roots of 1 - z and of 1 + z. Kahan's formulas on them subtract nothing of like sign.
#[inline(always)]
fn roots<S: Simd, T: Real>(s: S, z: Complex<T>) -> (Complex<T>, Complex<T>, bool) {
    let (below, first_holds) = sqrt(s, Complex::new(T::ONE - z.re, -z.im));
    let (above, second_holds) = sqrt(s, Complex::new(T::ONE + z.re, z.im));
    (below, above, first_holds & second_holds)
}

#[inline(always)]
pub fn asin<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let (a, b, holds) = roots(s, z);
    let re = math::atan2(s, z.re, a.re * b.re - a.im * b.im);
    (Complex::new(re, math::asinh(s, a.re * b.im - a.im * b.re)), holds)
}

#[inline(always)]
pub fn acos<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let (a, b, holds) = roots(s, z);
    let half = math::atan2(s, a.re, b.re);
    (Complex::new(half + half, math::asinh(s, a.im * b.re - a.re * b.im)), holds)
}

#[inline(always)]
pub fn atanh<S: Simd, T: Real>(s: S, z: Complex<T>) -> Value<T> {
    let (x, y) = (z.re.abs(), z.im);
    let distance = norm(s, Complex::new(T::ONE - x, y));
    let re = math::log1p(s, T::of(4.0) * x / distance) * T::of(0.25);
    let im = math::atan2(s, y + y, mul_add(s, -y, y, (T::ONE - x) * (T::ONE + x))) * T::of(0.5);
    (Complex::new(re.copysign(z.re), im), is_safe(distance))
}
