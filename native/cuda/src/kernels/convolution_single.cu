// In float32. A warp is 4 x 8 lanes, and each lane has 8 filters and 8 pixels.

constexpr int FILTERS = BLOCK / 2, DOWN = BLOCK / 4, TERMS = 16;

KERNEL {
  // The padding puts the rows that a warp reads together in different banks.
  struct Stage { alignas(16) f32 weights[FILTERS][TERMS + 4], pixels[PIXELS][TERMS + 4]; };
  auto& stages = dynamic_shared<Stage[STAGES]>();
  int row = threadIdx.x / 4, column = threadIdx.x % 4, terms = p.terms;
  Patches<FILTERS, PIXELS / DOWN, DOWN> patches(p, row);
  auto fetch = [&](int stage, int first) {
    if (first < terms) {
      UNROLLED for (int i = row; i - row < FILTERS; i += DOWN) {
        bool inside = patches.filter + i < p.filters && first + column < terms;
        start_copy(&stages[stage].weights[i][column * V], patches.weights(p) + (i * terms + first + column) * 16ull, inside);
      }
      patches.fetch(p, first + column, [&](int i) { return &stages[stage].pixels[row + i * DOWN][column * V]; });
    }
    commit_copies();
  };
  UNROLLED for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage, 4 * stage);
  // Neighbouring lanes read the same vector, which shared memory then serves twice as fast.
  int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  int down = warp / 2 * 32 + lane % 2 + lane / 16 * 2, side = warp % 2 * 64 + lane / 2 % 8;
  f32 sums[8][8] = {};
  for (int first = 0, stage = 0; first < terms; first += 4, stage = (stage + 1) % STAGES) {
    await_groups<STAGES - 2>();
    __syncthreads();
    fetch((stage + STAGES - 1) % STAGES, first + 4 * (STAGES - 1));
    UNROLLED for (int k = 0; k < TERMS; k += 4) {
      Four a[8];
      UNROLLED for (int f = 0; f < 8; f++) a[f] = (Four&)stages[stage].weights[down + 4 * f][k];
      UNROLLED for (int j = 0; j < 8; j++) {
        Four b = (Four&)stages[stage].pixels[side + 8 * j][k];
        UNROLLED for (int i = 0; i < 32; i++) sums[i % 8][j] = fma(a[i % 8].lanes[i / 8], b.lanes[i / 8], sums[i % 8][j]);
      }
    }
  }
  f32 biases[8];
  UNROLLED for (int f = 0; f < 8; f++) biases[f] = patches.bias(p, down + 4 * f);
  UNROLLED for (int j = 0; j < 8; j++) {
    if (patches.pixel + side + 8 * j >= p.pixels) break;
    u64 to = patches.result(p, side + 8 * j) + down * p.images.area.size * 4;
    UNROLLED for (int f = 0; f < 8; f++) {
      if (patches.filter + down + 4 * f < p.filters) element<f32>(to, 4 * f * p.images.area.size) = sums[f][j] + biases[f];
    }
  }
}
