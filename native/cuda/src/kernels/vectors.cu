// Rows of any dtype and layout, their lengths, and their exact scores.

enum { DOT, COSINE, EUCLIDEAN };

struct Vectors {
  Operand x;
  i64 count, row_step, step;

  template <class A> A at(i64 row, i64 index) const { return load<A>(x, row * row_step + index * step); }
};

// A length from the sum of squares, or NaN if that may have overflowed or lost its small terms. Such
// a row gets only exact scores.
template <class A> A length_of(A squares, bool is_zero) {
  return (squares > (A)0x1p-80f && squares < (A)0x1p80f) || (is_zero && squares == 0) ? sqrt(squares) : squares * INFINITE * 0;
}

// A power of two for the elements, after which their squares neither overflow nor vanish.
inline f32 scale_for(f32 squares) { return squares == INFINITE ? 0x1p-80f : squares < 0x1p-80f ? 0x1p90f : 1; }
inline f64 scale_for(f64 squares) { return squares == INFINITE ? 0x1p-600 : squares < 0x1p-900 ? 0x1p600 : 1; }

// The score of two rows, summed in A by LANES lanes that all get it.
template <class A, int LANES> A exact_score(int metric, const Vectors& a, i64 i, const Vectors& b, i64 j, i64 length) {
  A x_scale = 1, y_scale = 1, xy, xx, yy;
  ROLLED for (int attempt = 0; attempt < 2; attempt++) {
    xy = xx = yy = 0;
    ROLLED for (i64 first = threadIdx.x % LANES; first < length; first += 4 * LANES) {
      A xs[4], ys[4];
      // Most rows are of float32, and these loads do not wait for each other.
      if (a.x.code == FLOAT32 && b.x.code == FLOAT32) {
        UNROLLED for (int n = 0; n < 4; n++) {
          i64 index = least(first + n * LANES, length - 1);
          xs[n] = element<f32>(a.x.address, i * a.row_step + index * a.step);
          ys[n] = element<f32>(b.x.address, j * b.row_step + index * b.step);
        }
      } else {
        ROLLED for (int n = 0; n < 4; n++) {
          i64 index = least(first + n * LANES, length - 1);
          UNROLLED for (int m = 0; m < 3; m++) xs[m] = xs[m + 1], ys[m] = ys[m + 1];
          xs[3] = a.at<A>(i, index), ys[3] = b.at<A>(j, index);
        }
      }
      UNROLLED for (int n = 0; n < 4; n++) {
        if (first + n * LANES >= length) break;
        A x = (metric == EUCLIDEAN ? xs[n] - ys[n] : xs[n]) * x_scale, y = ys[n] * y_scale;
        xy = fma(x, y, xy), xx = fma(x, x, xx), yy = fma(y, y, yy);
      }
    }
    auto add = [](A a, A b) { return a + b; };
    if constexpr (LANES > 1) {
      if (metric != EUCLIDEAN) xy = fold<LANES>(xy, add);
      if (metric != DOT) xx = fold<LANES>(xx, add);
      if (metric == COSINE) yy = fold<LANES>(yy, add);
    }
    if (metric == DOT) return xy;
    if (metric == EUCLIDEAN) yy = 1;
    if (attempt > 0 || (scale_for(xx) == 1 && scale_for(yy) == 1)) break;
    x_scale = scale_for(xx), y_scale = scale_for(yy);
  }
  if (metric == EUCLIDEAN) return sqrt(xx) / x_scale;
  A lengths = sqrt(xx) * sqrt(yy), cosine = xy / (lengths == 0 ? 1 : lengths);
  return fabs(cosine) > 1 ? copysign((A)1, cosine) : cosine;
}
