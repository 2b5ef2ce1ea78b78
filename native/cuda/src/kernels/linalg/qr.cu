// Householder's QR of a balanced matrix, with LAPACK's signs. It writes `width` columns of Q and
// `depth` rows of R. With `follows_signs` it turns the columns of Q for which R's diagonal is negative.

struct Arguments {
  Groups groups;
  Stack a, q, r;
  i64 m, n, width, depth, follows_signs;
};

// Beside a balanced matrix this is nothing, and numbers below it soon become subnormal.
constexpr R NEGLIGIBLE = IS_SINGLE ? 1e-32 : 1e-290;

// Reflects rows `step` on of `x`, if the crew `is_active`. The reflection's vector is 1, and then
// `inverse` times what `column` has below that row. A lane keeps to its own rows, so none waits.
inline void reflect(const Group& g, bool is_active, int m, int step, const T* column, T inverse, T weight, T* x) {
  int first = step + ((g.x - step) & (g.width - 1));
  T dot = 0;
  for (int i = first; is_active && i < m; i += g.width) dot += (i == step ? T(1) : conjugate(column[i] * inverse)) * x[i];
  dot = g.sum(dot) * weight;
  for (int i = first; is_active && i < m; i += g.width) x[i] = x[i] - (i == step ? T(1) : column[i] * inverse) * dot;
}

KERNEL {
  const int m = p.m, n = p.n, width = p.width, size = m < n ? m : n;
  for (Group g(p.groups); g.has_job(); g.next()) {
    T *heads = g.area(p.groups), *inverses = heads + size, *weights = inverses + size;
    Columns w(weights + size, m);
    Matrix a = p.a[g.job()], q = p.q[g.job()], r = p.r[g.job()];
    g.each(m, n, [&](int i, int j) { w[j][i] = a.get(i, j); });
    g.each(m, width, [&](int i, int j) { w[n + j][i] = T(i == j); });

    for (int step = 0; step < size; step++) {
      g.sync();
      // Each crew finds the reflection for itself, and none writes its column.
      const T* column = w[step];
      T inverse = 0, weight = 0;
      R head = re(column[step]), below = fabs(im(column[step])), squares = 0;
      for (int i = step + 1 + g.x; i < m; i += g.width) below = fmax(below, larger_part(column[i]));
      below = g.most(below);
      R unit = power_of_two(fmax(below, fabs(head))), share = 1 / unit;
      for (int i = step + g.x; i < m; i += g.width) squares += square_of(scaled(column[i], share));
      squares = g.sum(squares);
      if (below > NEGLIGIBLE) {
        head = -copysign(sqrt(squares) * unit, head);
        inverse = inverse_of(column[step] - T(head));
        weight = divided(T(head) - column[step], head);
      }
      if (g.lane == 0) heads[step] = head, inverses[step] = inverse, weights[step] = weight;
      for (int first = step + 1; first < n; first += g.height) {
        reflect(g, first + g.y < n, m, step, column, inverse, conjugate(weight), w[first + g.y]);
      }
    }

    g.sync();
    for (int first = 0; first < width; first += g.height) {
      // Later reflections leave these columns of the identity as they are.
      for (int step = first + g.height < size ? first + g.height : size; step-- > 0;) {
        reflect(g, first + g.y < width, m, step, w[step], inverses[step], weights[step], w[n + first + g.y]);
      }
    }
    g.sync();
    g.each(m, width, [&](int i, int j) {
      q.set(i, j, p.follows_signs && j < size && re(heads[j]) < 0 ? -w[n + j][i] : w[n + j][i]);
    });
    g.each(p.depth, n, [&](int i, int j) { r.set(i, j, i > j ? T(0) : i == j ? heads[j] : w[j][i]); });
  }
}
