// Takes RANK, ADDS, the type I of keys, S, and the type A that S is added in.
// A scatter into lines of a table that fit in shared memory, as A. A block is one warp, which takes
// a chunk of a line's values in their order. If lines are split, a block leaves its sums in
// `partials`, and a further launch has a block for each element of the table.

constexpr int ITEMS = 16, TAGS = 4096;

// The layouts are where lines start in the values, the table and the keys.
struct Arguments {
  Walk<3, RANK> lines;
  Operand values, table, keys, partials;
  u64 status;
  // A key from `size` on writes nothing.
  i64 length, splits, chunk, step, size, stride, rounds_once, is_closing;
};

// Rounding each sum gives the CPU's bits.
inline A combined(const Arguments& p, A old, A x) {
  A sum = ADDS ? old + x : x;
  return p.rounds_once ? sum : cast<A>(cast<S>(sum));
}

inline void close(const Arguments& p) {
  i64 line = blockIdx.x / (u32)p.size, key = blockIdx.x % (u32)p.size, at[3];
  p.lines.locate(line, at);
  A sum = -(A)0;
  for (int split = threadIdx.x; split < p.splits; split += WARP) {
    sum += element<A>(p.partials.address, (line * p.splits + split) * p.size + key);
  }
  sum = fold<WARP>(sum, [](A a, A b) -> A { return a + b; });
  S& entry = element<S>(p.table.address, at[1] + key * p.stride);
  if (threadIdx.x == 0) entry = cast<S>((A)(cast<A>(entry) + sum));
}

KERNEL {
  __shared__ u8 tags[TAGS];
  if (p.status && element<i64>(p.status, 0)) return;
  if (p.is_closing) return close(p);
  A* held = &dynamic_shared<A>();
  int lane = threadIdx.x, size = p.size;
  i64 at[3], start = blockIdx.x % (u32)p.splits * p.chunk, end = least(start + p.chunk, p.length);
  p.lines.locate(blockIdx.x / (u32)p.splits, at);
  auto entry = [&](int key) -> S& { return element<S>(p.table.address, at[1] + key * p.stride); };
  for (int first = lane; first < size; first += 2 * ITEMS * WARP) {
    A old[2 * ITEMS];
    UNROLLED for (int j = 0; j < 2 * ITEMS; j++) {
      old[j] = -(A)0;
      if (p.splits == 1 && first + j * WARP < size) old[j] = cast<A>(entry(first + j * WARP));
    }
    UNROLLED for (int j = 0; j < 2 * ITEMS; j++) {
      if (first + j * WARP < size) held[first + j * WARP] = old[j];
    }
  }
  for (; start < end; start += ITEMS * WARP) {
    int valid = least<i64>(end - start, ITEMS * WARP), keys[ITEMS];
    S x[ITEMS] = {};
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      i64 i = start + j * WARP + lane;
      keys[j] = size;
      if (j * WARP + lane >= valid) continue;
      keys[j] = element<I>(p.keys.address, at[2] + i), x[j] = element<S>(p.values.address, at[0] + i * p.step);
    }
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      int key = keys[j];
      // Of the lanes that share a key, at most one finds its own tag.
      if (key < size) tags[(u32)key % TAGS] = lane;
      __syncwarp();
      A old = held[key < size ? key : 0], own = cast<A>(x[j]), result = combined(p, old, own);
      ROLLED for (u32 lost = __ballot_sync(~0u, key < size && tags[(u32)key % TAGS] != lane); lost;) {
        u32 peers = __ballot_sync(~0u, key == shuffle(key, __ffs(lost) - 1));
        A theirs = old;
        ROLLED for (u32 rest = peers; rest; rest &= rest - 1) theirs = combined(p, theirs, shuffle(own, __ffs(rest) - 1));
        if (peers >> lane & 1) result = theirs;
        lost &= ~peers;
      }
      __syncwarp();
      if (key < size) held[key] = result;
    }
  }
  __syncwarp();
  for (int key = lane; key < size; key += WARP) {
    if (p.splits == 1) entry(key) = cast<S>(held[key]);
    else element<A>(p.partials.address, blockIdx.x * p.size + key) = held[key];
  }
}
