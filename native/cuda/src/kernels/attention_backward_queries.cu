// A first pass over the keys makes each query's `Summary`, and a second its gradient.

struct Tiles {
  Tile<T, ROWS, D> query, gradient;
  Tile<T, STEP, D> key[2], value[2];
};

KERNEL {
  Tiles& tiles = shared_tiles<Tiles>();
  // The late queries of a causal head have the most work, so they start first.
  u32 runs = ((u32)p.queries + ROWS - 1) / ROWS;
  Head head(p, blockIdx.x / runs);
  int own = (runs - 1 - blockIdx.x % runs) * ROWS, end = least<int>(p.keys, own + ROWS + p.diagonal), turn = 0;
  int lane = threadIdx.x % WARP, top = shuffle(threadIdx.x / WARP * 16, 0), row = own + top + lane / 4;
  auto fetch = [&](bool finite, int first, int to) {
    u64 keys = finite ? head.row(FINITE_KEY, first) : head.row(KEY, first);
    tiles.key[to].fetch(keys, finite ? p.matrices[FINITE_KEY].row_step : p.matrices[KEY].row_step, end - first, p.depth);
    head.fetch(tiles.value[to], VALUE, first, end, p.width);
  };
  head.fetch(tiles.query, QUERY, own, p.queries, p.depth);
  head.fetch(tiles.gradient, GRADIENT, own, p.queries, p.width);
  fetch(false, 0, 0);
  f32 scores[2][STEP / 4], gradients[2][STEP / 4];
  auto score = [&](int first, bool finite, int next) {
    await_tiles();
    multiply(scores, tiles.query, top, tiles.key[turn]);
    multiply(gradients, tiles.gradient, top, tiles.value[turn]);
    if (next < end) fetch(finite, next, turn ^ 1);
    await_product<1>(scores);
    bool edge = first + STEP > least<int>(end, own + p.diagonal + 1);
    head.score(scores, edge, [=](int r, int j) { return Pack<int, 2>{{row + 8 * r, first + lane % 4 * 2 + j}}; });
    await_product<0>(gradients);
  };

  f32 peaks[2] = {-INFINITE, -INFINITE}, totals[2] = {}, means[2] = {};
  for (int first = 0; first < end; first += STEP, turn ^= 1) {
    bool is_last = first + STEP >= end;
    score(first, is_last, is_last ? 0 : first + STEP);
    UNROLLED for (int r = 0; r < 2; r++) {
      f32 peak = peaks[r];
      UNROLLED for (f32 each : scores[r]) peak = fmax(peak, each);
      peak = fold<4>(peak, [](f32 a, f32 b) { return fmax(a, b); });
      f32 fade = weight_of(peaks[r], peak), total = 0, mean = 0;
      UNROLLED for (int j = 0; j < STEP / 4; j++) {
        f32 weight = weight_of(scores[r][j], peak);
        total += weight;
        if (scores[r][j] != -INFINITE) mean = fma(weight, gradients[r][j], mean);
      }
      peaks[r] = peak, totals[r] = fma(totals[r], fade, total), means[r] = fma(means[r], fade, mean);
    }
  }
  Summary summaries[2];
  UNROLLED for (int r = 0; r < 2; r++) {
    auto add = [](f32 a, f32 b) { return a + b; };
    f32 total = fold<4>(totals[r], add), inverse = total == 0 ? 0 : 1 / total;
    summaries[r] = {peaks[r], inverse, fold<4>(means[r], add) * inverse, 0};
    if (lane % 4 == 0 && row + 8 * r < p.queries) element<Summary>(head.summaries, row + 8 * r) = summaries[r];
  }

  f32 sums[2][D / 4] = {};
  for (int first = 0; first < end; first += STEP, turn ^= 1) {
    score(first, true, first + STEP);
    UNROLLED for (int i = 0; i < STEP / 2; i++) differentiate(scores[i % 2][i / 2], gradients[i % 2][i / 2], summaries[i % 2]);
    Fragments<T, STEP> slopes;
    slopes.round(gradients);
    multiply(sums, slopes, tiles.key[turn]);
    await_product<0>(sums);
  }
  await_tiles();
  head.write(sums, p.scale, tiles.query, top, OF_QUERY, own, p.queries, p.depth);
}
