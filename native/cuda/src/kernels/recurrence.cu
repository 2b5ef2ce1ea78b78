// What a step of an LSTM or a GRU shares with its gradient. They take the type T, and V, which divides
// the terms of a sum. All tensors are dense.
//
// A small step makes its own product with the weight, since a launch costs more than that. A warp then
// has 8 rows of the batch and 4 of the weight, and its lanes share the terms.

#define RESIDENT 1

struct Product {
  // With no terms, `given` holds the product.
  Operand left, weight, given;
  i64 terms;

  // Lane 8j + r gets the sum for row `first` + r of the left factor and the weight's row `row_of(j)`.
  template <class Row> T own(i64 first, i64 batch, Row row_of) const {
    int lane = threadIdx.x % WARP;
    T sums[WARP] = {};
    for (int term = lane * V; term < (int)terms; term += WARP * V) {
      Pack<T, V> weights[4], rows[8];
      UNROLLED for (int j = 0; j < 4; j++) weights[j] = load<T, V>(weight.address, row_of(j) * terms + term);
      UNROLLED for (int r = 0; r < 8; r++) rows[r] = load<T, V>(left.address, least(first + r, batch - 1) * terms + term);
      UNROLLED for (int i = 0; i < WARP * V; i++) {
        int n = i % WARP;
        sums[n] = fma(weights[n / 8].lanes[i / WARP], rows[n % 8].lanes[i / WARP], sums[n]);
      }
    }
    // In each round a lane keeps half of its sums, and hands the others to its partner.
    UNROLLED for (int gap = WARP / 2; gap; gap /= 2) {
      UNROLLED for (int n = 0; n < WARP / 2; n++) {
        if (n >= gap) break;
        bool is_upper = lane & gap;
        sums[n] = (is_upper ? sums[n + gap] : sums[n]) + across(is_upper ? sums[n] : sums[n + gap], gap);
      }
    }
    return sums[0];
  }
};
