// Takes ITEMS, and CARRIES if a word of type P goes with each key. One pass, as in Adinets and
// Merrill's Onesweep: a block sorts a tile in shared memory, learns from the tiles before it where
// each digit's run goes, and writes the runs. Tiles are handed out in order, so a block waits only
// for those that have begun.

#define RESIDENT 3
constexpr int TILE = BLOCK * ITEMS, WARPS = BLOCK / WARP;
// A notice is a count under a tag, which grows with the passes so that no pass has to clear it.
constexpr int TAG_SHIFT = 8 * sizeof(P) - 5, LOOKS = 4;

struct Arguments {
  Progress progress;
  // Without `load`, each key's word is its position. The last pass writes to the first of each pair.
  Operand x, load, keys[2], words[2];
  Ranking ranking;
  i64 length, tiles, pass, gives_keys, widens;
};

// The lanes of the warp that have this lane's `bit` of `digit`.
inline u32 alike_in(u32 digit, u32 bit) {
#ifdef __CUDACC_RTC__
  // From the lines below, NVRTC makes twice the instructions.
  u32 votes;
  asm volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
               " vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }" : "=r"(votes) : "r"(digit), "r"(bit));
  return votes;
#else
  u32 votes = __ballot_sync(~0u, digit & bit);
  return digit & bit ? votes : ~votes;
#endif
}

inline u32 peers_of(u32 digit) {
  u32 peers = ~0u;
  UNROLLED for (int bit = 1; bit < DIGITS; bit *= 2) peers &= alike_in(digit, bit);
  return peers;
}

// Adds up the tiles' own counts, back to one that has posted where its keys end.
inline P look_back(const Progress& progress, i64 tile, i64 first, P own_tag) {
  for (P sum = 0;;) {
    P notices[LOOKS];
    UNROLLED for (int i = 0; i < LOOKS; i++) notices[i] = tile - i > first ? progress.notice(tile - i - 1) : 0;
    UNROLLED for (int i = 0; i < LOOKS; i++) {
      P tag = notices[i] >> TAG_SHIFT;
      if (tag < own_tag) break;
      sum += notices[i] - (tag << TAG_SHIFT), tile--;
      if (tag > own_tag) return sum;
    }
  }
}

KERNEL {
  __shared__ u32 counters[WARPS][DIGITS], ticket;
  __shared__ P moves[DIGITS], staged_words[CARRIES ? TILE : 1];
  __shared__ S staged[TILE];
  int t = threadIdx.x, warp = t / WARP, own = warp * ITEMS * WARP + t % WARP, pass = p.pass;
  if (t == 0) ticket = atomicAdd(&p.progress.tiles_begun(pass), (P)1);
  u32 needed = __ballot_sync(~0u, t % WARP < sizeof(S) && p.progress.is_needed(t % WARP));
  if (!needed) needed = 1;
  if (!(needed >> pass & 1)) return;
  int later = __popc(needed >> (pass + 1));
  bool is_first = !(needed & ((1u << pass) - 1));
  UNROLLED for (int w = 0; w < WARPS; w++) counters[w][t] = 0;
  __syncthreads();

  u32 tile = ticket, line = tile / (u32)p.tiles, first_tile = line * (u32)p.tiles;
  i64 base = line * p.length, start = (i64)(tile - first_tile) * TILE;
  int valid = least<i64>(p.length - start, TILE);
  u64 from = is_first ? p.x.address : p.keys[~later & 1].address;
  S keys[ITEMS] = {};
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    if (own + j * WARP < valid) keys[j] = element<S>(from, base + start + own + j * WARP);
  }
  // A slot holds a key's digit, and above it the number of such keys before it in its warp.
  u32 slots[ITEMS];
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    u32 digit = digit_of(p.ranking.of(keys[j], own + j * WARP >= valid), pass);
    u32 peers = peers_of(digit), before = counters[warp][digit] + __popc(peers & lanes_below());
    __syncwarp();
    if (peers >> t % WARP == 1) counters[warp][digit] = before + 1;
    __syncwarp();
    slots[j] = before * DIGITS + digit;
  }
  __syncthreads();

  u32 total = 0, unused;
  UNROLLED for (int w = 0; w < WARPS; w++) total += counters[w][t];
  P tag = 2 * pass + 1, place = 0, length;
  if (tile == first_tile) {
    place = threads_before(p.progress.count(line, pass), length);
    p.progress.notice(tile) = (tag + 1) << TAG_SHIFT | (place + total);
  } else {
    p.progress.notice(tile) = tag << TAG_SHIFT | total;
  }
  u32 run_start = threads_before(total, unused), next = run_start;
  UNROLLED for (int w = 0; w < WARPS; w++) {
    u32 count = counters[w][t];
    counters[w][t] = next;
    next += count;
  }
  __syncthreads();
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    slots[j] = counters[warp][slots[j] % DIGITS] + slots[j] / DIGITS;
    staged[slots[j]] = keys[j];
  }
  // The words take the keys' registers, and arrive during the look back.
  P words[CARRIES ? ITEMS : 1];
  if constexpr (CARRIES) {
    from = is_first ? p.load.address : p.words[~later & 1].address;
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      words[j] = start + own + j * WARP;
      if (from && own + j * WARP < valid) words[j] = element<P>(from, base + start + own + j * WARP);
    }
  }
  if (tile != first_tile) {
    place = look_back(p.progress, tile, first_tile, tag);
    p.progress.notice(tile) = (tag + 1) << TAG_SHIFT | (place + total);
  }
  moves[t] = place - run_start;
  if constexpr (CARRIES) {
    UNROLLED for (int j = 0; j < ITEMS; j++) staged_words[slots[j]] = words[j];
  }
  __syncthreads();

  P places[ITEMS];
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    keys[j] = staged[j * BLOCK + t];
    // Another thread of the host may have changed a key since it was counted.
    places[j] = least<P>(moves[digit_of(p.ranking.of(keys[j]), pass)] + j * BLOCK + t, p.length - 1);
  }
  auto write = [&](Operand to, auto value) {
    u64 line_start = to.address + base * sizeof(value(0));
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      if (j * BLOCK + t < valid) element<decltype(value(0))>(line_start, places[j]) = value(j);
    }
  };
  if (later || p.gives_keys) write(p.keys[later & 1], [&](int j) { return keys[j]; });
  if constexpr (CARRIES) {
    if (!later && p.widens) write(p.words[0], [&](int j) -> u64 { return staged_words[j * BLOCK + t]; });
    else write(p.words[later & 1], [&](int j) { return staged_words[j * BLOCK + t]; });
  }
}
