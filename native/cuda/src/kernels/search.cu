// A search knows each pair's cosine roughly, and so bounds on its score. Only a row whose upper bound
// reaches the k-th best lower bound gets an exact score, so the result is that of scoring them all.

// `corpus` is the tile of rows from `first` on. `cosines` is float16 [queries, pitch], and `peaks` has
// the greatest lower and upper bound of each query and group of rows. `lists` has each query's k best
// from tile to tile.
struct Arguments {
  Vectors corpus, queries;
  Operand corpus_lengths, query_lengths, cosines, peaks, lists, values, indices, allowed;
  i64 is_masked, query_step, row_step;
  i64 length, metric, k, first, is_last, pitch, group, groups;
  // How far a cosine may be off, and a squared length in proportion.
  f64 cosine_error, square_error;
};

inline bool allows(const Arguments& p, i64 query, i64 row) {
  return !p.is_masked || element<u8>(p.allowed.address, query * p.query_step + row * p.row_step);
}

struct alignas(8) Bounds { f32 low, high; };

// The score is factor * factor * cosine - square - square, so for distances it is minus their square.
struct Terms {
  f32 factor, square;

  Terms() = default;
  Terms(const Arguments& p, f32 length, f32 weight) {
    factor = p.metric == COSINE ? (length > 0 ? 1 : length) : p.metric == DOT ? length : weight * length;
    square = p.metric == EUCLIDEAN ? length * length : 0;
  }
};

inline Terms row_terms(const Arguments& p, f32 length) { return {p, length, 1}; }
inline Terms query_terms(const Arguments& p, i64 query) { return {p, element<f32>(p.query_lengths.address, query), 2}; }

// The errors are arguments so that they are rounded to float32 outside a loop.
inline Bounds bounds_of(Terms query, Terms row, f16 cosine, f32 cosine_error, f32 square_error) {
  f32 factor = query.factor * row.factor, square = query.square + row.square;
  f32 middle = fma(factor, cast<f32>(cosine), -square), slack = fma(factor, cosine_error, square * square_error);
  // Nothing is known of a NaN.
  return {fmax(middle - slack, -INFINITE), fmin(middle + slack, INFINITE)};
}
