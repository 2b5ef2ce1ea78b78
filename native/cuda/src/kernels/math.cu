// Elementwise functions that CUDA lacks, or that one expression cannot give as exactly as the CPU.

#define SIGNS(Half) \
  inline Half operator-(Half a) { return {(u16)(a.bits ^ 0x8000)}; } \
  inline Half fabs(Half a) { return {(u16)(a.bits & 0x7fff)}; }
SIGNS(f16)
SIGNS(bf16)

// A number as the sum of two floats. An exponential magnifies what one alone would lose.
template <class T> struct Wide {
  T high, low;

  static Wide of(f64 high, f64 low) { return {(T)high, (T)(high - (T)high + low)}; }

  Wide operator*(Wide other) const {
    T product = high * other.high;
    return {product, fma(high, other.high, -product) + (high * other.low + low * other.high)};
  }

  Wide operator+(Wide other) const {
    T sum = high + other.high, part = sum - high;
    return {sum, (high - (sum - part)) + (other.high - part) + (low + other.low)};
  }
};

template <class T> T floor_div(T a, T b) {
  T rest = fmod(a, b), nearly = (a - rest) / b - (rest != 0 && (a < 0) != (b < 0));
  return b == 0 ? a / b : copysign(floor(nearly) + (nearly - floor(nearly) > (T)0.5), a / b);
}

template <class T> T log_add_exp(T a, T b) {
  T large = a > b ? a : b, small = a > b ? b : a, gap = a == b ? 0 : small - large;
  T lost = fabs(large) < 1 && gap > -800 ? small - gap - large : 0, power = exp(gap);
  return large + log1p(fma(power, lost, power));
}

// x times the sigmoid of z.
template <class T> T gated(T x, Wide<T> z) {
  // Both signs share their instructions, since a warp usually has both.
  // Far out, the exponential alone would be subnormal before the result is.
  bool far = z.high < -80;
  T power = exp(far ? z.high / 2 : -fabs(z.high));
  T top = z.high < 0 ? fma(x * z.low, power, x * power) : x;
  return copysign(far ? top * power : top / (1 + power), x);
}

template <class T> T silu(T a) { return a < -800 ? (T)-0.0 : gated(a, {a, 0}); }

template <class T> T gelu_tanh(T a) {
  if (fabs(a) > 40 || a == 0) return a < 0 ? (T)-0.0 : a;
  auto linear = Wide<T>::of(1.5957691216057308, -9.96930880911092e-17);
  auto cubic = Wide<T>::of(0.07135481627260025, -6.175149918155315e-19);
  Wide<T> x{a, 0};
  return gated(a, x * (linear + cubic * (x * x)));
}

// Far out, erfc alone would be subnormal before the result is: this is its asymptotic series.
template <class T> __noinline__ T far_gelu(T a) {
  if (fabs(a) > 40) return -0.0;
  auto exponent = Wide<f64>{a, 0} * Wide<f64>{a / -4, 0};
  f64 root = exp(exponent.high), series = 1;
  ROLLED for (int odd = 15; odd > 0; odd -= 2) series = 1 - odd * series / ((f64)a * a);
  series *= -0.3989422804014327;
  return fma(series, 2 * exponent.low, series) * root * root;
}

template <class T> T gelu(T a) {
  if (a < (same<T, f32> ? -12 : -37)) return far_gelu(a);
  auto x = Wide<T>{a, 0} * Wide<T>::of(-0.7071067811865476, 4.833646656726457e-17);
  return a > 40 ? a : a / 2 * fma((T)-1.1283791670955126 * x.low, exp(-x.high * x.high), erfc(x.high));
}

// The derivative of x sigmoid(z) for an odd z, given z and x z' at |x|.
template <class T> T gated_slope(T x, T z, T growth) {
  T power = exp(-z), gate = 1 / (1 + power);
  T below = power == 0 ? 0 : power * gate * fma(-growth, gate, (T)1);
  return x < 0 ? below : 1 - below;
}

template <class T> T silu_slope(T x) { return gated_slope<T>(x, fabs(x), fabs(x)); }

template <class T> T gelu_tanh_slope(T x) {
  T a = fabs(x), linear = 1.5957691216057308, cubic = 0.07135481627260025;
  return gated_slope(x, a * fma(a * a, cubic, linear), a * fma(a * a, 3 * cubic, linear));
}

template <class T> T gelu_slope(T x) {
  if (fabs(x) > 40) return x > 0;
  return fma(x * (T)0.3989422804014327, exp(x * x / -2), erfc(x * (T)-0.7071067811865476) / 2);
}

// The terms come lowest degree first.
template <class T, class... Rest> T polynomial(T x, f64 first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) return first;
  else return fma(polynomial(x, rest...), x, (T)first);
}

// What follows has the fits and the steps of the CPU's `math/gamma.rs`.
template <class T> T stirling_fit(T z) {
  if constexpr (same<T, f32>) return polynomial(z, 0.083333336, -0.0027776987, 0.0007800465);
  else return polynomial(z, 0.08333333333333333, -0.0027777777777740443, 0.0007936507897939822,
      -0.0005952365958109722, 0.0008414714760941705, -0.0018904619118929264, 0.005067585376254391);
}

template <class T> T digamma_fit(T t) {
  if constexpr (same<T, f32>) return polynomial(t, 1.4265838, 0.31561473, -0.06281418, 0.01793546,
      -0.0059121735, 0.0021003876, -0.0008416098, 0.00032399356);
  else return polynomial(t, 1.4265838140477494, 0.315614744109642, -0.06281369492027987,
      0.017935099659936383, -0.005921836374572503, 0.002105524543924437, -0.0007808823631080217,
      0.00029713871374457984, -0.00011492420656051905, 4.492496651485557e-5, -1.7687149686131652e-5,
      7.000860338724493e-6, -2.7791627524531757e-6, 1.0900237953547746e-6, -4.334780253134059e-7,
      2.0863912486498956e-7, -8.415716878902074e-8);
}

template <class T> T digamma_tail_fit(T z) {
  if constexpr (same<T, f32>) return polynomial(z, 0.08333322, -0.008272259);
  else return polynomial(z, 0.08333333333333287, -0.008333333331195571, 0.003968252356593914,
      -0.004166220105280843, 0.007519267231648388, -0.01771573226494119);
}

template <class T> T digamma(T a) {
  T x = a < 0 ? 1 - a : a, whole = floor(x), t = x - whole, inverse = 1 / x, value;
  if (x < 8) {
    auto root = Wide<T>::of(0.46163214496836236, -1.5522348162858677e-17);
    T above = fma(t - root.high - root.low, digamma_fit(t - (T)0.5), (T)(whole > 1)), below = 1 + t;
    for (T step = 2; step < whole; step++) above = fma(above, step + t, below), below *= step + t;
    value = above / below - (whole == 0 ? inverse : 0);
  } else {
    value = log(x) - inverse * fma(inverse, digamma_tail_fit(inverse * inverse), (T)0.5);
  }
  if (!(a < 0)) return value;
  T rest = rint(a) - a, pi = 3.141592653589793;
  return rest == 0 ? INFINITE - INFINITE : value + pi * sinpi((T)0.5 - fabs(rest)) / sinpi(rest);
}

template <class T> T log_beta(T a, T b) {
  T p = fmin(a, b), q = fmax(a, b), far = q, ratio = 1, half = 0.5;
  if (!(a >= 0 && b >= 0)) return INFINITE - INFINITE;
  if (p == 0 || q == INFINITE) return p == 0 ? INFINITE : -INFINITE;
  auto stirling = [](T x) { T inverse = 1 / x; return inverse * stirling_fit(inverse * inverse); };
  if (q < 8) {
    T above = 1, below = 1;
    UNROLLED for (int step = 1; step < 8; step++) above *= p + q + step, below *= q + step;
    ratio = (1 + p / q) * (above / below), far = q + 8;
  }
  T share = p / far, shared = stirling(far) - stirling(far + p) - (far - half) * log1p(share);
  if (p < 8) return fma(p, 1 - log(far + p), log(ratio) + lgamma(p)) + shared;
  return fma(p, log(share / (1 + share)), (T)0.9189385332046728 + stirling(p) - half * log(p)) + shared;
}

// The result of a formula as a 16-bit float.
template <class Half> Half rounded(f32 x) { return {(u16)pair<Half>(x, 0)}; }

// What follows is for 16-bit floats, whose arithmetic would take longer than their loads. Each is
// within 2e-5 of its value. An exponential is the square of `root`, which never needs to be subnormal.

// Within 1 ulp, of a normal number.
inline f32 fast_reciprocal(f32 x) {
#ifdef __CUDACC_RTC__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

// x times the sigmoid of z.
template <class T> T brief_gated(T x, T z) {
  T root = fast_exp2(fabs(z) * (-LOG2_E / 2));
  return fast_reciprocal(fma(root, root, (T)1)) * (z < 0 ? x * root * root : x);
}

template <class T> T brief_sigmoid(T a) { return brief_gated<T>(1, a); }
template <class T> T brief_silu(T a) { return brief_gated(a < -200 ? -200 : a, a); }

template <class T> T brief_gelu_tanh(T a) {
  return brief_gated(a < -200 ? -200 : a, a * fma(a * a, 0.0713548163f, 1.59576912f));
}

// The normal distribution's tail beyond a, times exp(a^2 / 2): a fit from 0 to 15, within 1e-6.
template <class T> T scaled_tail(T a) {
  T t = fast_reciprocal(fma(a, 0.265625f, 1.0f)), sum = fma(t, -0.0670487263f, 0.19097049f);
  sum = fma(t, fma(t, fma(t, sum, -0.0613941035f), 0.139572565f), 0.0841132672f);
  return t * fma(t, fma(t, sum, 0.107926483f), 0.105859664f);
}

template <class T> T brief_gelu(T a) {
  T size = fmin(fabs(a), 20.0f), root = fast_exp2(size * size * (-LOG2_E / 4));
  T part = scaled_tail(size) * root;
  return a < 0 ? -size * part * root : a * fma(-part, root, 1.0f);
}

template <class T> T brief_gelu_slope(T a) {
  T size = fabs(a) > 20 ? 20 : fabs(a), root = fast_exp2(size * size * (-LOG2_E / 4));
  T below = fma(size, -0.398942280f, scaled_tail(size)) * root * root;
  return a < 0 ? below : 1 - below;
}
