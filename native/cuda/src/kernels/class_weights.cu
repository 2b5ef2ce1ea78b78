// Takes RANK. Reports a class that is neither known nor ignored, and gives each line's weight as a
// float64.

struct Arguments {
  Walk<1, RANK> lines;
  Operand classes, weights;
  u64 status, out;
  i64 length, weight_step, ignored, can_ignore;
};

KERNEL {
  for (Team team; team.job < p.lines.length; team.next()) {
    i64 at[1];
    p.lines.locate(team.job, at);
    i64 t = load<i64>(p.classes, at[0]);
    bool ignored = p.can_ignore && t == p.ignored, known = (u64)t < (u64)p.length;
    if (!ignored && !known) report(p.status, t);
    element<f64>(p.out, team.job) = known && !ignored ? load<f64>(p.weights, t * p.weight_step) : 0;
  }
}
