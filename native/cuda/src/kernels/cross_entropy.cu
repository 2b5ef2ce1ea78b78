// Takes the float type T, ROUGH for a result of 16 bits, and SMOOTH. Out gets each line's loss or, if
// BACKWARD, the gradient of the logits X. Class, Gradient and Denominator have one element a line.
//
// The line's own class is left out of the sum of powers, so that a loss near 0 keeps its digits.

struct Arguments {
  Lines lines;
  Partials partials;
  i64 ignored;
  f64 smoothing;
};

// Over all classes: the weights, and the weights times the distance below the class's own logit.
typedef Both<Sum<T>, Sum<T>> Smoothed;
template <bool> struct Folds { typedef Both<Powers<T, ROUGH>, Smoothed> Fold; };

struct Nothing {
  static constexpr bool may_overflow = false;
  typedef Nothing Total;
  Total total() const { return {}; }
  void merge(Total) {}
  void gather(const Share&) {}
};
template <> struct Folds<false> { typedef Both<Powers<T, ROUGH>, Nothing> Fold; };

template <bool SMOOTHS> void run(const Arguments& p) {
  Share share(p.lines, block_for(p.partials));
  typedef typename Folds<SMOOTHS>::Fold Fold;
  Fold folds[LINES] = {};
  typename Fold::Total totals[LINES];
  // -1 for a line that counts for nothing.
  Index classes[LINES];
  T own[LINES], x[LINES][ITEMS];
  EACH_LINE {
    i64 given = share.get<Class, i64>(l);
    classes[l] = given != p.ignored && (u64)given < (u64)p.lines.length ? given : -1;
    own[l] = classes[l] < 0 ? 0 : share.get<X, T>(l, classes[l]);
  }
  auto add = [&](const Tile& tile) {
    tile.get<X>(x);
    if constexpr (SMOOTHS) {
      T weights[LINES][ITEMS];
      tile.get<Weight>(weights);
      EACH_LINE {
        folds[l].second.first.add(tile, [&](int i) { return weights[l][i]; });
        if (!BACKWARD) folds[l].second.second.add(tile, [&](int i) { return weights[l][i] * (own[l] - x[l][i]); });
      }
    }
    EACH_LINE {
      EACH_ITEM if (tile.is_at(i, classes[l])) x[l][i] = -INFINITE;
      folds[l].first.add(tile, x[l], x[l]);
    }
  };
  if (!(BACKWARD ? total_up_for_all(share, p.partials, folds, totals, add, 0)
                 : total_up(share, p.partials, folds, totals, add, 0))) return;

  T tops[LINES], scales[LINES], spreads[LINES], at_class[LINES];
  f64 losses[LINES];
  EACH_LINE {
    auto others = totals[l].first;
    others.sum = others.finite_sum();
    T top = others.sum == 0 ? own[l] : fmax(others.top, own[l]);
    f64 power = exp(own[l] - top), rest = others.below(top), weights = 0, distances = 0;
    if constexpr (SMOOTHS) weights = totals[l].second.first.value, distances = totals[l].second.second.value;
    f64 weight = classes[l] < 0 ? 0 : share.get<Weight, f64>(l, classes[l]);
    f64 peak = (1 - p.smoothing) * weight, spread = p.smoothing * p.lines.inverse;
    if constexpr (BACKWARD) {
      f64 g = share.get<Gradient, f64>(l) / share.get<Denominator, f64>(l), share_of = g / (rest + power);
      tops[l] = share.is_split() ? top : folds[l].first.top;
      scales[l] = (peak + spread * weights) * share_of * power_of<ROUGH>(tops[l] - top);
      spreads[l] = -g * spread;
      at_class[l] = (spread * weights * power - peak * rest) * share_of - g * spread * weight;
    } else {
      f64 loss = ((f64)top - own[l]) + log1p((T)(rest + (power - 1)));
      if (own[l] == -INFINITE && others.sum > 0) distances = 0;
      losses[l] = classes[l] < 0 ? 0 : SMOOTHS ? peak * loss + spread * (weights * loss + distances) : peak * loss;
    }
  }
  if constexpr (BACKWARD) {
    auto read = [&](const Tile& tile) {
      tile.get<X>(x);
      EACH_LINE EACH_ITEM x[l][i] = power_of<ROUGH>(x[l][i] - tops[l]);
    };
    revisit(share, read, [&](const Tile& tile) {
      T weights[LINES][ITEMS];
      if (SMOOTHS) tile.get<Weight>(weights);
      tile.put<Out>([&](int l, int i) {
        T value = SMOOTHS ? fma(x[l][i], scales[l], spreads[l] * weights[l][i]) : x[l][i] * scales[l];
        return classes[l] < 0 ? 0 : tile.is_at(i, classes[l]) ? at_class[l] : value;
      });
    });
  } else {
    share.put<Out>([&](int l) { return losses[l]; });
  }
}

KERNEL { run<SMOOTH>(p); }
