// Takes RANK and the float type T. For dense [heads, queries, keys], it turns products into weights,
// and the weights' gradients into those of the scores.

enum { NO_MASK, SEEN, ADDED };

struct Arguments {
  Walk<1, RANK> heads;
  Operand mask;
  u64 weights, slopes;
  // Query i sees the keys up to i + diagonal.
  i64 queries, keys, masking, mask_row, mask_column, diagonal, lanes;
  f64 scale;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.heads.length * p.queries; team.next()) {
    i64 row = team.job % p.queries, at[1];
    p.heads.locate(team.job / p.queries, at);
    auto weight = [&](i64 key) -> T& { return element<T>(p.weights, team.job * p.keys + key); };
    auto slope = [&](i64 key) -> T& { return element<T>(p.slopes, team.job * p.keys + key); };
    // A NaN is passed over here, and reaches every result through the total.
    T top = -infinity();
    for (i64 key = team.lane; key < p.keys; key += team.lanes) {
      T term = p.masking == NO_MASK ? 0 : load<T>(p.mask, at[0] + row * p.mask_row + key * p.mask_column);
      bool hides = key > row + p.diagonal || (p.masking == SEEN ? term == 0 : term == -infinity());
      T score = hides ? (T)-infinity() : weight(key) * (T)p.scale + (p.masking == ADDED ? term : 0);
      top = fmax(top, weight(key) = score);
    }
    top = team.fold((f64)top, [](f64 a, f64 b) { return fmax(a, b); });
    // If every key is hidden, the weights have to be zeros and not NaNs.
    T shift = top == -infinity() ? 0 : top;
    f64 total = 0, mean = 0;
    for (i64 key = team.lane; key < p.keys; key += team.lanes) {
      T score = weight(key), power = exp(score - shift);
      // The slope of a hidden value may be NaN.
      mean += slope(key) = score == -infinity() ? 0 : power * slope(key);
      total += weight(key) = power;
    }
    total = team.sum(total);
    T inverse = total == 0 ? 0 : 1 / total, centre = team.sum(mean) * inverse;
    for (i64 key = team.lane; key < p.keys; key += team.lanes) {
      slope(key) = (slope(key) - weight(key) * centre) * inverse;
      weight(key) *= inverse;
    }
  }
}
