// A thread makes one short sum.

KERNEL {
  for (Team team; team.job < p.batch.length * p.rows * p.columns; team.next()) {
    i64 matrix = team.job / (p.rows * p.columns), at[3];
    u32 place = team.job - matrix * p.rows * p.columns;
    u32 row = place / (u32)p.columns, column = place % (u32)p.columns;
    p.batch.locate(matrix, at);
    i64 left = at[0] + row * p.a.line_step, right = at[1] + column * p.b.line_step;
    A sum = 0;
    for (int t = 0; t < p.terms; t++, left += p.a.step, right += p.b.step) {
      sum = multiply_add(load<A>(p.a.x, left), load<A>(p.b.x, right), sum);
    }
    finish(p, at[2], row, column, sum);
  }
}
