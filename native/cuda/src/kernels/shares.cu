// How the threads of a kernel share the lines of its operands. shares.rs chooses the geometry.
//
// A team of `lanes` threads, `spread` apart in their block, works on LINES lines at once. It takes
// them a tile at a time, and each thread has ITEMS elements of each line of a tile. Those come as
// PACKS packs of N, which lie along the line, or ACROSS N neighbouring lines.
//
//   LANES, SPREAD, DEPTH, KEPT   Each is 0 if it is left to the arguments.
//   RAGGED     Lines do not start or end at a pack. What is left over is the last item.
//   WHOLE      Every tile is full.
//   ONE_TILE   A line is one tile.
//   MAY_SPLIT  Several blocks share a line: always if LANES is known, and else as the arguments say.

// Left to itself, the compiler saves registers by spilling, and by loading a tile in parts.
#define RESIDENT 1

enum Access {
  // In the direction of a pack, it has a stride of 1 and is aligned; has a stride of 0; or neither.
  Run, Splat, Each,
  // It has one element for each line, and packs lie along lines.
  Fixed,
  // Short dense lines, one to a thread, which pass through shared memory to move in whole packs.
  Staged,
  // A number. A store to it does nothing.
  Number,
};

// In place of a stored type, for an operand whose dtype is left to the arguments.
struct Any {};

template <int I, class Stored, Access A> struct Part {
  typedef Stored S;
  static constexpr int index = I;
  static constexpr Access access = A;
};

// The operands, under the names that the kernel has for them. The first decides the alignment.
PARTS

constexpr int ALONG = ACROSS ? 1 : N, PACKED = PACKS * ALONG, ITEMS = PACKED + RAGGED;
constexpr bool WHOLE_WARPS = LANES >= WARP && SPREAD == 1;
// The lines of a thread that have packs of their own.
constexpr int STARTS = ACROSS ? 1 : LINES;

struct Lines {
  Operand operands[OPERANDS];
  // Those along a line and then those between lines, each from the innermost on.
  struct { Divisor size; i64 strides[OPERANDS]; } axes[AXES];
  // A block takes one of `groups` of lines, and one of `splits` chunks of `chunk` tiles of it.
  Divisor groups;
  i64 depth, kept, count, length, lanes, spread, splits, chunk;
  // 1 / length.
  f64 inverse;
};

template <class T> T* team_space() {
  __shared__ T space[SPREAD ? BLOCK / WARP * SPREAD : BLOCK];
  return space;
}

template <class T> T* quad_space() {
  __shared__ T space[4 * BLOCK / WARP];
  return space;
}

inline void* staging_bytes() {
  __shared__ Pack<u8, 16> space[BLOCK * LINES * PACKS * STAGED_SIZE / 16 + 1];
  return space;
}
template <class S> S* staging_space() { return (S*)staging_bytes(); }

template <class T> struct Two {
  T a, b;
  Two operator+(Two other) const { return {a + other.a, b + other.b}; }
};

// What one thread works on. A thread past the last line repeats that line, and stores nothing.
struct Share {
  const Lines& p;
  int lane;
  Index group, split, first;
  // The elements of a line before its first whole pack, and its whole packs.
  Index head, packs;

  Share(const Lines& lines, u32 block) : p(lines) {
    split = MAY_SPLIT ? p.groups.quotient(block) : 0;
    group = block - split * (Index)p.groups.size;
    u32 t = threadIdx.x, rest = t >> log2_of(spread());
    lane = rest & (lanes() - 1);
    Index slot = (t & (spread() - 1)) + (rest >> log2_of(lanes())) * spread();
    first = ACROSS ? (group * teams() + slot) * N : group * LINES * teams() + slot;
    head = 0;
    if constexpr (RAGGED) {
      head = -(u32)(p.operands[0].address / sizeof(Lead::S) + start<Lead>(0)) % N;
    }
    packs = WHOLE && ONE_TILE ? LANES * PACKS : (Index)((u64)(p.length - head) / ALONG);
  }

  static int log2_of(int power) { return 31 - __clz(power); }
  int lanes() const { return LANES ? LANES : (int)p.lanes; }
  int spread() const { return SPREAD ? SPREAD : (int)p.spread; }
  int teams() const { return BLOCK >> log2_of(lanes()); }
  // The lanes of a team that are in one warp, this one's place among them, and the team's warps.
  int near() const { return least(lanes(), WARP >> log2_of(spread())); }
  int place() const { return lane & (near() - 1); }
  int warps() const { return lanes() >> log2_of(near()); }
  bool is_split() const { return MAY_SPLIT && (LANES || p.splits > 1); }

  bool has_line(int l) const { return first + (ACROSS ? 0 : l * teams()) < (Index)p.count; }
  Index line(int l) const {
    if (ACROSS) return least<Index>(first, p.count - N) + l;
    return least<Index>(first + l * teams(), p.count - 1);
  }

  // The tiles of a line, and those of this block.
  Index tiles() const {
    if (ONE_TILE) return 1;
    return (((u64)p.length / ALONG + PACKS - 1) / PACKS + lanes() - 1) >> log2_of(lanes());
  }
  Index begin() const { return split * (Index)p.chunk; }
  Index end() const { return MAY_SPLIT ? least<Index>(begin() + p.chunk, tiles()) : tiles(); }

  template <class O> Index stride(int axis) const {
    if (O::access == Fixed) return axis < DEPTH ? 0 : p.axes[axis].strides[O::index];
    bool of_pack = LANES && axis == (ACROSS ? DEPTH : 0);
    if (of_pack && O::access != Each && O::access != Number) return O::access != Splat;
    return p.axes[axis].strides[O::index];
  }

  // Turns positions over `rank` axes into offsets.
  template <class O, int K> void locate(int axis, int rank, Index (&at)[K]) const {
    Index offsets[K] = {};
    auto step = [&] {
      UNROLLED for (int k = 0; k < K; k++) {
        Index rest = p.axes[axis].size.quotient(at[k]);
        offsets[k] += (at[k] - rest * (Index)p.axes[axis].size.size) * stride<O>(axis);
        at[k] = rest;
      }
      axis++;
    };
    if constexpr (DEPTH > 0) {
      UNROLLED for (int i = 1; i < rank; i++) step();
    } else {
      ROLLED for (int i = 1; i < rank; i++) step();
    }
    UNROLLED for (int k = 0; k < K; k++) at[k] = offsets[k] + at[k] * stride<O>(axis);
  }

  int depth() const { return DEPTH ? DEPTH : (int)p.depth; }

  // The offset of a line's first element.
  template <class O> Index start(int l) const {
    Index at[] = {line(ACROSS ? 0 : l)};
    locate<O>(depth(), KEPT ? KEPT : (int)p.kept, at);
    return ACROSS ? at[0] + l * stride<O>(DEPTH) : at[0];
  }

  template <class O> Index offset(int l, Index position) const {
    Index at[] = {position};
    locate<O>(0, depth(), at);
    return start<O>(l) + at[0];
  }

  template <class O, class T> T read(Index at) const {
    Operand x = p.operands[O::index];
    if constexpr (O::access == Number) {
      return x.code == INTEGER ? cast<T>((i64)x.address) : cast<T>(bits<f64>(x.address));
    } else if constexpr (same<typename O::S, Any>) {
      return load<T>(x, at);
    } else {
      return cast<T>(element<typename O::S>(x.address, at));
    }
  }

  template <class O, class T> void write(Index at, T value) const {
    Operand x = p.operands[O::index];
    if constexpr (same<typename O::S, Any>) store(x, at, value);
    else element<typename O::S>(x.address, at) = cast<typename O::S>(value);
  }

  template <class O, class T> T get(int l, Index position) const { return read<O, T>(offset<O>(l, position)); }

  // Of an operand that has one element for each line.
  template <class O, class T> T get(int l) const { return read<O, T>(start<O>(l)); }

  // Gives such an operand `value(l)` for each line. One lane of the team stores.
  template <class O, class Value> void put(Value value) const {
    if constexpr (O::access != Number) {
      if (lane != 0) return;
      if constexpr (ACROSS && O::access == Run) {
        Pack<decltype(value(0)), N> pack;
        UNROLLED for (int l = 0; l < N; l++) pack.lanes[l] = value(l);
        if (has_line(0)) store(p.operands[O::index].address, start<O>(0), convert<typename O::S>(pack));
      } else {
        UNROLLED for (int l = 0; l < LINES; l++) if (has_line(l)) write<O>(start<O>(l), value(l));
      }
    }
  }

  // Shows each warp's `value` to the team, as `theirs(warp)` within `use`. The block calls.
  template <class T, class Use> void exchange(T value, Use use) const {
    int warp = threadIdx.x / WARP;
    T* space = team_space<T>() + (threadIdx.x & (spread() - 1));
    if (place() == 0) space[warp * spread()] = value;
    __syncthreads();
    use([&](int other) { return space[((warp & -warps()) + other) * spread()]; });
    __syncthreads();
  }

  // Gives every lane the same total, if the order of two operands does not matter to `merge`.
  template <class T, class Merge> T fold(T value, Merge merge) const {
    auto within_warp = [&](int count) {
      UNROLLED for (int gap = 1; gap < WARP; gap *= 2) {
        if (gap < count) value = merge(value, across(value, gap * spread()));
      }
    };
    within_warp(near());
    if (warps() == 1) return value;
    exchange(value, [&](auto theirs) {
      value = theirs(place() & (warps() - 1));
      for (int warp = near(); warp < warps(); warp += near()) value = merge(value, theirs(warp + place()));
    });
    within_warp(least(near(), warps()));
    return value;
  }

  template <class T> T sum(T value) const { return fold(value, [](T a, T b) { return a + b; }); }

  // Four sums for little more than the additions of one, since each lane of four adds up one of them.
  template <class T> void sum_four(T (&x)[4]) const {
    static_assert(sizeof(T) && WHOLE_WARPS);
    bool odd = lane & 1, upper = lane & 2;
    T first = (odd ? x[1] : x[0]) + across(odd ? x[0] : x[1], 1);
    T second = (odd ? x[3] : x[2]) + across(odd ? x[2] : x[3], 1);
    T own = (upper ? second : first) + across(upper ? first : second, 2);
    auto among = [&](int quads) { UNROLLED for (int gap = 4; gap < 4 * quads; gap *= 2) own += across(own, gap); };
    among(WARP / 4);
    if constexpr (LANES > WARP) {
      constexpr int WARPS = LANES / WARP, QUADS = WARPS < WARP / 4 ? WARPS : WARP / 4;
      int warp = threadIdx.x / WARP;
      T* space = quad_space<T>() + (lane & 3);
      if (place() < 4) space[4 * warp] = own;
      __syncthreads();
      space += 4 * ((warp & -WARPS) + (place() / 4 & (QUADS - 1)));
      own = space[0];
      UNROLLED for (int other = QUADS; other < WARPS; other += QUADS) own += space[4 * other];
      __syncthreads();
      among(QUADS);
    }
    UNROLLED for (int i = 0; i < 4; i++) x[i] = shuffle(own, i);
  }
};

// A thread's part of one tile. An item that it lacks repeats another of the line, so that no load
// needs a branch. Positions rise with the items, but for the last of a ragged line.
struct Tile {
  const Share& share;
  // This thread's first pack, and the position of its last item if the line is ragged, or -1.
  Index own, extra;

  Tile(const Share& all, Index tile) : share(all) {
    own = (tile * share.lanes() + share.lane - share.place()) * PACKS + share.place();
    extra = -1;
    if constexpr (RAGGED) {
      Index after = share.lane + share.packs * N;
      if (share.lane < share.head) extra = tile == 0 ? share.lane : -1;
      else if (after < (Index)share.p.length && tile == share.tiles() - 1) extra = after;
    }
  }

  Index pack(int i) const { return own + i / ALONG * share.near(); }
  bool has(int i) const { return i == PACKED ? extra >= 0 : WHOLE || pack(i) < share.packs; }

  Index position(int i) const {
    if (RAGGED && i == PACKED && extra >= 0) return extra;
    if (RAGGED && i == PACKED) i = 0;
    return share.head + (WHOLE ? pack(i) : least<Index>(pack(i), share.packs - 1)) * ALONG + i % ALONG;
  }

  bool is_at(int i, Index at) const {
    return i == PACKED ? position(i) == at : at - position(i - i % ALONG) == i % ALONG;
  }

  int count() const {
    int count = RAGGED && has(PACKED);
    UNROLLED for (int i = 0; i < PACKED; i += ALONG) count += has(i) ? ALONG : 0;
    return count;
  }

  // The offset of each item from its line's start.
  template <class O> void locate(Index (&at)[ITEMS]) const {
    Index packs[PACKS];
    UNROLLED for (int j = 0; j < PACKS; j++) packs[j] = position(j * ALONG);
    share.locate<O>(0, share.depth(), packs);
    UNROLLED for (int i = 0; i < PACKED; i++) at[i] = packs[i / ALONG] + i % ALONG * share.stride<O>(0);
    if constexpr (RAGGED) at[PACKED] = position(PACKED) * share.stride<O>(0);
  }

  // Moves a block's lines between memory and the staging space.
  template <class O, bool LOADS> void stage() const {
    typedef typename O::S S;
    constexpr int WIDE = 16 / sizeof(S), SIZE = BLOCK * LINES * PACKS, ROUNDS = (SIZE / WIDE + BLOCK - 1) / BLOCK;
    typedef Pack<u32, 4> Words;
    u64 address = share.p.operands[O::index].address + (u64)share.group * SIZE * sizeof(S);
    Index size = (Index)share.p.count * PACKS - share.group * SIZE;
    if (size < SIZE) {
      ROLLED for (int i = threadIdx.x; i < size; i += BLOCK) {
        if (LOADS) staging_space<S>()[i] = element<S>(address, i);
        else element<S>(address, i) = staging_space<S>()[i];
      }
      return;
    }
    Words words[ROUNDS];
    UNROLLED for (int j = 0; j < ROUNDS; j++) {
      int i = least<int>(threadIdx.x % BLOCK + j * BLOCK, SIZE / WIDE - 1);
      words[j] = LOADS ? load<u32, 4>(address, 4 * i) : staging_space<Words>()[i];
    }
    UNROLLED for (int j = 0; j < ROUNDS; j++) {
      int i = threadIdx.x % BLOCK + j * BLOCK;
      if (i >= SIZE / WIDE) break;
      if (LOADS) staging_space<Words>()[i] = words[j];
      else store(address, 4 * i, words[j]);
    }
  }

  template <class S> S* staged(int l) const {
    return staging_space<S>() + (int)(share.line(l) - share.group * BLOCK * LINES) * PACKS;
  }

  template <class O, class T> void get(T (&x)[LINES][ITEMS]) const {
    typedef typename O::S S;
    if constexpr (O::access == Staged) {
      stage<O, true>();
      __syncthreads();
      UNROLLED for (int l = 0; l < LINES; l++) {
        UNROLLED for (int i = 0; i < ITEMS; i++) x[l][i] = cast<T>(staged<S>(l)[i]);
      }
      __syncthreads();
    } else {
      Operand operand = share.p.operands[O::index];
      Index at[ITEMS];
      locate<O>(at);
      if constexpr (O::access == Run) {
        UNROLLED for (int l = 0; l < STARTS; l++) {
          Index start = share.start<O>(l);
          UNROLLED for (int i = 0; i < PACKED; i += ALONG) {
            Pack<S, N> pack = load<S, N>(operand.address, start + at[i]);
            UNROLLED for (int n = 0; n < N; n++) x[ACROSS ? n : l][ACROSS ? i : i + n] = cast<T>(pack.lanes[n]);
          }
          if constexpr (RAGGED) x[l][PACKED] = share.read<O, T>(start + at[PACKED]);
        }
      } else {
        UNROLLED for (int l = 0; l < LINES; l++) {
          Index start = share.start<O>(l);
          if constexpr (same<S, Any>) {
            // One branch for all items lets their loads overlap.
            switch (operand.code) {
#define X(code, Stored) case code: \
  UNROLLED for (int i = 0; i < ITEMS; i++) x[l][i] = cast<T>(element<Stored>(operand.address, start + at[i])); \
  break;
              DTYPES(X)
#undef X
            }
          } else {
            UNROLLED for (int i = 0; i < ITEMS; i++) x[l][i] = share.read<O, T>(start + at[i]);
          }
        }
      }
    }
  }

  // Stores `value(l, i)` for the first COUNT items of each line.
  template <class O, int COUNT = ITEMS, class Value> void put(Value value) const {
    typedef typename O::S S;
    if constexpr (O::access == Staged) {
      UNROLLED for (int l = 0; l < LINES; l++) {
        UNROLLED for (int i = 0; i < ITEMS; i++) if (share.has_line(l)) staged<S>(l)[i] = rounded<S>(value(l, i));
      }
      __syncthreads();
      stage<O, false>();
      __syncthreads();
    } else {
      Index at[ITEMS];
      locate<O>(at);
      constexpr bool packed = O::access == Run;
      UNROLLED for (int l = 0; l < (packed ? STARTS : LINES); l++) {
        Index start = share.start<O>(l);
        if constexpr (packed) {
          UNROLLED for (int i = 0; i < PACKED; i += ALONG) {
            Pack<decltype(value(0, 0)), N> pack;
            UNROLLED for (int n = 0; n < N; n++) pack.lanes[n] = value(ACROSS ? n : l, ACROSS ? i : i + n);
            Pack<S, N> stored = rounded<S>(pack);
            if (share.has_line(l) && has(i)) store(share.p.operands[O::index].address, start + at[i], stored);
          }
        }
        UNROLLED for (int i = packed ? PACKED : 0; i < COUNT; i++) {
          if (share.has_line(l) && has(i)) share.write<O>(start + at[i], rounded<S>(value(l, i)));
        }
      }
    }
  }

  // As `cast` and `convert`, but quicker, since the payload of a NaN does not matter here.
  template <class S, class T> static auto rounded(T x) {
    if constexpr (same<S, bf16> && same<T, f32>) return S{(u16)pair<S>(x, x)};
    else if constexpr (same<S, Any>) return x;
    else return cast<S>(x);
  }

  template <class S, class T, int M> static Pack<S, M> rounded(Pack<T, M> x) {
    if constexpr (same<S, bf16> && same<T, f32> && M > 1) {
      Pack<u32, M / 2> pairs;
      UNROLLED for (int n = 0; n < M; n += 2) pairs.lanes[n / 2] = pair<S>(x.lanes[n], x.lanes[n + 1]);
      return bits<Pack<S, M>>(pairs);
    } else {
      Pack<S, M> y;
      UNROLLED for (int n = 0; n < M; n++) y.lanes[n] = rounded<S>(x.lanes[n]);
      return y;
    }
  }
};

#define EACH_LINE UNROLLED for (int l = 0; l < LINES; l++)
#define EACH_ITEM UNROLLED for (int i = 0; i < ITEMS; i++)
