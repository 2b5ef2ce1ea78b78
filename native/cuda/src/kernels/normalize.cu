// Gives each line a mean of 0, if CENTERED, and a deviation of 1, and applies Weight and Bias.
// Mean, Variance and Deviation have an element for each line.

struct Arguments {
  Lines lines;
  Partials partials;
  f64 epsilon;
};

KERNEL {
  Share share(p.lines, block_for(p.partials));
  typedef Moments<T, CENTERED> Fold;
  Fold folds[LINES] = {};
  Fold::Total totals[LINES];
  T x[LINES][ITEMS];
  auto read = [&](const Tile& tile) { tile.get<X>(x); };
  auto add = [&](const Tile& tile) {
    read(tile);
    EACH_LINE folds[l].add(tile, x[l]);
  };
  auto one = [&](int l, Index at) { return Fold::Total::of(share.get<X, T>(l, at)); };
  if (!total_up_for_all(share, p.partials, folds, totals, add, one)) return;

  auto variance = [&](int l) { return totals[l].squares * p.lines.inverse; };
  Standard standards[LINES];
  EACH_LINE standards[l] = Standard::from(totals[l], rsqrt(variance(l) + p.epsilon));
  if (share.split == 0) {
    share.put<Mean>([&](int l) { return p.lines.length ? totals[l].origin + totals[l].offset : variance(l); });
    share.put<Variance>(variance);
    share.put<Deviation>([&](int l) { return sqrt(variance(l) + p.epsilon); });
  }
  revisit(share, read, [&](const Tile& tile) {
    T weight[LINES][ITEMS], bias[LINES][ITEMS];
    tile.get<Weight>(weight);
    tile.get<Bias>(bias);
    tile.put<Out>([&](int l, int i) { return fma(standards[l].of(x[l][i]), weight[l][i], bias[l][i]); });
  });
}
