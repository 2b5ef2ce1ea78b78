// What the two kernels for the gradients of 16-bit floats share. One makes those of queries and the
// other those of keys and values, so that no two blocks add to one sum. They take D, a bound on the
// features of a key and of a value.
//
// Every row but a mask's starts at and fills a multiple of 16 bytes, and there are under 2^30 of them.

// A block owns ROWS queries or keys, and goes through the others in tiles of STEP.
constexpr int ROWS = BLOCK / 2, STEP = 64;

// A product multiplies a hidden query or key by 0, so it gets a copy with zeros for what is not finite.
enum { QUERY, KEY, VALUE, GRADIENT, FINITE_QUERY, FINITE_KEY, OF_QUERY, OF_KEY, OF_VALUE, MASK, MATRICES };

struct Arguments {
  Walk<MATRICES, RANK> heads;
  Matrix matrices[MATRICES];
  // A `Summary` for each head and query.
  Operand summaries;
  // Query i sees the keys up to i + diagonal.
  i64 queries, keys, depth, width, diagonal;
  f64 scale;
};

// The peak of a query's scores, the inverse of their total weight, and the weighted mean of the
// weights' gradients.
struct alignas(16) Summary { f32 peak, inverse, centre, unused; };

struct Head {
  const Arguments& p;
  i64 at[MATRICES];
  u64 summaries;

  Head(const Arguments& p, u32 index) : p(p), summaries(p.summaries.address + index * p.queries * sizeof(Summary)) {
    p.heads.locate(index, at);
  }

  u64 row(int which, int index) const {
    return p.matrices[which].x.address + (at[which] + index * p.matrices[which].row_step) * sizeof(T);
  }

  template <class Tile> void fetch(Tile& tile, int which, int first, int end, int columns) const {
    tile.fetch(row(which, first), p.matrices[which].row_step, end - first, columns);
  }

  // A warp writes its rows, by way of a tile that no product reads any more.
  void write(f32 (&sums)[2][D / 4], f32 factor, Tile<T, ROWS, D>& tile, int top, int which, int first, int end, int columns) const {
    UNROLLED for (int i = 0; i < D / 2; i++) sums[i % 2][i / 2] *= factor;
    tile.put(top, sums);
    tile.send(top, row(which, first + top), p.matrices[which].row_step, end - first - top, columns);
  }

  // Turns a thread's dot products into scores. `place` gives the query and key of each. Unless the
  // tile is at an `edge`, only the mask hides any.
  template <class Place> void score(f32 (&s)[2][STEP / 4], bool edge, Place place) const {
    // A key that is seen and not finite must spoil the gradients, although its copy is zero.
    auto scaled = [&](f32 product, f32 term) { return fma(product, 0.0f, fma(product, (f32)p.scale, term)); };
    if (same<M, Unmasked> && !edge) {
      UNROLLED for (int i = 0; i < STEP / 2; i++) s[i % 2][i / 2] = scaled(s[i % 2][i / 2], 0);
      return;
    }
    UNROLLED for (int i = 0; i < STEP / 2; i++) {
      auto [query, key] = place(i % 2, i / 4 * 8 + i / 2 % 2).lanes;
      f32 term = query < (int)p.queries && key < (int)p.keys && key <= query + (int)p.diagonal ? 0 : -INFINITE;
      if (!same<M, Unmasked> && term == 0) {
        term = term_of(element<M>(p.matrices[MASK].x.address, at[MASK] + query * p.matrices[MASK].row_step + key));
      }
      s[i % 2][i / 2] = term == -INFINITE ? term : scaled(s[i % 2][i / 2], term);
    }
  }
};

// Turns a score into its weight, and the weight's gradient into the score's.
inline void differentiate(f32& score, f32& gradient, const Summary& summary) {
  bool is_hidden = score == -INFINITE;
  score = is_hidden ? 0 : fast_exp2((score - summary.peak) * LOG2_E) * summary.inverse;
  gradient = is_hidden ? 0 : score * (gradient - summary.centre);
}
