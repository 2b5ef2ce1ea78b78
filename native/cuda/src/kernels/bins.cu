// Takes EDGES: whether a value's bin is found among dense edges of T, or is the value itself. It
// counts into `counts`, which start as zeros, or else writes each value's bin to `keys`. A value that
// is in no bin has the number of bins as its key. A block has one chunk.

// A block counts in shared memory. If the bins are too many for that, half of it says who owns each
// slot of the other half: the first bin to reach it. The others count in global memory, which is
// slow only for frequent bins, and those are seldom late.
constexpr int ROOM = 8192, SLOTS = ROOM / 2;
#define RESIDENT 4

struct Arguments {
  Vector values;
  Operand edges, counts, keys;
  u64 status;
  // If `wraps`, values were cast between int64 and uint64, and one that changed is in no bin.
  i64 bins, chunk, wraps, wide_keys;
};

KERNEL {
  __shared__ u32 counts[ROOM];
  u32* owners = counts + SLOTS;
  bool all_fit = p.bins <= ROOM;
  auto edge = [&](i64 i) { return element<T>(p.edges.address, i); };
  int t = threadIdx.x, used = p.keys.address ? 0 : least<i64>(p.bins, ROOM);
  for (int slot = t; slot < used; slot += BLOCK) counts[slot] = 0;
  __syncthreads();
  T low = EDGES ? edge(0) : 0, high = EDGES ? edge(p.bins) : 0;
  f32 scale = p.bins / (f32)(high - low), last_guess = least<i64>(p.bins - 1, 1 << 24);
  for (i64 i = (i64)blockIdx.x * BLOCK + t; EDGES && i < p.bins; i += (i64)gridDim.x * BLOCK) {
    if (!(edge(i) <= edge(i + 1))) report(p.status, i);
  }
  auto bin_of = [&](T x) -> i64 {
    if (!EDGES) {
      if ((u64)x < p.bins) return x;
      return report(p.status, x), p.bins;
    }
    if (!(low <= x && x <= high) || (!real<T> && p.wraps && (i64)x < 0)) return p.bins;
    // Right for nearly all values, if the bins are even. NaN gives the last.
    i32 guess = fmax(least((f32)(x - low) * scale, last_guess), 0.0f);
    if (edge(guess) <= x && x < edge(guess + 1)) return guess;
    return count_while(p.bins - 1, [&](i64 i) { return edge(i + 1) <= x; });
  };
  i64 end = least((blockIdx.x + 1) * p.chunk, p.values.length);
  for (i64 start = blockIdx.x * p.chunk + t; start < end; start += BLOCK * ITEMS) {
    int valid = least<i64>(end - start, BLOCK * ITEMS);
    T x[ITEMS] = {};
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      if (j * BLOCK < valid) x[j] = p.values[start + j * BLOCK];
    }
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      if (j * BLOCK >= valid) break;
      u64 bin = bin_of(x[j]);
      if (p.keys.address) {
        if (p.wide_keys) element<i64>(p.keys.address, start + j * BLOCK) = bin;
        else element<i32>(p.keys.address, start + j * BLOCK) = bin;
      } else if (bin < p.bins && all_fit) {
        atomicAdd(&counts[bin], 1u);
      } else if (bin < p.bins) {
        u32 slot = bin % SLOTS, own = bin / SLOTS + 1, owner = *(volatile u32*)&owners[slot];
        if (!owner) owner = atomicCAS(&owners[slot], 0u, own);
        if (!owner || owner == own) atomicAdd(&counts[slot], 1u);
        else atomicAdd(&element<u64>(p.counts.address, bin), 1ull);
      }
    }
  }
  __syncthreads();
  for (int slot = t; slot < (all_fit ? used : least(used, SLOTS)); slot += BLOCK) {
    i64 bin = all_fit ? slot : (owners[slot] - 1ll) * SLOTS + slot;
    if (counts[slot]) atomicAdd(&element<u64>(p.counts.address, bin), (u64)counts[slot]);
  }
}
