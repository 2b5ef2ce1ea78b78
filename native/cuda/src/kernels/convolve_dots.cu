// Takes RANK and the float type T. A team makes one sum, where tiles would be almost empty.

// Summing each run of terms apart keeps the error of a long sum small.
constexpr int RUN = 32;

KERNEL {
  i64 each = p.rows * p.columns.length;
  for (Team team(p.lanes); team.job < p.parts * p.groups * each; team.next()) {
    i64 row = team.job % each / p.columns.length, group = team.job / each % p.groups;
    i64 part = team.job / each / p.groups, end = least((part + 1) * p.chunk, p.terms.length);
    Site column = site(p.columns, team.job % p.columns.length);
    T total = 0;
    for (i64 t = part * p.chunk + team.lane; t < end;) {
      T sum = 0;
      for (int i = 0; i < RUN && t < end; i++, t += team.lanes) {
        Site term = site(p.terms, t);
        sum = fma(factor(p, group, row, term), pixel(p, group, column, term), sum);
      }
      total += sum;
    }
    total = team.sum(total);
    if (team.lane == 0) finish(p, part, group, row, column, total);
  }
}
