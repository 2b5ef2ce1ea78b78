// What normalisation and its gradients share. It takes the float type T.

struct Statistics { f64 mean, deviation; };

// Of the line whose elements `x` gives. The whole team calls.
template <class Line>
Statistics statistics(const Team& team, Line x, i64 length, bool centered, f64 epsilon) {
  f64 mean = 0, squares = 0;
  if (centered) {
    for (i64 i = team.lane; i < length; i += team.lanes) mean += x(i);
    mean = team.sum(mean) / length;
  }
  for (i64 i = team.lane; i < length; i += team.lanes) {
    f64 distance = x(i) - mean;
    squares = fma(distance, distance, squares);
  }
  return {mean, sqrt(team.sum(squares) / length + epsilon)};
}

// Subtracts a mean and divides by a deviation. In memory it is a row of T[lines, 3].
struct Standard {
  // The mean in two parts, since float32 may not tell it from the values around it.
  T high, low, scale;

  explicit Standard(Statistics line)
      : high(line.mean), low((high - line.mean) / line.deviation), scale(1 / line.deviation) {}

  Standard(u64 table, i64 line) : high(element<T>(table, 3 * line)),
      low(element<T>(table, 3 * line + 1)), scale(element<T>(table, 3 * line + 2)) {}

  void save(u64 table, i64 line) const {
    element<T>(table, 3 * line) = high;
    element<T>(table, 3 * line + 1) = low;
    element<T>(table, 3 * line + 2) = scale;
  }

  T of(T x) const { return fma(x - high, scale, low); }
};
