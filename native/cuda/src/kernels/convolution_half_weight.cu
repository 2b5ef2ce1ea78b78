// The gradient of the weights, on tensor cores. A block sums a `chunk` of the windows for its filters
// and 16 vectors of terms, into float32 [splits, groups, filters, terms, V]. A warp has 16 filters.

constexpr int FILTERS = BLOCK / 2, DOWN = BLOCK / 8, WINDOWS = 64, COLUMNS = 16 * V;

struct Arguments {
  Packed images;
  // The gradients are [spans, groups, filters, span], in whole vectors.
  Operand gradients, out;
  i64 span_step, group_step, filter_step, filters, windows, terms, chunk;
  Divisor span, runs, columns, groups;
};

struct Tiles {
  struct { Tile<T, FILTERS, WINDOWS> gradients; Tile<T, WINDOWS, COLUMNS> patches; } stages[STAGES];
};

KERNEL {
  Tiles& tiles = shared_tiles<Tiles>();
  // Neighbouring blocks share their windows.
  u32 rest = p.runs.quotient(blockIdx.x), part = p.columns.quotient(rest), group = p.groups.remainder(part);
  int filter = p.runs.remainder(blockIdx.x) * FILTERS, term = p.columns.remainder(rest) * 16;
  int start = p.groups.quotient(part) * p.chunk, end = least(start + p.chunk, p.windows);
  int lane = threadIdx.x % WARP, top = threadIdx.x / WARP * 16, row = threadIdx.x / 8, column = threadIdx.x % 8;
  u32 offsets[2] = {p.images.offset_of(term + column), p.images.offset_of(term + column + 8)};
  auto fetch = [&](int stage, int first) {
    if (first < end) {
      auto& [gradients, patches] = tiles.stages[stage];
      u32 own = first + column * V;
      i64 at = p.span.quotient(own) * p.span_step + group * p.group_step + (filter + row) * p.filter_step + p.span.remainder(own);
      UNROLLED for (int i = 0; i < FILTERS; i += DOWN, at += DOWN * p.filter_step) {
        start_copy(gradients.at(row, column * V) + i * 64, p.gradients.address + at * 2, own < end && filter + row + i < p.filters);
      }
      UNROLLED for (int i = 0; i < WINDOWS; i += DOWN) {
        u32 window = p.images.start_of(group, first + row + i);
        UNROLLED for (int j = 0; j < 2; j++) {
          bool inside = first + row + i < end && term + column + 8 * j < p.terms;
          start_copy(patches.at(row, column * V + 64 * j) + i * 64, p.images.at(window, offsets[j]), inside);
        }
      }
    }
    commit_copies();
  };
  UNROLLED for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage, start + WINDOWS * stage);
  f32 sums[2][COLUMNS / 4] = {};
  for (int first = start, stage = 0; first < end; first += WINDOWS, stage = (stage + 1) % STAGES) {
    await_groups<STAGES - 2>();
    publish_copies();
    __syncthreads();
    Fragments<T, WINDOWS> gradients;
    gradients.read(tiles.stages[stage].gradients, top);
    multiply(sums, gradients, tiles.stages[stage].patches);
    fetch((stage + STAGES - 1) % STAGES, first + WINDOWS * (STAGES - 1));
    await_product<0>(sums);
  }
  UNROLLED for (int r = 0; r < 2; r++) {
    int own = filter + top + lane / 4 + 8 * r;
    u64 line = p.out.address + (((part * p.filters + own) * p.terms + term) * V + lane % 4 * 2) * 4;
    UNROLLED for (int j = 0; j < 16; j++) {
      if (own < p.filters && term + j < p.terms) store<f32, 2>(line, j * V, {{sums[r][2 * j], sums[r][2 * j + 1]}});
    }
  }
}
