// Where a quantile lies among `count` sorted numbers: `place`, which is between two positions.
struct Between {
  f64 place;
  i64 below, above;

  Between(f64 fraction, i64 count) {
    i64 last = count ? count - 1 : 0;
    place = last * fraction, below = least((i64)place, last), above = least(below + 1, last);
  }
};

inline f64 midpoint(f64 a, f64 b) { return isfinite(a + b) ? (a + b) / 2 : a / 2 + b / 2; }

// The point at `t` of the way from `a` to `b`, where `t` may be off by `doubt`.
inline f64 interpolated(f64 a, f64 b, f64 t, f64 doubt) {
  if (isfinite(b - a)) return t < 0.5 ? a + (b - a) * t : b - (b - a) * (1 - t);
  return t <= doubt ? a : 1 - t <= doubt ? b : a * (1 - t) + b * t;
}

constexpr int FRACTIONS = 16;
