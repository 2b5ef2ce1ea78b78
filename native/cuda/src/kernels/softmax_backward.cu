// Takes the float type T, ROUGH for a result of 16 bits, and LOGARITHM. Y is the softmax's result.

struct Arguments {
  Lines lines;
  Partials partials;
};

KERNEL {
  Share share(p.lines, block_for(p.partials));
  Sum<T> folds[LINES] = {};
  Sum<T>::Total totals[LINES];
  T y[LINES][ITEMS], g[LINES][ITEMS];
  auto read = [&](const Tile& tile) { tile.get<Y>(y), tile.get<Gradient>(g); };
  auto add = [&](const Tile& tile) {
    read(tile);
    EACH_LINE folds[l].add(tile, [&](int i) { return LOGARITHM ? g[l][i] : g[l][i] * y[l][i]; });
  };
  auto one = [&](int l, Index at) {
    return Sum<T>::Total{share.get<Gradient, f64>(l, at) * (LOGARITHM ? 1 : share.get<Y, f64>(l, at))};
  };
  if (!total_up_for_all(share, p.partials, folds, totals, add, one)) return;

  T sums[LINES];
  EACH_LINE sums[l] = totals[l].value;
  revisit(share, read, [&](const Tile& tile) {
    tile.put<Out>([&](int l, int i) {
      return LOGARITHM ? fma(power_of<ROUGH>(y[l][i]), -sums[l], g[l][i]) : y[l][i] * (g[l][i] - sums[l]);
    });
  });
}
