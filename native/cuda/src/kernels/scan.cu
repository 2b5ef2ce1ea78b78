// Running totals of type A, which MULTIPLIES or adds and SKIPS NaN or not. First gets the empty total.
// With ORDERED a team is within a warp, and takes the elements in their order.
//
// Each block of a split line has one tile. It leaves a note of its total, and reads the notes of the
// blocks before it, so the line is read once. Which notes it reads depends only on its place.

// While a block waits at a barrier or for notes, another must be loading.
#undef RESIDENT
#define RESIDENT (ALONG > 1 && !ORDERED && (MAY_SPLIT || !RAGGED) ? 1024 / BLOCK : 1)

struct Arguments {
  Lines lines;
  // Two words for each tile of each line, after one pair that counts the blocks. All start at 0.
  Operand notes;
};

inline A join(A a, A b) { return MULTIPLIES ? a * b : a + b; }
// -0 is the start that keeps the sign of a first zero.
inline A neutral() { return MULTIPLIES ? (A)1 : -(A)0; }
inline A term(A x) { return SKIPS && x != x ? (A)MULTIPLIES : x; }

// Each word has half of a total and a mark, so that it needs no fence.
struct Note {
  volatile u64* words;

  Note(const Arguments& p, Index tile, Index line)
      : words(element<Pack<u64, 2>>(p.notes.address, 1 + tile * p.lines.count + line).lanes) {}

  void write(A total) const {
    words[0] = bits<u64>(total) << 32 | 1;
    words[1] = bits<u64>(total) | 1;
  }

  // Says whether it was written yet.
  bool read(A& total) const {
    u64 low = words[0], high = words[1];
    total = bits<A>(high >> 32 << 32 | low >> 32);
    return low & high & 1;
  }
};

// Blocks take their places in the order that they start, so none waits for one that has not.
inline u32 take_place(const Arguments& p) {
  __shared__ u32 place;
  if (threadIdx.x == 0) place = atomicAdd(&element<u32>(p.notes.address, 0), 1u);
  __syncthreads();
  // The shuffle shows the compiler that a warp takes the same branches.
  return shuffle(place, 0);
}

// Turns the totals of a tile into those of all tiles before it. Tiles come in runs of one for each
// lane, and the note of the last of a run has the total from the line's start.
inline void look_back(const Arguments& p, const Share& share, const A (&own)[LINES], A (&before)[LINES]) {
  int place = share.split & (share.lanes() - 1);
  bool is_last = place == share.lanes() - 1;
  EACH_LINE if (!is_last && share.lane == 0 && share.has_line(l)) Note(p, share.split, share.line(l)).write(own[l]);
  Index other = share.split - 1 - share.lane;
  EACH_LINE before[l] = neutral();
  for (bool waits = share.lane <= place && other >= 0; waits;) {
    waits = false;
    EACH_LINE waits |= !Note(p, other, share.line(l)).read(before[l]);
  }
  EACH_LINE {
    before[l] = share.fold(before[l], [](A a, A b) { return join(a, b); });
    if (is_last && share.lane == 0 && share.has_line(l)) Note(p, share.split, share.line(l)).write(join(before[l], own[l]));
  }
}

// The value of the lane at a place among those of the team in this warp.
inline A from_place(const Share& share, A value, int place) {
  return shuffle(value, (int)threadIdx.x + (place - share.place()) * share.spread());
}

inline void scan_in_order(const Share& share, A (&x)[ITEMS], A& carry) {
  UNROLLED for (int i = 0; i < PACKED; i += ALONG) {
    _Pragma("unroll 8") for (int place = 0; place < share.lanes(); place++) {
      UNROLLED for (int n = 0; n < ALONG; n++) {
        carry = join(carry, LANES == 1 ? x[i + n] : from_place(share, x[i + n], place));
        if (place == share.lane) x[i + n] = carry;
      }
    }
  }
}

// Scans what a warp has of a line, and gives its total.
inline A scan_warp(const Share& share, A (&x)[ITEMS]) {
  A upto[PACKS], total = neutral();
  UNROLLED for (int i = 0; i < PACKED; i++) if (i % ALONG) x[i] = join(x[i - 1], x[i]);
  UNROLLED for (int j = 0; j < PACKS; j++) upto[j] = x[j * ALONG + ALONG - 1];
  UNROLLED for (int gap = 1; gap < WARP; gap *= 2) {
    if (gap >= share.near()) break;
    UNROLLED for (int j = 0; j < PACKS; j++) {
      A other = from_place(share, upto[j], share.place() - gap);
      if (share.place() >= gap) upto[j] = join(other, upto[j]);
    }
  }
  UNROLLED for (int j = 0; j < PACKS; j++) {
    A before = total;
    if (share.near() > 1) {
      A previous = from_place(share, upto[j], share.place() - 1);
      if (share.place() > 0) before = join(total, previous);
      upto[j] = from_place(share, upto[j], share.near() - 1);
    }
    UNROLLED for (int n = 0; n < ALONG; n++) x[j * ALONG + n] = join(before, x[j * ALONG + n]);
    total = join(total, upto[j]);
  }
  return total;
}

// The ends of a ragged line, which are too short to share. Every lane gets the total.
inline A scan_singly(const Share& share, A total, Index from, Index to) {
  ROLLED for (Index at = from; at < to; at++) {
    total = join(total, term(share.get<X, A>(0, at)));
    if (share.lane == 0 && share.has_line(0)) share.write<Out>(share.offset<Out>(0, at), total);
  }
  return total;
}

KERNEL {
  bool is_split = MAY_SPLIT && !ORDERED && (LANES || p.lines.splits > 1);
  Share share(p.lines, is_split ? take_place(p) : blockIdx.x);
  A carry[LINES];
  EACH_LINE carry[l] = neutral();
  if (share.split == 0) {
    share.put<First>([](int) { return (A)MULTIPLIES; });
    if (RAGGED) carry[0] = scan_singly(share, carry[0], 0, share.head);
  }
  Index end = is_split ? share.begin() + 1 : share.end();
  ROLLED for (Index at = share.begin(); at < end; at++) {
    Tile tile(share, at);
    A x[LINES][ITEMS], starts[LINES], totals[LINES];
    tile.get<X>(x);
    // What a thread lacks comes after all that is stored, except for the end of a ragged line.
    EACH_LINE EACH_ITEM x[l][i] = RAGGED && !tile.has(i) ? neutral() : term(x[l][i]);
    if constexpr (ORDERED) {
      EACH_LINE scan_in_order(share, x[l], carry[l]);
    } else {
      EACH_LINE {
        starts[l] = carry[l];
        totals[l] = scan_warp(share, x[l]);
        if (share.warps() == 1) carry[l] = join(carry[l], totals[l]);
        else share.exchange(totals[l], [&](auto theirs) {
          for (int warp = 0; warp < share.warps(); warp++) {
            if (warp * share.near() == share.lane - share.place()) starts[l] = carry[l];
            carry[l] = join(carry[l], theirs(warp));
          }
        });
      }
      if (is_split) {
        look_back(p, share, carry, totals);
        EACH_LINE starts[l] = join(totals[l], starts[l]), carry[l] = join(totals[l], carry[l]);
      }
    }
    tile.put<Out, PACKED>([&](int l, int i) { return ORDERED ? x[l][i] : join(starts[l], x[l][i]); });
  }
  if (RAGGED && end == share.tiles()) scan_singly(share, carry[0], share.head + share.packs * N, p.lines.length);
}
