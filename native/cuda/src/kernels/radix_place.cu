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

// The lanes of the warp whose digit equals this lane's.
inline u32 peers_of(u32 digit) {
  u32 peers = ~0u;
  UNROLLED for (int bit = 1; bit < DIGITS; bit *= 2) {
    bool is_set = digit & bit;
    u32 votes = __ballot_sync(~0u, is_set);
    peers &= is_set ? votes : ~votes;
  }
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
    u32 digit = own + j * WARP < valid ? digit_of(p.ranking.of(keys[j]), pass) : DIGITS - 1;
    u32 peers = peers_of(digit), before = counters[warp][digit] + __popc(peers & lanes_below());
    __syncwarp();
    if (peers >> t % WARP == 1) counters[warp][digit] = before + 1;
    __syncwarp();
    slots[j] = before * DIGITS + digit;
  }
  P words[CARRIES ? ITEMS : 1];
  if constexpr (CARRIES) {
    from = is_first ? p.load.address : p.words[~later & 1].address;
    UNROLLED for (int j = 0; j < ITEMS; j++) {
      words[j] = start + own + j * WARP;
      if (from && own + j * WARP < valid) words[j] = element<P>(from, base + start + own + j * WARP);
    }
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
    u32 slot = counters[warp][slots[j] % DIGITS] + slots[j] / DIGITS;
    staged[slot] = keys[j];
    if constexpr (CARRIES) staged_words[slot] = words[j];
  }
  if (tile != first_tile) {
    place = look_back(p.progress, tile, first_tile, tag);
    p.progress.notice(tile) = (tag + 1) << TAG_SHIFT | (place + total);
  }
  moves[t] = place - run_start;
  __syncthreads();

  bool widens = !later && p.widens;
  u64 keys_out = p.keys[later & 1].address + base * sizeof(S);
  u64 words_out = p.words[later & 1].address + base * (widens ? sizeof(u64) : sizeof(P));
  UNROLLED for (int j = 0; j < ITEMS; j++) {
    int slot = j * BLOCK + t;
    if (slot >= valid) break;
    S key = staged[slot];
    P to = moves[digit_of(p.ranking.of(key), pass)] + slot;
    // Another thread of the host may have changed a key since it was counted.
    if (to >= (P)p.length) continue;
    if (later || p.gives_keys) element<S>(keys_out, to) = key;
    if constexpr (CARRIES) {
      if (widens) element<u64>(words_out, to) = staged_words[slot];
      else element<P>(words_out, to) = staged_words[slot];
    }
  }
}
