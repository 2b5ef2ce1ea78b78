// Takes RANK and ITEMS. A stable sort of lines that fit a block. Each has `lanes` threads, which
// sort ITEMS elements apiece and then merge their runs. An odd ITEMS spreads them over the banks.

struct Arguments {
  Walk<2, RANK> lines;
  // Either result may be absent.
  Operand x, values, indices;
  Ranking ranking;
  // `across` has neighbouring threads read and write neighbouring lines.
  i64 length, kept, x_step, out_step, lanes, across, wide_indices;
};

struct Run { K ranks[ITEMS]; u32 origins[ITEMS]; };

// Only neighbours are exchanged, which keeps ties in their order.
inline void sort_own(Run& run) {
  UNROLLED for (int round = 0; round < ITEMS; round++) {
    UNROLLED for (int j = round % 2; j + 1 < ITEMS; j += 2) {
      K a = run.ranks[j], b = run.ranks[j + 1];
      u32 from_a = run.origins[j], from_b = run.origins[j + 1];
      run.ranks[j] = b < a ? b : a, run.origins[j] = b < a ? from_b : from_a;
      run.ranks[j + 1] = b < a ? a : b, run.origins[j + 1] = b < a ? from_a : from_b;
    }
  }
}

// Takes what a merge of the runs that meet at `middle` would put at `own` and on.
inline void merge(Run& run, const K* ranks, const u16* origins, int first, int middle, int end, int own) {
  int sum = own + middle, a = sum - end > first ? sum - end : first;
  for (int high = least(own, middle); a < high;) {
    int tried = (a + high) >> 1;
    if (ranks[tried] <= ranks[sum - 1 - tried]) a = tried + 1; else high = tried;
  }
  int b = sum - a;
  K left = ranks[a], right = ranks[b];
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    bool is_left = b >= end || (a < middle && left <= right);
    int from = is_left ? a++ : b++;
    run.ranks[j] = is_left ? left : right, run.origins[j] = origins[from];
    K next = ranks[from + 1];
    if (is_left) left = next; else right = next;
  }
}

KERNEL {
  __shared__ K ranks[BLOCK * ITEMS + 1];
  __shared__ u16 origins[BLOCK * ITEMS];
  int t = threadIdx.x, lanes = p.lanes, room = BLOCK / lanes, size = lanes * ITEMS;
  i64 first_line = (i64)blockIdx.x * room, at[2];
  int lines = least<i64>(room, p.lines.length - first_line);

  int line = p.across ? t % room : t / lanes, lane = p.across ? t / room : t % lanes;
  bool moves = line < lines && lane < lanes;
  if (moves) {
    p.lines.locate(first_line + line, at);
    S x[ITEMS] = {};
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      int i = j * lanes + lane;
      if (i < (int)p.length) x[j] = element<S>(p.x.address, at[0] + i * p.x_step);
    }
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      int i = j * lanes + lane;
      ranks[line * size + i] = p.ranking.of(x[j], i >= (int)p.length);
    }
  }
  __syncthreads();

  int member = t % lanes, own = t * ITEMS, start = own - member * ITEMS;
  bool sorts = t < lines * lanes;
  Run run;
  if (sorts) {
    UNROLLED for (int j = 0; j < ITEMS; j++) run.ranks[j] = ranks[own + j], run.origins[j] = own - start + j;
    sort_own(run);
  }
  ROLLED for (int half = 1;; half *= 2) {
    if (sorts) {
      UNROLLED for (int j = 0; j < ITEMS; j++) ranks[own + j] = run.ranks[j], origins[own + j] = run.origins[j];
    }
    __syncthreads();
    if (half >= lanes) break;
    auto edge = [&](int runs) { return start + least((member & -2 * half) + runs * half, lanes) * ITEMS; };
    if (sorts) merge(run, ranks, origins, edge(0), edge(1), edge(2), own);
    __syncthreads();
  }

  if (!moves) return;
  // Elements are read again, since a rank has lost the sign of a zero and the bits of a NaN.
  int from[ITEMS];
  S x[ITEMS] = {};
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    int i = j * lanes + lane;
    from[j] = origins[line * size + i];
    if (i < (int)p.kept && p.values.address) x[j] = element<S>(p.x.address, at[0] + from[j] * p.x_step);
  }
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    int i = j * lanes + lane;
    if (i >= (int)p.kept) break;
    i64 to = at[1] + i * p.out_step;
    if (p.values.address) element<S>(p.values.address, to) = x[j];
    if (!p.indices.address) continue;
    if (p.wide_indices) element<i64>(p.indices.address, to) = from[j];
    else element<i32>(p.indices.address, to) = from[j];
  }
}
