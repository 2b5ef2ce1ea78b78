// Takes RANK and the float type T. The layouts are those of the input, the result's gradient and the
// output. Unless `standards` is 0, it gets each line's Standard.

struct Arguments {
  Walk<3, RANK> lines;
  Operand x, gradient, out, weight;
  i64 length, x_step, gradient_step, out_step, lanes, weight_step, centered;
  u64 standards;
  f64 epsilon;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.lines.length; team.next()) {
    i64 at[3];
    p.lines.locate(team.job, at);
    auto x = [&](i64 i) { return load<T>(p.x, at[0] + i * p.x_step); };
    auto g = [&](i64 i) {
      return load<T>(p.gradient, at[1] + i * p.gradient_step) * load<T>(p.weight, i * p.weight_step);
    };
    Standard standard(statistics(team, x, p.length, p.centered, p.epsilon));
    f64 plain = 0, scaled = 0;
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      T term = g(i);
      plain += term;
      scaled += term * standard.of(x(i));
    }
    T shift = p.centered ? team.sum(plain) / p.length : 0, slope = team.sum(scaled) / p.length;
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      T value = fma(standard.of(x(i)), -slope, g(i) - shift) * standard.scale;
      store(p.out, at[2] + i * p.out_step, value);
    }
    if (p.standards && team.lane == 0) standard.save(p.standards, team.job);
  }
}
