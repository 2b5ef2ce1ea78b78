// Takes RANK and the float type T. A statistic that is not wanted is a number, which drops a store.

struct Arguments {
  Walk<2, RANK> lines;
  Operand x, out, weight, bias, mean, deviation;
  i64 length, x_step, out_step, weight_step, bias_step, lanes, centered;
  f64 epsilon;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.lines.length; team.next()) {
    i64 at[2];
    p.lines.locate(team.job, at);
    auto x = [&](i64 i) { return load<T>(p.x, at[0] + i * p.x_step); };
    Statistics line = statistics(team, x, p.length, p.centered, p.epsilon);
    Standard standard(line);
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      T weight = load<T>(p.weight, i * p.weight_step), bias = load<T>(p.bias, i * p.bias_step);
      store(p.out, at[1] + i * p.out_step, fma(standard.of(x(i)), weight, bias));
    }
    if (team.lane == 0) {
      store(p.mean, team.job, (T)line.mean);
      store(p.deviation, team.job, (T)line.deviation);
    }
  }
}
