// Takes RANK and the float type T. The layouts are those of the result, its gradient and the output.

struct Arguments {
  Walk<3, RANK> lines;
  Operand y, gradient, out;
  i64 length, y_step, gradient_step, out_step, lanes, logarithm;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.lines.length; team.next()) {
    i64 at[3];
    p.lines.locate(team.job, at);
    auto y = [&](i64 i) { return load<T>(p.y, at[0] + i * p.y_step); };
    auto g = [&](i64 i) { return load<T>(p.gradient, at[1] + i * p.gradient_step); };
    f64 part = 0;
    for (i64 i = team.lane; i < p.length; i += team.lanes) part += p.logarithm ? g(i) : g(i) * y(i);
    T sum = team.sum(part);
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      T value = p.logarithm ? fma(exp(y(i)), -sum, g(i)) : y(i) * (g(i) - sum);
      store(p.out, at[2] + i * p.out_step, value);
    }
  }
}
