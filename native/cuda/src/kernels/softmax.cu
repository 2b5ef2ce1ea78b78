// Takes RANK and the float type T.

struct Arguments {
  Walk<2, RANK> lines;
  Operand x, out;
  i64 length, x_step, out_step, lanes, logarithm;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.lines.length; team.next()) {
    i64 at[2];
    p.lines.locate(team.job, at);
    auto x = [&](i64 i) { return load<T>(p.x, at[0] + i * p.x_step); };
    // A NaN is passed over here, and reaches every result through the sum.
    T top = -infinity();
    for (i64 i = team.lane; i < p.length; i += team.lanes) top = fmax(top, x(i));
    top = team.fold((f64)top, [](f64 a, f64 b) { return fmax(a, b); });
    f64 sum = 0;
    for (i64 i = team.lane; i < p.length; i += team.lanes) sum += exp(x(i) - top);
    sum = team.sum(sum);
    T shift = log(sum), scale = 1 / sum;
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      T below = x(i) - top;
      store(p.out, at[1] + i * p.out_step, p.logarithm ? below - shift : exp(below) * scale);
    }
  }
}
