// One line of the classes of a cross entropy. It reports one that is neither known nor ignored.
// Otherwise Out gets the sum of Loss, over the sum of the classes' weights for a mean, and
// Denominator gets that second sum.

struct Arguments {
  Lines lines;
  Partials partials;
  Operand weights;
  u64 status;
  i64 classes, weight_step, ignored, can_ignore, is_mean;
};

KERNEL {
  Share share(p.lines, blockIdx.x);
  typedef Both<Sum<f64>, Both<Sum<f64>, Sum<f64>>> Fold;
  Fold folds[LINES] = {};
  Fold::Total totals[LINES];
  auto add = [&](const Tile& tile) {
    i64 classes[LINES][ITEMS];
    f64 losses[LINES][ITEMS], weights[ITEMS];
    bool unknown[ITEMS];
    tile.get<Class>(classes);
    tile.get<Loss>(losses);
    EACH_ITEM {
      i64 given = classes[0][i];
      bool ignored = p.can_ignore && given == p.ignored, known = (u64)given < (u64)p.classes;
      unknown[i] = !ignored && !known;
      if (unknown[i]) report(p.status, given);
      weights[i] = known && !ignored;
      if (WEIGHTED && known && !ignored) weights[i] = load<f64>(p.weights, given * p.weight_step);
    }
    folds[0].first.add(tile, [&](int i) { return (f64)unknown[i]; });
    folds[0].second.first.add(tile, [&](int i) { return losses[0][i]; });
    folds[0].second.second.add(tile, [&](int i) { return weights[i]; });
  };
  if (!total_up(share, p.partials, folds, totals, add, 0) || totals[0].first.value > 0) return;
  f64 loss = totals[0].second.first.value, weight = totals[0].second.second.value;
  share.put<Out>([&](int) { return p.is_mean ? loss / weight : loss; });
  share.put<Denominator>([&](int) { return weight; });
}
