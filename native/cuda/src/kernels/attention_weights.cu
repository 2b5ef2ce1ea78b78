// Turns rows of dot products into weights and, if BACKWARD, the weights' gradients into those of the
// scores. A team reads its row twice, the second time from the cache.

#define RESIDENT (sizeof(W) == 8 ? 2 : 4)

// The four are [heads, queries, pitch]. Those that are read have type W and those that are written T,
// and if these are the same so is their memory.
struct Arguments {
  Walk<1, RANK> masks;
  Matrix mask;
  Operand products, gradients, weights, slopes;
  // Query i sees the keys up to i + diagonal.
  i64 first_head, heads, queries, keys, pitch, diagonal, lanes;
  f64 scale;
};

// `mean` is the weighted sum of the weights' gradients.
struct Running {
  W peak, total, mean;

  void raise(W top) {
    W fade = weight_of(peak, top);
    peak = top, total *= fade, mean *= fade;
  }
};

KERNEL {
  constexpr int V = 16 / sizeof(W);
  typedef Pack<W, V> Run;
  for (Team team(p.lanes); team.job < p.heads * p.queries; team.next()) {
    i64 row = team.job % p.queries, line = team.job * p.pitch, end = least(p.keys, row + p.diagonal + 1), at[1];
    p.masks.locate(p.first_head + team.job / p.queries, at);
    auto read = [&](i64 first, Run& scores, Run& gradients) {
      scores = load<W, V>(p.products.address, line + first);
      gradients = BACKWARD ? load<W, V>(p.gradients.address, line + first) : Run{};
      UNROLLED for (int i = 0; i < V; i++) {
        W term = first + i < end ? 0 : -INFINITE;
        if (!same<M, Unmasked> && term == 0) term = term_of(element<M>(p.mask.x.address, at[0] + row * p.mask.row_step + first + i));
        // What belongs to a hidden key may be NaN.
        scores.lanes[i] = term == -INFINITE ? term : fma(scores.lanes[i], (W)p.scale, term);
        if (scores.lanes[i] == -INFINITE) gradients.lanes[i] = 0;
      }
    };
    Running all{-INFINITE, 0, 0};
    Run scores, gradients;
#pragma unroll 2
    for (i64 first = team.lane * V; first < end; first += team.lanes * V) {
      read(first, scores, gradients);
      // A NaN is passed over here, and reaches every result through the total.
      W top = all.peak;
      UNROLLED for (W score : scores.lanes) top = fmax(top, score);
      all.raise(top);
      UNROLLED for (int i = 0; i < V; i++) {
        W weight = weight_of(scores.lanes[i], top);
        all.total += weight, all.mean = fma(weight, gradients.lanes[i], all.mean);
      }
    }
    all.raise(team.fold(all.peak, [](W a, W b) { return fmax(a, b); }));
    all = team.fold(all, [](Running a, Running b) { return a.total += b.total, a.mean += b.mean, a; });
    W inverse = all.total == 0 ? 0 : 1 / all.total, centre = all.mean * inverse;
#pragma unroll 2
    for (i64 first = team.lane * V; first < p.keys; first += team.lanes * V) {
      read(first, scores, gradients);
      UNROLLED for (int i = 0; i < V; i++) {
        bool is_hidden = scores.lanes[i] == -INFINITE;
        scores.lanes[i] = is_hidden ? 0 : weight_of(scores.lanes[i], all.peak) * inverse;
        gradients.lanes[i] = is_hidden ? 0 : scores.lanes[i] * (gradients.lanes[i] - centre);
      }
      store<T, V>(p.weights.address, line + first, convert<T>(scores));
      if (BACKWARD) store<T, V>(p.slopes.address, line + first, convert<T>(gradients));
    }
  }
}
