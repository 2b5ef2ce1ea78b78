// For each matrix, `length` numbers from `first` on, after the exchanges of `steps` steps. A warp
// takes one matrix.

struct Arguments {
  Operand rows, order;
  i64 count, length, steps, first;
};

KERNEL {
  for (Team team(WARP); team.job < p.count; team.next()) {
    auto place = [&](i64 i) -> i64& { return element<i64>(p.order.address, team.job * p.length + i); };
    for (i64 i = team.lane; i < p.length; i += WARP) place(i) = p.first + i;
    __syncwarp();
    for (i64 step = 0; team.lane == 0 && step < p.steps; step++) {
      i64 row = element<i64>(p.rows.address, team.job * p.steps + step) - 1, taken = place(row);
      place(row) = place(step), place(step) = taken;
    }
  }
}
