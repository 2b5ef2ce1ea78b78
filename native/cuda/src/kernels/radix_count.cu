// Counts each line's digits for all passes at once. A block has one chunk of a line.

constexpr int ITEMS = 8;

struct Arguments {
  Progress progress;
  Operand x;
  Ranking ranking;
  i64 length, splits, chunk;
};

KERNEL {
  __shared__ u32 counts[sizeof(S)][DIGITS];
  int t = threadIdx.x, passes = p.progress.passes;
  i64 line = blockIdx.x / (u32)p.splits, start = blockIdx.x % (u32)p.splits * p.chunk;
  i64 end = least(start + p.chunk, p.length);
  u64 x = p.x.address + line * p.length * sizeof(S);
  K first = p.ranking.of(element<S>(x, 0));
  UNROLLED for (int pass = 0; pass < sizeof(S); pass++) counts[pass][t] = 0;
  __syncthreads();
  for (; start < end; start += BLOCK * ITEMS) {
    int valid = least<i64>(end - start, BLOCK * ITEMS);
    S keys[ITEMS] = {};
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      if (j * BLOCK + t < valid) keys[j] = element<S>(x, start + t + j * BLOCK);
    }
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      if (j * BLOCK + t >= valid) break;
      K rank = p.ranking.of(keys[j]);
      UNROLLED for (int pass = 0; pass < sizeof(S); pass++) {
        if (pass < passes) atomicAdd(&counts[pass][digit_of(rank, pass)], 1u);
      }
    }
  }
  __syncthreads();
  for (int pass = 0; pass < passes; pass++) {
    u32 count = counts[pass][t];
    if (count) atomicAdd(&p.progress.count(line, pass), (P)count);
    if (count && t != digit_of(first, pass)) p.progress.is_needed(pass) = 1;
  }
}
