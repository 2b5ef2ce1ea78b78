// Computes `evaluate` for each element. Takes RANK, I, and:
//   N, UNROLL      the lanes of a pack, and a thread's packs
//   COURSE         how packs are numbered
//   WIDE, HIGH     a tile's sides along axes 0 and 1, and HALO: N if rows begin within packs, or 0
//   TERMS          a `Term` for the output and then for each operand, and their count OPERANDS
//   CAN_FAIL, and EXPRESSION, which defines `evaluate`

EXPRESSION

enum Course {
  Rows,   // Row after row.
  Line,   // Through a dense output as if it were one row, since its rows are short.
  Tiles,  // As Rows within a block's tile, so that operands can be read down its columns.
};

// How an operand steps along a pack.
enum Access {
  Any,       // Its dtype is known only now, and it may be a number.
  Number,    // It has the bits of its type.
  Counter,   // An integer, plus the offset that an element would have.
  Splat,     // By 0.
  Aligned,   // By 1, in aligned packs.
  Shifted,   // By 1.
  Reversed,  // By -1.
  Each,      // By anything.
  Joined,    // It is turned, and its tile is adjacent elements, as of an image with its channels last.
};

// The innermost axis is first.
struct Arguments {
  struct { Operand first; i64 strides[RANK]; } x[OPERANDS];
  Divisor sizes[RANK];
  // Rows: the packs of a row. Tiles: the tiles along axes 0 and 1.
  Divisor counts[2];
  i64 packs, length;
  u64 status;
};

// Where lane 0 of a pack is. One that is not `wanted` stands where loads are harmless.
struct Spot {
  I index[RANK] = {};
  bool wanted;
  // Within the tile and its halo.
  u32 column, row;

  // Sets the indices from axis FIRST on.
  template <int FIRST> void split(const Arguments& p, I position) {
    UNROLLED for (int axis = FIRST; axis < RANK; axis++) {
      I rest = axis + 1 < RANK ? p.sizes[axis].quotient(position) : 0;
      index[axis] = position - rest * (I)p.sizes[axis].size, position = rest;
    }
  }

  // The offset in an operand, with the index along SKIPPED at 0.
  template <int SKIPPED> I offset(const Arguments& p, int operand) const {
    I at = 0;
    UNROLLED for (int axis = 0; axis < RANK; axis++) {
      if (axis != SKIPPED) at += index[axis] * (I)p.x[operand].strides[axis];
    }
    return at;
  }
};

inline I extent(const Arguments& p, int axis) { return COURSE == Line ? p.length : p.sizes[axis].size; }

// Operand AT, stored as S and evaluated as T. If TURNED is not 0, it goes through shared memory,
// and ACCESS is that of packs of so many lanes along axis 1.
template <int AT, class S, class T, Access ACCESS, int TURNED = 0> struct Term {
  using Stored = S;
  struct Packs {
    Pack<S, N> each[UNROLL];

    T operator()(const Spot& spot, int u, int n) const {
      if constexpr (TURNED > 0) return cast<T>(tile()[slot(spot.column + n, spot.row)]);
      else return cast<T>(each[u].lanes[n]);
    }
  };

  template <int AXIS, int LANES> static Pack<S, LANES> fetch(const Arguments& p, const Spot& spot) {
    u64 address = p.x[AT].first.address;
    I row = spot.offset<AXIS>(p, AT), start = spot.index[AXIS], last = extent(p, AXIS) - 1;
    Pack<S, LANES> x;
    if constexpr (ACCESS == Aligned) {
      x = load<S, LANES>(address, row + start);
    } else if constexpr (ACCESS == Shifted) {
      auto at = [&](I index) { return address + (i64)(row + index) * sizeof(S); };
      x = shifted<S, LANES>(at(start), at(start < 0 ? 0 : start), at(least(start + LANES - 1, last)));
    } else if constexpr (ACCESS == Reversed) {
      auto at = [&](I index) { return address + (i64)(row - index) * sizeof(S); };
      I end = start + LANES - 1;
      auto y = shifted<S, LANES>(at(end), at(least(end, last)), at(start < 0 ? 0 : start));
      UNROLLED for (int n = 0; n < LANES; n++) x.lanes[n] = y.lanes[LANES - 1 - n];
    } else {
      UNROLLED for (int n = 0; n < LANES; n++) {
        I index = LANES == 1 && N == 1 ? start : clamp<I>(start + n, 0, last), at = row;
        if constexpr (ACCESS != Splat && COURSE == Line) {
          Spot own;
          own.split<0>(p, index);
          at = own.offset<-1>(p, AT);
        } else if constexpr (ACCESS != Splat) {
          at += index * (I)p.x[AT].strides[AXIS];
        }
        if constexpr (ACCESS == Any) x.lanes[n] = load<S>(p.x[AT].first, at);
        else if constexpr (ACCESS == Number && same<S, c128>) x.lanes[n] = bits<f64>(address);
        else if constexpr (ACCESS == Number) x.lanes[n] = bits<S>(address);
        else if constexpr (ACCESS == Counter) x.lanes[n] = address + at;
        else x.lanes[n] = element<S>(address, at);
      }
    }
    return x;
  }

  // A column of the tile is an odd number of words, and a pack's columns are followed by one more, so
  // that a warp meets few banks twice in either direction.
  static constexpr u32 WORD = sizeof(S) < 4 ? 4 / sizeof(S) : 1;
  static constexpr u32 PITCH = ACCESS == Joined ? HIGH : ((HIGH + WORD - 1) / WORD | 1) * WORD;
  static constexpr u32 slot(u32 column, u32 row) { return column * PITCH + (N > 1) * (column / N * WORD) + row; }
  static S* tile() {
    __shared__ __align__(16) S elements[slot(WIDE + HALO, 0)];
    return elements;
  }

  static void fill_tile(const Arguments& p, Spot corner) {
    if constexpr (TURNED > 0) {
      constexpr u32 PACKS = (WIDE + HALO) * HIGH / TURNED, TURNS = (PACKS + BLOCK - 1) / BLOCK;
      Pack<S, TURNED> x[TURNS];
      UNROLLED for (u32 turn = 0; turn < TURNS; turn++) {
        u32 first = least(turn * BLOCK + threadIdx.x, PACKS - 1) * TURNED;
        if constexpr (ACCESS == Joined) {
          I start = (corner.index[0] - HALO) * HIGH + (I)first, last = extent(p, 0) * HIGH - 1;
          u64 plane = p.x[AT].first.address + (i64)corner.offset<0>(p, AT) * sizeof(S);
          u64 from = plane + (i64)(start = clamp<I>(start, 0, last)) * sizeof(S);
          x[turn] = shifted<S, N>(from, from, plane + (i64)least(start + N - 1, last) * sizeof(S));
        } else {
          Spot spot = corner;
          I row = corner.index[1] + (I)(first % HIGH);
          spot.index[0] = clamp<I>(corner.index[0] + (I)(first / HIGH) - HALO, 0, extent(p, 0) - 1);
          if (row < extent(p, 1)) spot.index[1] = row;
          x[turn] = fetch<1, TURNED>(p, spot);
        }
      }
      UNROLLED for (u32 turn = 0; turn < TURNS; turn++) {
        u32 pack = turn * BLOCK + threadIdx.x;
        if (PACKS % BLOCK != 0 && pack >= PACKS) break;
        S* to = tile() + slot(pack * TURNED / HIGH, pack * TURNED % HIGH);
        if constexpr (WORD > 1 && TURNED >= WORD) {
          auto words = bits<Pack<u32, TURNED / WORD>>(x[turn]);
          UNROLLED for (int w = 0; w < TURNED / WORD; w++) ((u32*)to)[w] = words.lanes[w];
        } else {
          UNROLLED for (int n = 0; n < TURNED; n++) to[n] = x[turn].lanes[n];
        }
      }
    }
  }

  static Packs get(const Arguments& p, const Spot (&spots)[UNROLL]) {
    Packs x;
    if constexpr (TURNED == 0) {
      UNROLLED for (int u = 0; u < UNROLL; u++) x.each[u] = fetch<0, N>(p, spots[u]);
    }
    return x;
  }

  // As arguments, all the operands are loaded before any is used, so their loads overlap.
  template <class... In> static void put(const Arguments& p, const Spot (&spots)[UNROLL], const In&... x) {
    UNROLLED for (int u = 0; u < UNROLL; u++) {
      if (!spots[u].wanted) continue;
      I row = spots[u].template offset<0>(p, 0), column = spots[u].index[0], width = extent(p, 0);
      Pack<T, N> y;
      UNROLLED for (int n = 0; n < N; n++) {
        bool fails = false;
        y.lanes[n] = evaluate(fails, x(spots[u], u, n)...);
        if constexpr (CAN_FAIL) {
          i64 value = 0;
          if constexpr (sizeof(T) == 8) value = bits<i64>(y.lanes[n]);
          if (fails && column + n >= 0 && column + n < width) report(p.status, value);
        }
      }
      if constexpr (N == 1) column *= (I)p.x[0].strides[0];
      if constexpr (ACCESS == Any) store(p.x[0].first, row + column, y.lanes[0]);
      else store_within(p.x[0].first.address, row, column, width, convert<S>(y));
    }
  }
};

template <class Out, class... In> void map(const Arguments& p) {
  Spot corner, spots[UNROLL];
  if constexpr (COURSE == Tiles) {
    // Neighbouring blocks write neighbouring memory.
    u32 rest = p.counts[0].quotient(blockIdx.x);
    corner.index[0] = (I)p.counts[0].remainder(blockIdx.x) * WIDE;
    corner.index[1] = (I)p.counts[1].remainder(rest) * HIGH;
    corner.split<2>(p, p.counts[1].quotient(rest));
    (In::fill_tile(p, corner), ...);
    __syncthreads();
  } else if ((I)blockIdx.x * (UNROLL * BLOCK) + (I)threadIdx.x >= (I)p.packs) {
    return;
  }
  UNROLLED for (int u = 0; u < UNROLL; u++) {
    Spot& spot = spots[u] = corner;
    u32 own = u * BLOCK + threadIdx.x;
    I column;
    if constexpr (COURSE == Tiles) {
      spot.column = own % (WIDE / N) * N, spot.row = least<u32>(own / (WIDE / N), HIGH - 1);
      spot.wanted = own < WIDE / N * HIGH && corner.index[1] + (I)spot.row < extent(p, 1);
      if (spot.wanted) spot.index[1] += spot.row;
      column = corner.index[0] + (I)spot.column;
    } else {
      I pack = (I)blockIdx.x * (UNROLL * BLOCK) + (I)own;
      spot.wanted = pack < (I)p.packs;
      pack = least<I>(pack, p.packs - 1);
      I row = COURSE == Rows && RANK > 1 ? p.counts[0].quotient(pack) : 0;
      spot.split<1>(p, row);
      column = (pack - row * (I)p.counts[0].size) * N;
    }
    int lead = HALO ? phase<typename Out::Stored, N>(p.x[0].first.address, spot.offset<0>(p, 0)) : 0;
    bool inside = column - lead < extent(p, 0);
    spot.index[0] = (inside ? column : 0) - lead, spot.wanted &= inside;
    if constexpr (COURSE == Tiles) spot.column += HALO - lead;
  }
  Out::put(p, spots, In::get(p, spots)...);
}

KERNEL { map<TERMS>(p); }
