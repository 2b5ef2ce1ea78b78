// Takes RANK and the float type T. A thread sums one column over one chunk of the lines. The sums are
// float64[2, splits, length], for the weight and then the bias.

struct Arguments {
  Walk<3, RANK> lines;
  Operand x, gradient;
  u64 standards, sums;
  i64 length, x_step, gradient_step, splits, chunk;
};

KERNEL {
  for (Team team; team.job < p.splits * p.length; team.next()) {
    i64 first = team.job / p.length * p.chunk, column = team.job % p.length;
    f64 weight = 0, bias = 0;
    for (i64 line = first; line < least(first + p.chunk, p.lines.length); line++) {
      i64 at[3];
      p.lines.locate(line, at);
      T g = load<T>(p.gradient, at[1] + column * p.gradient_step);
      weight += g * Standard(p.standards, line).of(load<T>(p.x, at[0] + column * p.x_step));
      bias += g;
    }
    element<f64>(p.sums, team.job) = weight;
    element<f64>(p.sums, p.splits * p.length + team.job) = bias;
  }
}
