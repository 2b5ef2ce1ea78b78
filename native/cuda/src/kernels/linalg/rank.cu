// Decides which singular values count, by the rule of the CPU's `rank.rs`. A group takes one value.
//
// It adds those that count to `ranks`, which start as zeros. With `inverts` it divides their columns
// of V by them, and zeroes the other columns of U and V.

struct Arguments {
  Groups groups;
  Stack a, u, values, v;
  Operand ranks;
  i64 m, n, size, inverts;
  f64 floor, ceiling, error;
};

KERNEL {
  for (Group g(p.groups); g.has_job(); g.next()) {
    i64 index = g.job() / p.size, own = g.job() - index * p.size;
    Matrix a = p.a[index], u = p.u[index], values = p.values[index], v = p.v[index];
    R value = re(values.get(own, 0)), first = re(values.get(0, 0)), squares = 0;
    for (i64 i = g.lane; i < p.size; i += g.lanes) squares += square_of(values.get(i, 0));
    // No error of the elements can move a value further than its own norm.
    R noise = fmax(p.error * sqrt(g.total(squares)), p.floor * first);
    bool counts = value > noise || value > p.ceiling * first;
    bool is_doubtful = !counts && value > p.floor * first && !g.is_repeating();

    // Errors of the elements move a value by at most their share of `|u|ᵀ × |a| × |v|`. And for a
    // value that is only the error of the decomposition, `uᴴ × a × v` falls far short of it.
    R magnitudes = 0, sum = 0;
    for (u64 at = g.lane; is_doubtful && at < p.m * p.n; at += g.lanes) {
      u64 i = at / p.n, j = at - i * p.n;
      T term = conjugate(u.get(i, own)) * a.get(i, j) * v.get(j, own);
      magnitudes += magnitude_of(term), sum += re(term);
    }
    magnitudes = g.total(magnitudes), sum = g.total(sum);
    counts |= is_doubtful && value > p.error * magnitudes && sum > value / 2;

    g.sync();
    if (g.is_repeating()) continue;
    if (counts && g.lane == 0 && p.ranks.code >= 0) atomicAdd(&element<u64>(p.ranks.address, index), 1ull);
    if (!p.inverts) continue;
    for (i64 j = g.lane; j < p.n; j += g.lanes) v.set(j, own, counts ? divided(v.get(j, own), value) : T(0));
    for (i64 i = g.lane; !counts && i < p.m; i += g.lanes) u.set(i, own, T(0));
  }
}
