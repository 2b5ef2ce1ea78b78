// Interpolates quantiles as the CPU does. It reads sorted dense lines, or else the pair of elements
// around each quantile and each line's count of `numbers`.

struct Arguments {
  Operand x, numbers, out;
  i64 lines, length, queries, is_median, skips_nans;
  f64 fractions[FRACTIONS];
};

KERNEL {
  for (Team team; team.job < p.lines * p.queries; team.next()) {
    i64 line = team.job % p.lines, query = team.job / p.lines;
    bool is_sorted = !p.numbers.address;
    i64 start = is_sorted ? line * p.length : 2 * (line * p.queries + query);
    i64 numbers = is_sorted ? 0 : element<i64>(p.numbers.address, line);
    // NaNs are last, and mostly there are none.
    for (i64 high = p.length, tried = high - 1; is_sorted && numbers < high; tried = (numbers + high) / 2) {
      if (isnan(load<f64>(p.x, start + tried))) high = tried; else numbers = tried + 1;
    }
    f64 result = bits<f64>(0x7ff8ull << 48);
    if (numbers && (p.skips_nans || numbers == p.length)) {
      Between around(p.fractions[query], numbers);
      f64 a = load<f64>(p.x, start + (is_sorted ? around.below : 0));
      f64 b = load<f64>(p.x, start + (is_sorted ? around.above : around.above - around.below));
      f64 t = around.place - around.below;
      result = !p.is_median ? interpolated(a, b, t, around.place * 0x1p-52) : t == 0 ? a : midpoint(a, b);
    }
    store(p.out, team.job, result);
  }
}
