// Gives each of cuSOLVER's eigenvectors the length 1, and makes its largest element real and positive.
// A crew takes one. Those of a real matrix are `packed`: the two columns of a pair of values have the
// real and imaginary parts of the first one's vector. `found` is dense by columns.

struct Arguments {
  Groups groups;
  Stack values, found, vectors;
  i64 n, packed;
};

KERNEL {
  for (Group g(p.groups); g.has_job(); g.next()) {
    i64 index = g.job() / p.n, j = g.job() - index * p.n, row = 0;
    Matrix vectors = p.vectors[index];
    R side = p.packed ? p.values[index].get(j, 0).im : 0, squares = 0, most = -1;
    // What a failed call leaves must not lead outside the matrix.
    int partner = side > 0 && j + 1 < p.n ? 1 : side < 0 && j > 0 ? -1 : 0;
    auto at = [&](i64 i) {
      u64 address = p.found.x.address;
      i64 own = index * p.found.step + j * p.n + i;
      if (!p.packed) return element<T>(address, own);
      R here = element<R>(address, own), there = partner ? element<R>(address, own + partner * p.n) : 0;
      return partner < 0 ? T(there, -here) : T(here, there);
    };
    for (i64 i = g.x; i < p.n; i += g.width) {
      R square = square_of(at(i));
      squares += square;
      if (square > most) most = square, row = i;
    }
    R top = g.most(most);
    row = -g.most(most == top ? -row : 1 - p.n);
    T factor = divided(conj(at(row)), sqrt(top * g.sum(squares)));
    for (i64 i = g.x; i < p.n; i += g.width) {
      T element = at(i) * factor + T(0);
      vectors.set(i, j, i == row ? T(element.re) : element);
    }
  }
}
