// The lower Cholesky factor of a lower triangle.

struct Arguments {
  Groups groups;
  Stack a, factor;
  Status status;
  i64 n;
};

KERNEL {
  const int n = p.n;
  for (Group g(p.groups); g.has_job(); g.next()) {
    T* roots = g.area(p.groups);
    Columns w(roots + n, n);
    Matrix a = p.a[g.job()], factor = p.factor[g.job()];
    g.each(n, n, [&](int j, int i) { w[j][i] = a.get(i, j); });
    bool is_definite = true;
    // A column is divided by its root only as it is read, so a step has one barrier.
    for (int step = 0; step < n; step++) {
      g.sync();
      const T* column = w[step];
      R root = sqrt(re(column[step])), inverse = 1 / root;
      is_definite &= root > 0 && isfinite(root);
      if (g.lane == 0) roots[step] = root;
      for (int j = step + 1 + g.y; j < n; j += g.height) {
        T weight = scaled(conjugate(column[j]), inverse), *other = w[j];
        for (int i = j + g.x; i < n; i += g.width) other[i] = other[i] - scaled(column[i], inverse) * weight;
      }
    }
    g.sync();
    if (g.lane == 0 && !is_definite) p.status.report(g.job(), INDEFINITE);
    g.each(n, n, [&](int j, int i) { factor.set(i, j, i < j ? T(0) : i == j ? roots[j] : divided(w[j][i], re(roots[j]))); });
  }
}
