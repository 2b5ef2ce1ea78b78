// Takes RANK and the float type T. The layouts are those of the logits, the classes, the gradient of
// each line's loss and the output, which gets that loss or, if `backward`, the logits' gradient.
// The formulas are those of the CPU's kernel.

struct Arguments {
  Walk<4, RANK> lines;
  Operand x, classes, gradient, out, weights, divisor;
  i64 length, x_step, out_step, weight_step, lanes, ignored, backward;
  f64 smoothing;
};

KERNEL {
  for (Team team(p.lanes); team.job < p.lines.length; team.next()) {
    i64 at[4];
    p.lines.locate(team.job, at);
    auto x = [&](i64 i) { return load<T>(p.x, at[0] + i * p.x_step); };
    auto w = [&](i64 i) { return load<T>(p.weights, i * p.weight_step); };
    i64 t = load<i64>(p.classes, at[1]);
    bool counts = t != p.ignored && (u64)t < (u64)p.length;
    // A NaN is passed over here, and reaches every result through the sum.
    T top = -infinity();
    for (i64 i = team.lane; i < p.length; i += team.lanes) top = fmax(top, x(i));
    top = team.fold((f64)top, [](f64 a, f64 b) { return fmax(a, b); });
    f64 sum = 0, smoothed = 0;
    for (i64 i = team.lane; i < p.length; i += team.lanes) sum += exp(x(i) - top);
    sum = team.sum(sum);
    if (p.smoothing > 0) {
      T shift = log(sum);
      for (i64 i = team.lane; i < p.length; i += team.lanes) {
        smoothed += p.backward ? w(i) : ((top - x(i)) + shift) * w(i);
      }
      smoothed = team.sum(smoothed);
    }
    f64 g = load<f64>(p.gradient, at[2]) / load<f64>(p.divisor, 0);
    f64 peak = counts ? g * (1 - p.smoothing) * w(t) : 0, spread = g * p.smoothing / p.length;
    if (!p.backward) {
      f64 loss = counts ? peak * (((f64)top - x(t)) + log(sum)) + spread * smoothed : 0;
      if (team.lane == 0) store(p.out, at[3], loss);
      continue;
    }
    f64 scale = (peak + spread * smoothed) / sum;
    for (i64 i = team.lane; i < p.length; i += team.lanes) {
      T power = exp(x(i) - top), value = 0;
      if (counts && i == t) value = power * scale - peak - spread * w(i);
      else if (counts) value = fma(power, (T)scale, p.smoothing > 0 ? (T)-spread * w(i) : 0);
      store(p.out, at[3] + i * p.out_step, value);
    }
  }
}
