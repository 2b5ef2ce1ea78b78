// T, which a kernel computes in, is real or complex. R is the type of its parts. A real number is its
// own conjugate, so one algorithm serves both kinds.

template <class V> struct Parts { typedef V Real; typedef f64 Wide; };
template <class V> struct Parts<Complex<V>> { typedef V Real; typedef c128 Wide; };
typedef Parts<T>::Real R;
typedef Parts<T>::Wide Wide;

constexpr bool IS_SINGLE = same<R, f32>;
constexpr R EPSILON = IS_SINGLE ? 0x1p-23 : 0x1p-52;
constexpr R LEAST_NORMAL = IS_SINGLE ? 0x1p-126 : 0x1p-1022;

// The power of two at or below a magnitude, within the range where its reciprocal is normal.
inline R power_of_two(R magnitude) {
  R within = magnitude < LEAST_NORMAL ? LEAST_NORMAL : magnitude;
  within = within > 1 / LEAST_NORMAL ? 1 / LEAST_NORMAL : within;
  if constexpr (IS_SINGLE) return bits<f32>(bits<u32>((f32)within) >> 23 << 23);
  else return bits<f64>(bits<u64>((f64)within) >> 52 << 52);
}

template <class V> auto re(V x) { if constexpr (is_complex<V>) return x.re; else return x; }
template <class V> auto im(V x) { if constexpr (is_complex<V>) return x.im; else return V(0); }
template <class V> V conjugate(V x) { if constexpr (is_complex<V>) return conj(x); else return x; }

template <class V, class Change> V each_part(V x, Change change) {
  if constexpr (is_complex<V>) return V(change(x.re), change(x.im));
  else return change(x);
}

template <class V> V scaled(V x, R factor) { return each_part(x, [=](auto part) { return part * factor; }); }
template <class V> V divided(V x, R divisor) { return each_part(x, [=](auto part) { return part / divisor; }); }
template <class V> V shifted(V x, int shift) { return each_part(x, [=](auto part) { return ldexp(part, shift); }); }

// The sum of the magnitudes of the parts, by which pivots are chosen. That of NaN is infinite.
inline R size_of(T x) {
  R size = is_complex<T> ? fabs(re(x)) + fabs(im(x)) : fabs(re(x));
  return size == size ? size : (R)infinity();
}

// The greater magnitude of the parts, or NaN.
inline R larger_part(T x) { return fabs(im(x)) > fabs(re(x)) || im(x) != im(x) ? fabs(im(x)) : fabs(re(x)); }

// Of the magnitude.
inline R square_of(T x) { return is_complex<T> ? re(x) * re(x) + im(x) * im(x) : re(x) * re(x); }

template <class V> auto magnitude_of(V x) {
  if constexpr (is_complex<V>) return hypot(x.re, x.im);
  else return fabs(x);
}

inline T inverse_of(T x) {
  if (!is_complex<T>) return 1 / re(x);
  R share = 1 / power_of_two(larger_part(x));
  T near_one = scaled(x, share);
  return scaled(divided(conjugate(near_one), square_of(near_one)), share);
}

// That of `frexp`, for the larger part. It is 0 unless that is finite.
inline int exponent_of(T x) {
  int exponent = 0;
  if (isfinite(larger_part(x))) frexp(larger_part(x), &exponent);
  return exponent;
}
