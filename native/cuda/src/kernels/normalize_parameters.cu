// The gradients of normalize.cu's weight and bias. A line here is all that shares one weight.

struct Arguments {
  Lines lines;
  Partials partials;
};

KERNEL {
  Share share(p.lines, blockIdx.x);
  typedef Both<Sum<T>, Sum<T>> Fold;
  Fold folds[LINES] = {};
  Fold::Total totals[LINES];
  auto add = [&](const Tile& tile) {
    T x[LINES][ITEMS], g[LINES][ITEMS], high[LINES][ITEMS], low[LINES][ITEMS], scale[LINES][ITEMS];
    tile.get<X>(x);
    tile.get<Gradient>(g);
    tile.get<High>(high);
    tile.get<Low>(low);
    tile.get<Scale>(scale);
    EACH_LINE {
      folds[l].first.add(tile, [&](int i) { return g[l][i] * Standard{high[l][i], low[l][i], scale[l][i]}.of(x[l][i]); });
      folds[l].second.add(tile, [&](int i) { return g[l][i]; });
    }
  };
  auto one = [&](int l, Index at) {
    Standard standard{share.get<High, T>(l, at), share.get<Low, T>(l, at), share.get<Scale, T>(l, at)};
    f64 g = share.get<Gradient, f64>(l, at);
    return Fold::Total{{g * standard.of(share.get<X, T>(l, at))}, {g}};
  };
  if (!total_up(share, p.partials, folds, totals, add, one)) return;
  share.put<OfWeight>([&](int l) { return totals[l].first.value; });
  share.put<OfBias>([&](int l) { return totals[l].second.value; });
}
