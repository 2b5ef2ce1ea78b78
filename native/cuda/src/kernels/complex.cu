// Quotients and elementary functions of complex numbers, with the special cases of C's Annex G and of
// the Array API. They follow the CPU's `careful.rs`, but stay in the precision of their operands.

template <class R> constexpr R by_width(f64 single, f64 wide) { return same<R, f32> ? single : wide; }
template <class R> constexpr R HUGE_PART = 1e18;
template <class R> constexpr R LN_2 = 0.6931471805599453;
template <class R> constexpr R HALF_PI = 1.5707963267948966;
template <class R> R no_number() { return bits<f32>(0x7fc00000u); }

template <class R> Complex<R> scaled(Complex<R> z, R factor) { return {z.re * factor, z.im * factor}; }
template <class R> Complex<R> swapped(Complex<R> z) { return {z.im, z.re}; }
template <class R> Complex<R> rint(Complex<R> z) { return {rint(z.re), rint(z.im)}; }
template <class R> Complex<R> cis(R angle) { return {cos(angle), sin(angle)}; }
template <class R> R fabs(Complex<R> z) { return hypot(z.re, z.im); }

// What to multiply z by, so that sums of its parts neither overflow nor are subnormal.
template <class R> R balance(Complex<R> z) {
  R size = fmax(fabs(z.re), fabs(z.im));
  return size > by_width<R>(1e36, 1e300) ? (R)0.25 : size < by_width<R>(1e-30, 1e-290) ? by_width<R>(0x1p50, 0x1p108) : 1;
}

template <class R> Complex<R> sign(Complex<R> z) {
  if (z == Complex<R>(0)) return R(0);
  bool is_wide = isinf(z.re), is_tall = isinf(z.im);
  if (is_wide != is_tall) return {is_wide ? copysign((R)1, z.re) : 0, is_tall ? copysign((R)1, z.im) : 0};
  z = scaled(z, balance(z));
  return {z.re / fabs(z), z.im / fabs(z)};
}

// Smith's division. A steep divisor is turned by -i, and so is the dividend.
template <class R> Complex<R> operator/(Complex<R> a, Complex<R> b) {
  if (b == Complex<R>(0)) return {a.re / fabs(b.re), a.im / fabs(b.re)};
  R above = balance(a), below = balance(b);
  a = scaled(a, above), b = scaled(b, below);
  if (!(fabs(b.re) >= fabs(b.im))) a = {a.im, -a.re}, b = {b.im, -b.re};
  R slope = b.im / b.re, divisor = fma(b.im, slope, b.re);
  return scaled<R>({fma(a.im, slope, a.re) / divisor, fma(-a.re, slope, a.im) / divisor}, below / above);
}

template <class R> Complex<R> sqrt(Complex<R> z) {
  if (isinf(z.im)) return {fabs(z.im), z.im};
  R factor = balance(z), larger = sqrt((fabs(z.re) * factor + fabs(scaled(z, factor))) / 2) / sqrt(factor);
  R smaller = larger == 0 ? 0 : fabs(z.im) / (larger + larger);
  return {z.re >= 0 ? larger : smaller, copysign(z.re >= 0 ? smaller : larger, z.im)};
}

// z times e^x times a share, which may be finite where e^x is not.
template <class R> Complex<R> times_exp(Complex<R> z, R x, R share) {
  if (x < by_width<R>(88, 700)) return scaled(z, exp(x) * share);
  R root = exp(x / 4);
  return scaled(scaled(scaled(scaled(z, root), root), root), root * share);
}

template <class R> Complex<R> exp(Complex<R> z) {
  if (z.im == 0) return {exp(z.re), z.im};
  if (isfinite(z.im) || !isinf(z.re)) return times_exp<R>(cis(z.im), z.re, 1);
  return z.re < 0 ? Complex<R>(0, copysign((R)0, z.im)) : Complex<R>(z.re, no_number<R>());
}

template <class R> Complex<R> expm1(Complex<R> z) {
  Complex<R> power = exp(z);
  R half_sine = sin(z.im / 2);
  return {fabs(z.re) < 1 ? fma(expm1(z.re), cos(z.im), 0 - 2 * half_sine * half_sine) : power.re - 1, power.im};
}

template <class R> R log_abs(Complex<R> z) {
  R factor = balance(z), size = fabs(scaled(z, factor));
  R larger = fmax(fabs(z.re), fabs(z.im)), smaller = fmin(fabs(z.re), fabs(z.im));
  if (size > (R)0.6 && size < (R)1.6) return log1p(fma(smaller, smaller, (larger - 1) * (larger + 1))) / 2;
  return log(size) - log(factor);
}

template <class R> Complex<R> log(Complex<R> z) { return {log_abs(z), atan2(z.im, z.re)}; }
template <class R> Complex<R> log2(Complex<R> z) { return scaled<R>(log(z), 1.4426950408889634); }
template <class R> Complex<R> log10(Complex<R> z) { return scaled<R>(log(z), 0.4342944819032518); }

template <class R> Complex<R> log1p(Complex<R> z) {
  if (!(fabs(z.re) < (R)0.5 && fabs(z.im) < (R)0.5)) return log(Complex<R>(z.re + 1, z.im));
  return {log1p(fma(z.im, z.im, z.re * (z.re + 2))) / 2, atan2(z.im, z.re + 1)};
}

template <class R> Complex<R> pow(Complex<R> a, Complex<R> b) {
  Complex<R> zero = R(0), product = R(1);
  if (b == zero) return product;
  if (a == zero) return b.re > 0 ? zero : Complex<R>(no_number<R>(), no_number<R>());
  if (b.im != 0 || trunc(b.re) != b.re || fabs(b.re) >= 100) return exp(b * log(a));
  bool has_begun = false;
  ROLLED for (int n = fabs(b.re); n; n >>= 1, a = a * a) {
    if (n & 1) product = has_begun ? product * a : a, has_begun = true;
  }
  return b.re < 0 ? Complex<R>(1) / product : product;
}

// sinh z, or else cosh z.
template <bool ODD, class R> Complex<R> hyperbolic(Complex<R> z) {
  R sign = copysign((R)1, z.re), odd = sinh(z.re), even = cosh(z.re), first = ODD ? odd : even, second = ODD ? even : odd;
  if (z.im == 0) return {first, ODD ? z.im : z.im * sign};
  if (!isfinite(z.im)) return {isinf(z.re) || first == 0 ? first : no_number<R>(), second == 0 ? 0 : no_number<R>()};
  Complex<R> unit = cis(z.im);
  if (!(fabs(z.re) > by_width<R>(88, 700))) return {first * unit.re, second * unit.im};
  unit = times_exp<R>(unit, fabs(z.re), 0.5);
  return {ODD ? unit.re * sign : unit.re, ODD ? unit.im : unit.im * sign};
}

template <class R> Complex<R> tanh(Complex<R> z) {
  R one = copysign((R)1, z.re);
  if (z.im == 0) return {tanh(z.re), z.im};
  if (!isfinite(z.im)) {
    return isinf(z.re) ? Complex<R>(one, copysign((R)0, z.im)) : Complex<R>(z.re == 0 ? z.re : no_number<R>(), no_number<R>());
  }
  Complex<R> unit = cis(z.im);
  if (fabs(z.re) > 22) {
    R fall = exp(-fabs(z.re));
    return {one, 4 * unit.im * unit.re * fall * fall};
  }
  R odd = sinh(z.re), divisor = fma(odd, odd, unit.re * unit.re);
  return {odd * cosh(z.re) / divisor, unit.im * unit.re / divisor};
}

// asin z, or else acos z, by Kahan's formulas.
template <bool SINE, class R> Complex<R> arc(Complex<R> z) {
  R x = z.re, y = z.im, re, im;
  if (x == 0 && y != y) {
    re = SINE ? x : HALF_PI<R>, im = y;
  } else if (fabs(x) > HUGE_PART<R> || fabs(y) > HUGE_PART<R>) {
    re = SINE ? atan2(x, fabs(y)) : atan2(fabs(y), x), im = copysign(log_abs(z) + LN_2<R>, y);
  } else {
    Complex<R> a = sqrt(Complex<R>(1 - x, -y)), b = sqrt(Complex<R>(1 + x, y));
    re = SINE ? atan2(x, a.re * b.re - a.im * b.im) : 2 * atan2(a.re, b.re), im = asinh(a.re * b.im - a.im * b.re);
  }
  return {re, SINE ? im : -im};
}

template <class R> Complex<R> atanh(Complex<R> z) {
  R x = fabs(z.re), y = z.im, re, im;
  if (x > HUGE_PART<R> || fabs(y) > HUGE_PART<R>) {
    R half = hypot(x / 2, y / 2);
    re = isinf(half) ? 0 : x / 4 / half / half;
    im = y != y ? y : re != re ? re : copysign(HALF_PI<R>, y);
  } else {
    if (x == 1 && fabs(y) < 1 / HUGE_PART<R>) re = (LN_2<R> - log(fabs(y))) / 2;
    else re = x == 0 ? 0 : log1p(4 * x / fma(1 - x, 1 - x, y * y)) / 4;
    im = atan2(y + y, (1 - x) * (1 + x) - y * y) / 2;
  }
  return {copysign(re, z.re), im};
}

template <class R> Complex<R> sinh(Complex<R> z) { return hyperbolic<true>(z); }
template <class R> Complex<R> cosh(Complex<R> z) { return hyperbolic<false>(z); }
template <class R> Complex<R> sin(Complex<R> z) { return swapped(sinh(swapped(z))); }
template <class R> Complex<R> cos(Complex<R> z) { return cosh(Complex<R>(-z.im, z.re)); }
template <class R> Complex<R> tan(Complex<R> z) { return swapped(tanh(swapped(z))); }
template <class R> Complex<R> asin(Complex<R> z) { return arc<true>(z); }
template <class R> Complex<R> acos(Complex<R> z) { return arc<false>(z); }
template <class R> Complex<R> atan(Complex<R> z) { return swapped(atanh(swapped(z))); }
template <class R> Complex<R> asinh(Complex<R> z) { return swapped(asin(swapped(z))); }

template <class R> Complex<R> acosh(Complex<R> z) {
  Complex<R> angle = acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}
