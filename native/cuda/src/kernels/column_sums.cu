// Sums each column of a dense float64[rows, columns], and divides by `divisor`.

struct Arguments {
  Operand out, divisor;
  u64 terms;
  i64 rows, columns, lanes;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.columns; team.next()) {
    f64 sum = 0;
    for (i64 i = team.lane; i < p.rows; i += team.lanes) {
      sum += element<f64>(p.terms, i * p.columns + team.job);
    }
    sum = team.sum(sum);
    if (team.lane == 0) store(p.out, team.job, sum / load<f64>(p.divisor, 0));
  }
}
