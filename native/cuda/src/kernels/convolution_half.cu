// On tensor cores. A warp has 16 filters.

constexpr int FILTERS = BLOCK / 2, DOWN = BLOCK / 8;

union Tiles {
  struct { Tile<T, FILTERS, 64> weights; Tile<T, PIXELS, 64> pixels; } stages[STAGES];
  Tile<T, FILTERS, PIXELS> results;
};

KERNEL {
  Tiles& tiles = shared_tiles<Tiles>();
  int lane = threadIdx.x % WARP, top = shuffle(threadIdx.x / WARP * 16, 0);
  int row = threadIdx.x / 8, column = threadIdx.x % 8, terms = p.terms;
  Patches<FILTERS, PIXELS / DOWN, DOWN> patches(p, row);
  auto fetch = [&](int stage, int first) {
    if (first < terms) {
      auto& [weights, pixels] = tiles.stages[stage];
      weights.fetch(patches.weights(p) + first * 16, terms * V, p.filters - patches.filter, (terms - first) * V);
      T* own = pixels.at(row, column * V);
      patches.fetch(p, first + column, [=](int i) { return own + i * DOWN * 64; });
    }
    commit_copies();
  };
  UNROLLED for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage, 8 * stage);
  f32 sums[2][PIXELS / 4];
  UNROLLED for (int r = 0; r < 2; r++) {
    f32 bias = patches.bias(p, top + lane / 4 + 8 * r);
    UNROLLED for (f32& sum : sums[r]) sum = bias;
  }
  for (int first = 0, stage = 0; first < terms; first += 8, stage = (stage + 1) % STAGES) {
    await_groups<STAGES - 2>();
    publish_copies();
    __syncthreads();
    multiply(sums, tiles.stages[stage].weights, top, tiles.stages[stage].pixels, true);
    fetch((stage + STAGES - 1) % STAGES, first + 8 * (STAGES - 1));
    await_product<0>(sums);
  }
  __syncthreads();
  tiles.results.put(top, sums);
  int rows = least<int>(16, p.filters - patches.filter - top), pixels = p.pixels - patches.pixel;
  if (p.images.area.size % V == 0 && p.out.address % 16 == 0) {
    int own = lane % 16 * V;
    u64 to = patches.result(p, own) + top * p.images.area.size * 2;
    for (int r = lane / 16; r < rows && own < pixels; r += 2) {
      memory<Four>(to + r * p.images.area.size * 2) = *(Four*)tiles.results.at(top + r, own);
    }
    return;
  }
  for (int own = lane; own < least(PIXELS, pixels); own += WARP) {
    u64 to = patches.result(p, own) + top * p.images.area.size * 2;
    for (int r = 0; r < rows; r++) element<T>(to, r * p.images.area.size) = *tiles.results.at(top + r, own);
  }
}
