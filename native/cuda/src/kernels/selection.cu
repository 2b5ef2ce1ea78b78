// Takes N. Radix selection: finds what a sort would put at one position of each dense line, from
// the highest bits of its rank down. A query is a line and a fraction. If lines are not split, one
// launch makes all passes. Otherwise a launch is one pass, which the last block of a query closes.

#define RESIDENT 4
constexpr int BITS = 11, BINS = 1 << BITS, OWN = BINS / BLOCK, PACKS = N > 4 ? 2 : N > 1 ? 4 : 8;
constexpr int WIDTH = 8 * sizeof(S), PASSES = (WIDTH + BITS - 1) / BITS;

struct Arguments {
  // `found` has two words a query: the rank, and how many of its ties come before the position.
  // `totals` start as zeros. Quantiles also get the count of numbers, and the `pairs` around them.
  Operand x, found, totals, numbers, pairs;
  Ranking ranking;
  i64 length, splits, chunk, first_pass, end_pass, queries, position, has_nans;
  f64 fractions[FRACTIONS];
};

// What follows the bins in a query's totals.
enum { NANS = BINS, ARRIVED, NEXT, TOTALS };

KERNEL {
  // `next` is the complement of the least rank above the bins, so that 0 stands for none.
  __shared__ u32 counts[BINS + 1];
  __shared__ u64 next, prefix, wanted, arrived;
  int t = threadIdx.x;
  u32 fraction = blockIdx.x % (u32)p.queries, part = blockIdx.x / (u32)p.queries;
  i64 line = part / (u32)p.splits, query = line * p.queries + fraction;
  i64 first = part % (u32)p.splits * p.chunk, end = least(first + p.chunk, p.length);
  auto total = [&](int i) { return &element<u64>(p.totals.address, query * TOTALS + i); };
  if (t == 0) {
    prefix = p.first_pass ? element<u64>(p.found.address, 2 * query) : 0;
    wanted = p.first_pass ? element<u64>(p.found.address, 2 * query + 1) : p.position;
  }
  ROLLED for (int pass = p.first_pass; pass < p.end_pass; pass++) {
    for (int i = t; i <= BINS; i += BLOCK) counts[i] = 0;
    if (t == 0) next = 0;
    __syncthreads();
    int rest = WIDTH - BITS * pass, shift = rest > BITS ? rest - BITS : 0;
    K low = prefix, span = ~(K)0 >> (8 * sizeof(K) - rest), above = ~(K)0;
    u64 position = wanted;
    u32 nans = 0;
    for (i64 start = first; start < end; start += BLOCK * PACKS * N) {
      int valid = least<i64>(end - start, BLOCK * PACKS * N);
      Pack<S, N> x[PACKS] = {};
      UNROLLED for (int j = 0; j < PACKS; j++) {
        if ((j * BLOCK + t) * N < valid) x[j] = load<S, N>(p.x.address, line * p.length + start + (j * BLOCK + t) * N);
      }
      UNROLLED for (int j = 0; j < PACKS; j++) {
        if ((j * BLOCK + t) * N >= valid) break;
        UNROLLED for (int n = 0; n < N; n++) {
          K rank = p.ranking.of(x[j].lanes[n]);
          if (rank - low <= span) atomicAdd(&counts[(rank - low) >> shift], 1u);
          else if (rank > low) above = least(above, rank);
          nans += rank == (K)p.ranking.beyond;
        }
      }
    }
    bool counts_nans = pass == 0 && p.has_nans, gives_pair = pass == PASSES - 1 && p.pairs.address;
    if (counts_nans && nans) atomicAdd(&counts[NANS], nans);
    above = fold<WARP>(above, [](K a, K b) { return least(a, b); });
    if (gives_pair && t % WARP == 0) atomicMax(&next, ~(u64)above);
    __syncthreads();

    if (p.splits > 1) {
      for (int i = t; i <= BINS; i += BLOCK) {
        if (counts[i]) atomicAdd(total(i), (u64)counts[i]);
      }
      if (t == 0) atomicMax(total(NEXT), next);
      __threadfence();
      __syncthreads();
      if (t == 0) arrived = atomicAdd(total(ARRIVED), 1ull) + 1;
      __syncthreads();
      if (arrived != (pass + 1) * p.splits) return;
      __threadfence();
    }
    auto summed = [&](int i) { return *(volatile u64*)total(i); };
    u64 own[OWN], sum = 0, all;
    UNROLLED for (int i = 0; i < OWN; i++) sum += own[i] = p.splits > 1 ? summed(t * OWN + i) : counts[t * OWN + i];
    if (p.splits > 1) {
      UNROLLED for (int i = 0; i < OWN; i++) *total(t * OWN + i) = 0;
    }
    if (pass == 0 && p.pairs.address) {
      i64 numbers = p.length - (p.splits > 1 ? summed(NANS) : counts[NANS]);
      position = Between(p.fractions[fraction], numbers).below;
      if (t == 0) element<i64>(p.numbers.address, line) = numbers;
    }
    u64 before = threads_before(sum, all);
    auto give = [&](int which, K rank) { element<S>(p.pairs.address, 2 * query + which) = p.ranking.element_of(rank); };
    UNROLLED for (int i = 0; i < OWN; i++) {
      K rank = low + ((K)(t * OWN + i) << shift);
      if (position - before < own[i]) {
        element<u64>(p.found.address, 2 * query) = prefix = rank;
        element<u64>(p.found.address, 2 * query + 1) = wanted = position - before;
        if (gives_pair) give(0, rank);
      }
      if (gives_pair && position + 1 - before < own[i]) give(1, rank);
      before += own[i];
    }
    if (gives_pair && t == 0 && position + 1 >= all) give(1, ~(p.splits > 1 ? summed(NEXT) : next));
  }
}
