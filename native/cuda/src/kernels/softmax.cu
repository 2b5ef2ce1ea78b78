// Takes the float type T, ROUGH for a result of 16 bits, and LOGARITHM.

struct Arguments {
  Lines lines;
  Partials partials;
};

KERNEL {
  Share share(p.lines, block_for(p.partials));
  typedef Powers<T, ROUGH> Fold;
  Fold folds[LINES] = {};
  Fold::Total totals[LINES];
  // For a softmax it holds exp(x - folds[l].top), so that a line in registers takes one exponential.
  T x[LINES][ITEMS];
  auto add = [&](const Tile& tile) {
    tile.get<X>(x);
    T powers[ITEMS];
    EACH_LINE folds[l].add(tile, x[l], LOGARITHM ? powers : x[l]);
  };
  if (!total_up_for_all(share, p.partials, folds, totals, add, 0)) return;

  T tops[LINES], factors[LINES];
  EACH_LINE {
    T sum = totals[l].finite_sum();
    tops[l] = LOGARITHM || share.is_split() ? totals[l].top : folds[l].top;
    factors[l] = LOGARITHM ? log(sum) : (LANES == 1 ? 1 : power_of<ROUGH>(tops[l] - totals[l].top)) / sum;
  }
  auto read = [&](const Tile& tile) {
    tile.get<X>(x);
    if (!LOGARITHM) EACH_LINE EACH_ITEM x[l][i] = power_of<ROUGH>(x[l][i] - tops[l]);
  };
  revisit(share, read, [&](const Tile& tile) {
    tile.put<Out>([&](int l, int i) { return LOGARITHM ? x[l][i] - tops[l] - factors[l] : x[l][i] * factors[l]; });
  });
}
