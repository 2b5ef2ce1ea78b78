// The sum of the squares of `b - fit` down each column. A group takes one column.

struct Arguments {
  Groups groups;
  Stack b, fit;
  Operand sums;
  i64 m, k;
};

KERNEL {
  for (Group g(p.groups); g.has_job(); g.next()) {
    i64 index = g.job() / p.k, j = g.job() - index * p.k;
    Matrix b = p.b[index], fit = p.fit[index];
    R sum = 0;
    for (i64 i = g.lane; i < p.m; i += g.lanes) {
      sum += square_of(b.get(i, j) - fit.get(i, j));
    }
    sum = g.total(sum);
    if (g.lane == 0) store(p.sums, g.job(), sum);
  }
}
