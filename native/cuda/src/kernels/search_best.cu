// A block finds the k best rows of one query, where k is at most BLOCK. The atomics only hand out
// places that are then sorted, so runs agree to the bit.

// Before sm_90, two of the largest blocks would spill.
#define RESIDENT (BLOCK < 512 || __CUDA_ARCH__ < 900 ? 768 / BLOCK : 2)

constexpr int ROOM = 4 * BLOCK, ROUND = 2 * BLOCK;

// The greater rank is the better, and a tie goes to the lower row.
struct alignas(16) Entry {
  u64 rank;
  i64 row;

  bool beats(const Entry& other) const { return rank == other.rank ? row < other.row : rank > other.rank; }
};

constexpr i64 NO_ROW = ~0ull >> 1;

// NaN ranks last. Adding zero turns -0 into 0, with which it ties.
inline u64 rank_of(f64 score) {
  u64 word = bits<u64>(score + 0);
  return score != score ? 0 : word >> 63 ? ~word : word | 1ull << 63;
}
inline f64 score_of(u64 rank) { return bits<f64>(rank >> 63 ? rank ^ 1ull << 63 : ~rank); }

// Puts the first `count` in order, the best first.
inline void sort(Entry* entries, int count) {
  int size = 2;
  while (size < count) size *= 2;
  for (int i = count + threadIdx.x; i < size; i += BLOCK) entries[i] = {0, NO_ROW};
  __syncthreads();
  ROLLED for (int span = 2; span <= size; span *= 2) {
    ROLLED for (int gap = span / 2; gap; gap /= 2) {
      ROLLED for (int n = threadIdx.x; n < size / 2; n += BLOCK) {
        int i = 2 * n - (n & (gap - 1));
        Entry a = entries[i], b = entries[i + gap];
        if (b.beats(a) == !(i & span)) entries[i] = b, entries[i + gap] = a;
      }
      __syncthreads();
    }
  }
}

KERNEL {
  __shared__ Entry entries[ROOM];
  __shared__ int open[BLOCK], count, opened;
  i64 query = blockIdx.x;
  int k = p.k, groups = p.groups, slots = 2;
  u64 peaks = p.peaks.address + query * groups * sizeof(Bounds), list = p.lists.address + query * k * sizeof(Entry);

  // The groups are dealt to a few times k slots. Some k rows reach the k-th best lower bound of those.
  while (slots < 4 * k) slots *= 2;
  for (int i = threadIdx.x; i < slots; i += BLOCK) entries[i] = {rank_of(-INFINITE), i};
  __syncthreads();
  for (int slot = threadIdx.x, stride = slots > BLOCK ? slots : BLOCK; slot < least(stride, groups); slot += BLOCK) {
    f32 low = -INFINITE;
#pragma unroll 8
    for (int i = slot; i < groups; i += stride) low = fmax(low, element<Bounds>(peaks, i).low);
    atomicMax(&entries[slot & (slots - 1)].rank, rank_of(low));
  }
  sort(entries, slots);
  f32 floor = score_of(entries[k - 1].rank);
  __syncthreads();

  // The first `scored` entries are in order, and those after them wait for their scores.
  int scored = least(p.first, (i64)k);
  for (int i = threadIdx.x; i < scored; i += BLOCK) entries[i] = element<Entry>(list, i);
  if (threadIdx.x == 0) count = scored, opened = 0;
  Entry last = scored == k ? element<Entry>(list, k - 1) : Entry{0, NO_ROW};
  __syncthreads();
  auto may_enter = [&](f32 high, i64 row) {
    if (high < floor) return false;
    f64 bound = p.metric == EUCLIDEAN ? -sqrt(fmax(-(f64)high, 0.0)) : high;
    return Entry{rank_of(bound), p.first + row}.beats(last);
  };
  Terms terms = query_terms(p, query);
  f32 cosine_error = p.cosine_error, square_error = p.square_error;
  // A step either opens the next groups that may hold such a row, or looks at the rows of open ones.
  int next = 0, seen = 0, rows = 0, shift = __ffs(p.group) - 1;
  f32 ahead = threadIdx.x < groups ? element<Bounds>(peaks, threadIdx.x).high : 0;
  for (bool is_done = false; !is_done;) {
    bool opens = seen >= rows;
    if (opens) {
      int group = next + threadIdx.x;
      f32 high = ahead;
      if (group + BLOCK < groups) ahead = element<Bounds>(peaks, group + BLOCK).high;
      if (group < groups && may_enter(high, (i64)group << shift)) open[atomicAdd(&opened, 1)] = group;
      next += BLOCK, seen = 0;
    } else {
      for (int i = seen + threadIdx.x; i < least(seen + ROUND, rows); i += BLOCK) {
        int row = (open[i >> shift] << shift) + (i & (p.group - 1));
        if (row >= p.corpus.count || !allows(p, query, row)) continue;
        Terms own = row_terms(p, element<f32>(p.corpus_lengths.address, row));
        f16 cosine = element<f16>(p.cosines.address, query * p.pitch + row);
        if (may_enter(bounds_of(terms, own, cosine, cosine_error, square_error).high, row)) {
          entries[atomicAdd(&count, 1)].row = p.first + row;
        }
      }
      seen += ROUND;
    }
    __syncthreads();
    int held = count;
    if (opens) rows = opened << shift;
    __syncthreads();
    is_done = next >= groups && seen >= rows;
    bool settles = is_done || held > ROOM - ROUND;
    if (threadIdx.x == 0) opened = 0, count = settles ? least(held, k) : held;
    if (settles) {
      for (int i = scored + threadIdx.x / WARP; i < held; i += BLOCK / WARP) {
        f64 score = exact_score<f64, WARP>(p.metric, p.queries, query, p.corpus, entries[i].row - p.first, p.length);
        if (threadIdx.x % WARP == 0) entries[i].rank = rank_of(p.metric == EUCLIDEAN ? -score : score);
      }
      sort(entries, held);
      scored = least(held, k);
      if (scored == k) last = entries[k - 1];
    }
    __syncthreads();
  }
  for (int i = threadIdx.x; i < k; i += BLOCK) {
    // A mask may leave places vacant.
    Entry entry = i < scored ? entries[i] : Entry{0, NO_ROW};
    if (!p.is_last) {
      element<Entry>(list, i) = entry;
      continue;
    }
    f64 score = score_of(entry.rank);
    store(p.values, query * k + i, p.metric == EUCLIDEAN ? fabs(score) : score);
    element<i64>(p.indices.address, query * k + i) = entry.row == NO_ROW ? -1 : entry.row;
  }
}
