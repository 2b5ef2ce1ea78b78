// Scales rows and columns by powers of two, so that an elimination stays within the range of
// float64. It is the CPU's `scales.rs`.
//
// `exponents` gets those of the columns of `a`, and then those of the right sides. A second launch
// with `undoes` set scales the solutions in `b` by them.

struct Arguments {
  Groups groups;
  Stack a, b;
  Operand exponents, shifts;
  i64 n, k, undoes;
};

// The exponent of each column's largest element, which leaves even subnormal ones normal.
constexpr int TOP = 256, NONE = -(1 << 20);

// The greatest of `sign` times each element's exponent less `less(place)`, or 0 if none has one.
template <class Get, class Less> int greatest(int n, int sign, Get get, Less less) {
  int most = NONE;
  ROLLED for (int place = 0; place < n; place++) {
    T x = get(place);
    int exponent = sign * (exponent_of(x) - (int)less(place));
    if (x != T(0) && isfinite(larger_part(x)) && exponent > most) most = exponent;
  }
  return most == NONE ? 0 : most;
}

KERNEL {
  const int n = p.n, k = p.k;
  for (Group g(p.groups); g.has_job(); g.next()) {
    Matrix a = p.a[g.job()], b = p.b[g.job()];
    auto kept = [&](i64 j) -> i32& { return element<i32>(p.exponents.address, g.job() * (p.n + p.k) + j); };
    if (p.undoes) {
      g.each(n, g.is_repeating() ? 0 : k, [&](int i, int j) { b.set(i, j, shifted(b.get(i, j), kept(n + j) - kept(i))); });
      continue;
    }
    // A zero can mislead whichever of rows and columns come first, so it tries both orders, and
    // takes the one that leaves the smallest element larger.
    R *orders = (R*)g.area(p.groups), *columns = orders + 2 * n, *spreads = orders + 3 * n;
    int spread[2];
    for (int j = g.lane; j < n; j += g.lanes) columns[j] = 0, orders[n + j] = 0;
    ROLLED for (int order = 0; order < 2; order++) {
      R* rows = orders + order * n;
      auto of_column = [&](int j, int sign, R own) {
        return greatest(n, sign, [&](int i) { return a.get(i, j); }, [&](int i) { return rows[i] + own; });
      };
      g.sync();
      for (int j = g.lane; order == 1 && j < n; j += g.lanes) columns[j] = of_column(j, 1, 0);
      g.sync();
      for (int i = g.lane; i < n; i += g.lanes) {
        rows[i] = greatest(n, 1, [&](int j) { return a.get(i, j); }, [&](int j) { return columns[j]; });
      }
      g.sync();
      for (int j = g.lane; j < n; j += g.lanes) spreads[j] = of_column(j, -1, of_column(j, 1, 0));
      g.sync();
      int most = 0;
      for (int j = 0; j < n; j++) most = spreads[j] > most ? (int)spreads[j] : most;
      if (order == 0) spread[0] = most;
      else spread[1] = most;
    }
    const R* rows = orders + (spread[1] < spread[0]) * n;
    for (int j = g.lane; j < n + k && !g.is_repeating(); j += g.lanes) {
      Matrix own = j < n ? a : b;
      int column = j < n ? j : j - n;
      int exponent = greatest(n, 1, [&](int i) { return own.get(i, column); }, [&](int i) { return rows[i]; }) - TOP;
      for (int i = 0; i < n; i++) own.set(i, column, shifted(own.get(i, column), -exponent - (int)rows[i]));
      kept(j) = exponent;
    }
    g.sync();
    if (g.lane != 0 || g.is_repeating()) continue;
    i64 total = 0;
    for (int i = 0; i < n; i++) total += (i64)rows[i] + kept(i);
    element<i64>(p.shifts.address, g.job()) = total;
  }
}
