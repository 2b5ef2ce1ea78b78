// What the forward kernels of attention share.
//
// Every row of the query, key, value and result starts at and fills a multiple of 16 bytes, and for a
// tiled kernel every row of the mask a multiple of two elements.

struct Arguments {
  Walk<5, RANK> heads;
  Matrix query, key, value, mask, out;
  // Query i sees the keys up to i + diagonal.
  i64 queries, keys, depth, width, diagonal;
  // If the keys are split, each `chunk` of them gives a row of W [heads, queries, splits, width + 2]:
  // the sums, then their peak and their total weight.
  Operand parts;
  i64 splits, chunk;
  // How many heads take turns, so that the late queries of all of them start first.
  i64 section;
  f64 scale;
};

// The addresses of one head.
struct Head {
  i64 index;
  u64 query, key, value, mask, out;
};

template <class T, class M> Head head_at(const Arguments& p, i64 index) {
  i64 at[5];
  p.heads.locate(index, at);
  return {index,
          p.query.x.address + at[0] * sizeof(T), p.key.x.address + at[1] * sizeof(Cached),
          p.value.x.address + at[2] * sizeof(Cached), p.mask.x.address + at[3] * sizeof(M),
          p.out.x.address + at[4] * sizeof(T)};
}

// A block's share: a run of one head's queries, and the keys of one split that any of them sees.
// There are under 2^30 of both.
struct Share : Head {
  int first, split, start, end;

  Share(const Arguments& p, int rows) {
    u32 runs = ((u32)p.queries + rows - 1) / rows, job = blockIdx.x / (u32)p.splits;
    u32 earlier = job / (runs * (u32)p.section) * (u32)p.section, within = job - earlier * runs;
    u32 turns = least<u32>(p.section, p.heads.length - earlier);
    (Head&)*this = head_at<T, M>(p, earlier + within % turns);
    first = (runs - 1 - within / turns) * rows, split = blockIdx.x % (u32)p.splits;
    start = split * p.chunk, end = least(least(start + p.chunk, p.keys), first + rows + p.diagonal);
  }
};

inline u64 part_of(const Arguments& p, i64 head, i64 query, i64 split) {
  return p.parts.address + ((head * p.queries + query) * p.splits + split) * (p.width + 2) * sizeof(W);
}

inline W term_at(const Arguments& p, const Head& head, i64 query, i64 key) {
  return same<M, Unmasked> ? 0 : term_of(element<M>(head.mask, query * p.mask.row_step + key));
}

// Writes one feature of a query's result, or of its part.
inline void finish(const Arguments& p, const Head& head, i64 query, i64 split, i64 feature, W sum, W peak, W total) {
  if (p.splits == 1) {
    element<T>(head.out, query * p.out.row_step + feature) = cast<T>(total == 0 ? 0 : sum / total);
    return;
  }
  u64 part = part_of(p, head.index, query, split);
  element<W>(part, feature) = sum;
  if (feature == 0) element<W>(part, p.width) = peak, element<W>(part, p.width + 1) = total;
}

// A product multiplies a hidden value by 0, which gives NaN unless it is finite. So a warp makes
// each result that has a NaN again, slowly, from only the keys that its query sees.
inline void repair(const Arguments& p, const Head& head, i64 query, i64 split) {
  int lane = threadIdx.x % WARP;
  i64 start = split * p.chunk, end = least(least(start + p.chunk, p.keys), query + p.diagonal + 1);
  ROLLED for (i64 feature = lane; feature - lane < p.width; feature += WARP) {
    W sum = 0, total = 0, peak = -INFINITE;
    ROLLED for (i64 first = start; first < end; first += WARP) {
      W term = first + lane < end ? term_at(p, head, query, first + lane) : -INFINITE, score = 0;
      bool is_seen = term != -INFINITE;
      ROLLED for (i64 i = 0; i < p.depth && is_seen; i++) {
        W factor = cast<W>(element<T>(head.key, (first + lane) * p.key.row_step + i));
        score = fma(cast<W>(element<T>(head.query, query * p.query.row_step + i)), factor, score);
      }
      score = is_seen ? score * (W)p.scale + term : term;
      W top = fmax(peak, fold<WARP>(score, [](W a, W b) { return fmax(a, b); }));
      W fade = weight_of(peak, top), own = weight_of(score, top), run = 0, weights = 0;
      ROLLED for (u32 seen = __ballot_sync(~0u, is_seen); seen; seen &= seen - 1) {
        int other = __ffs(seen) - 1;
        W weight = shuffle(own, other);
        weights += weight;
        if (feature >= p.width) continue;
        run = fma(weight, cast<W>(element<T>(head.value, (first + other) * p.value.row_step + feature)), run);
      }
      sum = fma(sum, fade, run), total = fma(total, fade, weights), peak = top;
    }
    if (feature < p.width) finish(p, head, query, split, feature, sum, peak, total);
  }
}
