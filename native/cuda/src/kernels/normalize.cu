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
    f64 mean = 0, squares = 0;
    if (p.centered) {
      for (i64 i = team.lane; i < p.length; i += team.lanes) mean += x(i);
      mean = team.sum(mean) / p.length;
    }
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      f64 distance = x(i) - mean;
      squares = fma(distance, distance, squares);
    }
    f64 deviation = sqrt(team.sum(squares) / p.length + p.epsilon);
    // The mean in two parts, since float32 may not tell it from the values around it.
    T high = mean, scale = 1 / deviation, low = (high - mean) / deviation;
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      T weight = load<T>(p.weight, i * p.weight_step), bias = load<T>(p.bias, i * p.bias_step);
      store(p.out, at[1] + i * p.out_step, fma(fma(x(i) - high, scale, low), weight, bias));
    }
    if (team.lane == 0) {
      store(p.mean, team.job, (T)mean);
      store(p.deviation, team.job, (T)deviation);
    }
  }
}
