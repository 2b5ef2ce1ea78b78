// The factors L and U of any matrix, in its place, and the row that each step took, counted from 1.

struct Arguments {
  Groups groups;
  Stack a, factors;
  Operand rows;
  i64 m, n;
};

KERNEL {
  const int m = p.m, n = p.n, size = m < n ? m : n;
  for (Group g(p.groups); g.has_job(); g.next()) {
    Columns w(g.area(p.groups), m);
    Matrix a = p.a[g.job()], factors = p.factors[g.job()];
    g.each(m, n, [&](int i, int j) { w[j][i] = a.get(i, j); });
    for (int step = 0; step < size; step++) {
      g.sync();
      T* column = w[step];
      int row = g.pivot_row(column, step, m);
      T pivot = column[row];
      if (g.lane == 0) element<i64>(p.rows.address, g.job() * size + step) = row + 1;
      g.sync();
      for (int j = g.lane; j < n; j += g.lanes) {
        T top = w[j][row];
        w[j][row] = w[j][step], w[j][step] = top;
      }
      g.sync();
      // The reciprocal of the pivot itself may be out of range.
      R share = 1 / power_of_two(larger_part(pivot));
      T inverse = pivot == T(0) ? T(0) : inverse_of(scaled(pivot, share));
      for (int i = step + 1 + g.lane; i < m; i += g.lanes) column[i] = scaled(column[i], share) * inverse;
      g.sync();
      g.each(m - step - 1, n - step - 1, [&](int i, int j) {
        T* other = w[step + 1 + j] + step;
        other[1 + i] = other[1 + i] - column[step + 1 + i] * other[0];
      });
    }
    g.sync();
    g.each(m, n, [&](int i, int j) { factors.set(i, j, w[j][i]); });
  }
}
