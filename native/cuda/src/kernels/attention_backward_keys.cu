// The gradients of keys and values. Its products are the transposes of the other kernel's.

struct Tiles {
  Tile<T, ROWS, D> key, value;
  Tile<T, STEP, D> query[2], gradient[2];
  Summary summaries[2][STEP];
};

KERNEL {
  Tiles& tiles = shared_tiles<Tiles>();
  u32 runs = ((u32)p.keys + ROWS - 1) / ROWS;
  Head head(p, blockIdx.x / runs);
  int own = blockIdx.x % runs * ROWS, start = own > p.diagonal ? own - p.diagonal : 0, end = p.queries;
  int lane = threadIdx.x % WARP, top = shuffle(threadIdx.x / WARP * 16, 0), row = own + top + lane / 4;
  auto fetch = [&](int first, int to) {
    if (first >= end) return;
    head.fetch(tiles.query[to], FINITE_QUERY, first, end, p.depth);
    head.fetch(tiles.gradient[to], GRADIENT, first, end, p.width);
    int query = first + threadIdx.x;
    if (threadIdx.x < STEP) start_copy(&tiles.summaries[to][threadIdx.x], head.summaries + query * sizeof(Summary), query < end);
  };
  head.fetch(tiles.key, KEY, own, p.keys, p.depth);
  head.fetch(tiles.value, VALUE, own, p.keys, p.width);
  fetch(start, 0);
  f32 of_key[2][D / 4] = {}, of_value[2][D / 4] = {};
  for (int first = start, turn = 0; first < end; first += STEP, turn ^= 1) {
    f32 scores[2][STEP / 4], gradients[2][STEP / 4];
    await_tiles();
    multiply(scores, tiles.key, top, tiles.query[turn]);
    multiply(gradients, tiles.value, top, tiles.gradient[turn]);
    fetch(first + STEP, turn ^ 1);
    await_product<1>(scores);
    bool edge = first + STEP > end || own + ROWS > first + p.diagonal + 1;
    head.score(scores, edge, [=](int r, int j) { return Pack<int, 2>{{first + lane % 4 * 2 + j, row + 8 * r}}; });
    await_product<0>(gradients);
    UNROLLED for (int j = 0; j < STEP / 4; j++) {
      Summary summary = tiles.summaries[turn][j / 2 * 8 + lane % 4 * 2 + j % 2];
      UNROLLED for (int r = 0; r < 2; r++) differentiate(scores[r][j], gradients[r][j], summary);
    }
    Fragments<T, STEP> weights, slopes;
    weights.round(scores), slopes.round(gradients);
    multiply(of_value, weights, tiles.gradient[turn]);
    multiply(of_key, slopes, tiles.query[turn]);
    await_product<1>(of_value);
    await_product<0>(of_key);
  }
  await_tiles();
  head.write(of_key, p.scale, tiles.key, top, OF_KEY, own, p.keys, p.depth);
  head.write(of_value, 1, tiles.value, top, OF_VALUE, own, p.keys, p.width);
}
