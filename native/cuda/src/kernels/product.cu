// What Tandem's own product kernels share. They take RANK and the sum's type A.

// The left matrix, the transpose of the right one, or the result.
struct Matrix { Operand x; i64 line_step, step; };

struct Arguments {
  Walk<3, RANK> batch;
  Matrix a, b, out;
  Operand bias;
  i64 bias_step, rows, columns, terms, has_bias, accumulates;
  f64 scale;
};

template <class T> T multiply_add(T a, T b, T c) {
  if constexpr (real<T>) return fma(a, b, c);
  else return a * b + c;
}

inline void finish(const Arguments& p, i64 start, i64 row, i64 column, A sum) {
  i64 at = start + row * p.out.line_step + column * p.out.step;
  if (real<A>) sum *= (A)p.scale;
  if (p.has_bias) sum += load<A>(p.bias, column * p.bias_step);
  if (p.accumulates) sum += load<A>(p.out.x, at);
  store(p.out.x, at, sum);
}
