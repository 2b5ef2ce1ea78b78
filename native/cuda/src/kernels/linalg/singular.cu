// One-sided Jacobi on a balanced matrix that is not wide: turns its columns until they are
// orthogonal. Their lengths are the falling singular values. If asked, it writes those columns,
// and the product of the rotations, which is V.

struct Arguments {
  Groups groups;
  Stack a, values, turned, v;
  Status status;
  i64 m, n, wants_vectors;
};

KERNEL {
  const int m = p.m, n = p.n, pairs = (n + 1) / 2, places = 2 * pairs, rows = p.wants_vectors ? n : 0;
  // The cosine that rounding alone can leave between two columns.
  const R tolerance = EPSILON * fmax((R)2, sqrt((R)m) / 4);
  for (Group g(p.groups); g.has_job(); g.next()) {
    T *keys = g.area(p.groups), *order = keys + n;
    // V lies below the matrix, since both are turned alike.
    Columns w(order + n, m + rows);
    Matrix a = p.a[g.job()], values = p.values[g.job()], turned = p.turned[g.job()], v = p.v[g.job()];
    g.each(m + rows, n, [&](int i, int j) { w[j][i] = i < m ? a.get(i, j) : T(i - m == j); });

    bool has_turned = true;
    for (int sweep = 0; g.sync_any(has_turned) && sweep < MOST_SWEEPS; sweep++) {
      has_turned = false;
      for (int round = 0; round < places - 1; round++) {
        for (int first = 0; first < pairs; first += g.height) {
          Pairing own(places, round, first + g.y);
          bool is_active = first + g.y < pairs && own.b < n;
          T *x = w[own.a], *y = w[own.b], xy = 0;
          R xx = 0, yy = 0;
          for (int i = g.x; is_active && i < m; i += g.width) {
            xx += square_of(x[i]), yy += square_of(y[i]), xy += conjugate(x[i]) * y[i];
          }
          xx = g.sum(xx), yy = g.sum(yy), xy = g.sum(xy);
          if (xx <= NEGLIGIBLE * NEGLIGIBLE || yy <= NEGLIGIBLE * NEGLIGIBLE) continue;
          R size = magnitude_of(xy);
          if (size / xx * size <= tolerance * tolerance * yy) continue;
          Rotation rotation = Rotation::of(Rotation::tangent(xx, yy, size), divided(xy, size));
          for (int i = g.x; i < m + rows; i += g.width) rotation.turn(x[i], y[i]);
          has_turned = true;
        }
        g.sync();
      }
    }
    if (has_turned) p.status.report(g.job(), NOT_CONVERGED);

    for (int first = 0; first < n; first += g.height) {
      int j = first + g.y;
      R squares = 0;
      for (int i = g.x; j < n && i < m; i += g.width) squares += square_of(w[j][i]);
      squares = g.sum(squares);
      if (j < n && g.x == 0) keys[j] = -sqrt(squares);
    }
    g.sync();
    for (int j = g.lane; j < n; j += g.lanes) {
      int place = place_of(keys, n, j);
      order[place] = j;
      values.set(place, 0, -re(keys[j]));
    }
    g.sync();
    g.each(m + rows, rows, [&](int i, int j) {
      T found = w[(int)re(order[j])][i];
      if (i < m) turned.set(i, j, found);
      else v.set(i - m, j, found);
    });
  }
}
