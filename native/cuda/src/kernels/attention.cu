// Takes RANK, the float type T, and bounds on the features of a key and a value: DEPTH and WIDTH.
// A thread keeps one query and its sums in registers. Its neighbours have the same head, so a key
// comes from memory once for a whole warp.

struct Matrix {
  Operand x;
  i64 row_step, column_step;

  T at(i64 start, i64 row, i64 column) const {
    return element<T>(x.address, start + row * row_step + column * column_step);
  }
};

enum { NO_MASK, SEEN, ADDED };

// Summing each run of keys apart keeps the error of a long sum small.
constexpr int RUN = 64;

struct Arguments {
  Walk<5, RANK> heads;
  Matrix query, key, value, mask, out;
  // Query i sees the keys up to i + diagonal.
  i64 queries, keys, depth, width, masking, diagonal;
  f64 scale;
};

KERNEL {
  for (Team team; team.job < p.heads.length * p.queries; team.next()) {
    i64 row = team.job % p.queries, at[5];
    p.heads.locate(team.job / p.queries, at);
    T query[DEPTH], sums[WIDTH] = {}, peak = -infinity(), total = 0;
#pragma unroll
    for (int i = 0; i < DEPTH; i++) query[i] = i < p.depth ? p.query.at(at[0], row, i) : 0;
    i64 seen = least(row + 1 + p.diagonal, p.keys);
    for (i64 first = 0; first < seen; first += RUN) {
      T scores[RUN], top = peak;
      int count = least(RUN, seen - first);
      // A bit for each key. What a hidden one holds, be it NaN, must not reach the result.
      u64 hidden = 0;
      for (int k = 0; k < count; k++) {
        T score = 0;
#pragma unroll
        for (int i = 0; i < DEPTH; i++) {
          if (i < p.depth) score = fma(query[i], p.key.at(at[1], first + k, i), score);
        }
        score *= (T)p.scale;
        if (p.masking != NO_MASK) {
          T term = load<T>(p.mask.x, at[3] + row * p.mask.row_step + (first + k) * p.mask.column_step);
          bool hides = p.masking == ADDED ? term == -infinity() : term == 0;
          score = hides ? (T)-infinity() : p.masking == ADDED ? score + term : score;
          hidden |= (u64)hides << k;
        }
        // A NaN is passed over here, and reaches every result through its weight.
        top = fmax(top, scores[k] = score);
      }
      // While every key is hidden, the weights have to be zeros and not NaNs.
      T shift = top == -infinity() ? 0 : top, fade = exp(peak - shift), part = 0;
      for (int k = 0; k < count; k++) part += scores[k] = exp(scores[k] - shift);
      total = fma(total, fade, part);
      peak = top;
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        T sum = 0;
        for (int k = 0; k < count && i < p.width; k++) {
          sum = fma(scores[k], p.value.at(at[2], first + k, i), sum);
        }
        // A hidden value was multiplied by 0, which gives NaN unless it is finite.
        if (hidden && sum != sum) {
          sum = 0;
          for (int k = 0; k < count; k++) {
            if (!(hidden >> k & 1)) sum = fma(scores[k], p.value.at(at[2], first + k, i), sum);
          }
        }
        sums[i] = fma(sums[i], fade, sum);
      }
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (i < p.width) store(p.out.x, at[4] + row * p.out.row_step + i, total == 0 ? 0 : sums[i] / total);
    }
  }
}
