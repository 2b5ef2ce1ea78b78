// Gaussian elimination with partial pivoting on a matrix and its `k` right sides together. It gives
// the solutions, and the pivots with the sign turned for each exchange of rows. A matrix that
// `is_upper` needs only the substitution.

struct Arguments {
  Groups groups;
  Stack a, b, x, pivots;
  i64 n, k, is_upper;
};

KERNEL {
  const int n = p.n, k = p.k;
  for (Group g(p.groups); g.has_job(); g.next()) {
    T* inverses = g.area(p.groups);
    Columns w(inverses + n, n);
    Matrix a = p.a[g.job()], b = p.b[g.job()], x = p.x[g.job()], pivots = p.pivots[g.job()];
    g.each(n, n, [&](int j, int i) { w[j][i] = a.get(i, j); });
    g.each(n, k, [&](int i, int j) { w[n + j][i] = b.get(i, j); });

    for (int step = 0; step < n; step++) {
      g.sync();
      // None writes the pivot's column, which saves two barriers.
      const T* column = w[step];
      int row = p.is_upper ? step : g.pivot_row(column, step, n);
      T pivot = column[row], inverse = pivot == T(0) ? T(0) : inverse_of(pivot);
      if (g.lane == 0) {
        inverses[step] = inverse;
        pivots.set(step, 0, row == step ? pivot : -pivot);
      }
      for (int first = step + 1; first < n + k && !p.is_upper; first += g.height) {
        bool is_active = first + g.y < n + k;
        T* other = w[is_active ? first + g.y : step];
        T top = other[row], displaced = other[step];
        __syncwarp();
        if (!is_active) continue;
        if (g.x == 0) other[step] = top;
        for (int i = step + 1 + g.x; i < n; i += g.width) {
          // A choice between two complex variables would put one on the stack.
          T own = other[i];
          if (i == row) own = displaced;
          other[i] = own - column[i == row ? step : i] * inverse * top;
        }
      }
    }

    g.sync();
    for (int first = 0; first < k; first += g.height) {
      bool is_active = first + g.y < k;
      T* side = w[is_active ? n + first + g.y : 0];
      for (int step = n - 1; step > 0; step--) {
        T found = side[step] * inverses[step];
        for (int i = g.x; is_active && i < step; i += g.width) side[i] = side[i] - w[step][i] * found;
        __syncwarp();
      }
    }
    g.sync();
    g.each(n, k, [&](int i, int j) { x.set(i, j, w[n + j][i] * inverses[i]); });
  }
}
