// Where a quantile lies among `count` sorted numbers: `place`, which is between two positions.
struct Between {
  f64 place;
  i64 below, above;

  Between(f64 fraction, i64 count) {
    i64 last = count ? count - 1 : 0;
    place = last * fraction, below = least((i64)place, last), above = least(below + 1, last);
  }
};

constexpr int FRACTIONS = 16;
