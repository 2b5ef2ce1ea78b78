// The rising eigenvalues of a balanced lower triangle, and perhaps its eigenvectors, by Jacobi's
// method with a round of disjoint rotations at a time. An odd size is padded with zeros.

struct Arguments {
  Groups groups;
  Stack a, values, vectors;
  Status status;
  i64 n, wants_vectors;
};

KERNEL {
  const int n = p.n, pairs = (n + 1) / 2, places = 2 * pairs, rows = p.wants_vectors ? n : 0;
  for (Group g(p.groups); g.has_job(); g.next()) {
    T *sines = g.area(p.groups), *halves = sines + places;
    Columns w(halves + places, places), v(w[places], rows);
    auto at = [&](int i, int j) { return i > j ? w[j][i] : conjugate(w[i][j]); };
    auto put = [&](int i, int j, T value) { (i > j ? w[j][i] : w[i][j]) = i > j ? value : conjugate(value); };
    Matrix a = p.a[g.job()], values = p.values[g.job()], vectors = p.vectors[g.job()];
    g.each(places, places, [&](int j, int i) { w[j][i] = i < n && j < n ? a.get(i, j) : T(0); });
    g.each(rows, places, [&](int i, int j) { v[j][i] = T(i == j); });

    bool has_turned = true;
    for (int sweep = 0; g.sync_any(has_turned) && sweep < MOST_SWEEPS; sweep++) {
      has_turned = false;
      for (int round = 0; round < places - 1; round++) {
        for (int pair = g.lane; pair < pairs; pair += g.lanes) {
          Pairing own(places, round, pair);
          T joint = at(own.a, own.b);
          R first = re(w[own.a][own.a]), second = re(w[own.b][own.b]), size = magnitude_of(joint);
          Rotation rotation = {0, 0};
          if (size > NEGLIGIBLE && size * size > EPSILON * EPSILON / 4 * fabs(first * second)) {
            R tangent = Rotation::tangent(first, second, size);
            w[own.a][own.a] = first - tangent * size, w[own.b][own.b] = second + tangent * size;
            put(own.a, own.b, 0);
            rotation = Rotation::of(tangent, divided(joint, size)), has_turned = true;
          }
          sines[pair] = rotation.sine, halves[pair] = rotation.half_tangent;
        }
        g.sync();
        // Each two pairs cross in four elements. Counting on from one of them visits each two once.
        g.each(pairs, pairs / 2, [&](int one, int distance) {
          int other = one + distance + 1;
          if (2 * (distance + 1) == pairs && other >= pairs) return;
          other -= other >= pairs ? pairs : 0;
          Pairing i(places, round, one), j(places, round, other);
          Rotation left = Rotation{sines[one], halves[one]}.for_rows(), right = {sines[other], halves[other]};
          T aa = at(i.a, j.a), ab = at(i.a, j.b), ba = at(i.b, j.a), bb = at(i.b, j.b);
          left.turn(aa, ba), left.turn(ab, bb), right.turn(aa, ab), right.turn(ba, bb);
          put(i.a, j.a, aa), put(i.a, j.b, ab), put(i.b, j.a, ba), put(i.b, j.b, bb);
        });
        for (int pair = g.y; pair < pairs; pair += g.height) {
          Pairing j(places, round, pair);
          Rotation right = {sines[pair], halves[pair]};
          for (int i = g.x; right.sine != T(0) && i < rows; i += g.width) right.turn(v[j.a][i], v[j.b][i]);
        }
        g.sync();
      }
    }
    if (has_turned) p.status.report(g.job(), NOT_CONVERGED);

    T *found = sines, *order = halves;
    for (int j = g.lane; j < n; j += g.lanes) found[j] = w[j][j];
    g.sync();
    for (int j = g.lane; j < n; j += g.lanes) {
      int place = place_of(found, n, j);
      order[place] = j;
      values.set(place, 0, re(found[j]));
    }
    g.sync();
    g.each(rows, rows, [&](int j, int i) { vectors.set(i, j, v[(int)re(order[j])][i]); });
  }
}
