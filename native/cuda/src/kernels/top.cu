// Takes RANK, N and PACKS. The first k of each line, for k up to BLOCK. A block holds a tile in
// registers and writes its first k in order. The lists of a line's tiles, side by side, are a shorter
// line for the next launch, which finds their indices in `from`. If N is over 1, lines are
// contiguous, aligned, and of whole packs.

constexpr int TILE = BLOCK * N * PACKS, ROOM = 2 * BLOCK;

struct Arguments {
  Walk<2, RANK> lines;
  Operand x, from, values, indices;
  Ranking ranking;
  i64 length, x_step, out_step, splits, k;
};

// A bitonic network over the warp.
inline K sorted_over_lanes(K x) {
  int lane = threadIdx.x % WARP;
  UNROLLED for (int size = 2; size <= WARP; size *= 2) {
    UNROLLED for (int gap = size / 2; gap; gap /= 2) {
      K other = shuffle(x, lane ^ (gap == size / 2 ? size - 1 : gap));
      x = (other < x) == !(lane & gap) ? other : x;
    }
  }
  return x;
}

KERNEL {
  __shared__ K kept[ROOM], bests[BLOCK / WARP], guesses[BLOCK / WARP];
  __shared__ u16 places[ROOM];
  __shared__ u32 count;
  int t = threadIdx.x;
  i64 split = blockIdx.x % (u32)p.splits, step = N > 1 ? 1 : p.x_step, at[2];
  p.lines.locate(blockIdx.x / (u32)p.splits, at);
  i64 start = at[0] + split * TILE * step;
  int valid = least<i64>(TILE, p.length - split * TILE), wanted = least<int>(p.k, valid);

  Pack<S, N> x[PACKS] = {};
  UNROLLED for (int j = 0; j < PACKS; j++) {
    if ((j * BLOCK + t) * N < valid) x[j] = load<S, N>(p.x.address, start + (j * BLOCK + t) * N * step);
  }
  K ranks[PACKS][N], best = ~(K)0;
  UNROLLED for (int j = 0; j < PACKS; j++) {
    UNROLLED for (int n = 0; n < N; n++) {
      ranks[j][n] = p.ranking.of(x[j].lanes[n], (j * BLOCK + t) * N >= valid);
      best = least(best, ranks[j][n]);
    }
  }
  // Each full warp has its share of k within its guess, so the worst guess admits k.
  int full = least(valid / (N * WARP), BLOCK / WARP), share = full ? (wanted - 1) / full : WARP;
  best = sorted_over_lanes(best);
  if (t % WARP == 0) bests[t / WARP] = best;
  if (t % WARP == share) guesses[t / WARP] = best;
  __syncthreads();
  K low = ~(K)0, high = share < WARP ? 0 : ~(K)0;
  UNROLLED for (int warp = 0; warp < BLOCK / WARP; warp++) {
    low = least(low, bests[warp]);
    if (warp < full && share < WARP && guesses[warp] > high) high = guesses[warp];
  }

  // Admits what comes before `bar`, and its ties up to `last`. On random data the first try does.
  // If it admits more than there is room for, bisection finds another bar, and then another `last`.
  K bar = high;
  int early = 0, late = valid - 1, last = late, found;
  ROLLED while (true) {
    if (t == 0) count = 0;
    __syncthreads();
    UNROLLED for (int j = 0; j < PACKS; j++) {
      UNROLLED for (int n = 0; n < N; n++) {
        if (ranks[j][n] > bar) continue;
        if (ranks[j][n] == bar && (j * BLOCK + t) * N + n > last) continue;
        u32 slot = atomicAdd(&count, 1u);
        if (slot < ROOM) kept[slot] = ranks[j][n], places[slot] = (j * BLOCK + t) * N + n;
      }
    }
    __syncthreads();
    found = count;
    if (found >= wanted && found <= ROOM) break;
    if (low < high) {
      if (found < wanted) low = bar + 1; else high = bar;
      bar = low + (high - low) / 2;
    } else {
      if (found < wanted) early = last + 1; else late = last;
      last = (early + late) / 2;
    }
    __syncthreads();
  }

  // A candidate's place in the list is the number that beat it.
  for (int i = t; i < found; i += BLOCK) {
    K rank = kept[i];
    int own = places[i], beaten = 0;
    for (int other = 0; other < found; other++) {
      if constexpr (sizeof(K) == 4) beaten += ((u64)kept[other] << 32 | places[other]) < ((u64)rank << 32 | own);
      else beaten += kept[other] < rank || (kept[other] == rank && places[other] < own);
    }
    if (beaten >= wanted) continue;
    i64 source = start + own * step, to = at[1] + (split * p.k + beaten) * p.out_step;
    element<S>(p.values.address, to) = element<S>(p.x.address, source);
    element<i64>(p.indices.address, to) = p.from.address ? element<i64>(p.from.address, source) : split * TILE + own;
  }
}
