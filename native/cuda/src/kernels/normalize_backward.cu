// The gradient of normalize.cu's input. These have an element for each line:
//
//   Gain               A weight that a whole line shares, in place of Weight.
//   OfGain, OfShift    The gradients of that weight, and of a bias like it.
//   High, Low, Scale   The line's Standard, for normalize_parameters.cu.
//
// With SUMS a block takes one group of lines after another, each of one tile. Its teams add up the
// gradients of Weight and of a bias meanwhile, so that nothing is read twice.

#if SUMS
#undef RESIDENT
#define RESIDENT (512 / BLOCK)
#endif

struct Arguments {
  Lines lines;
  Partials partials;
  // T[2, slots, length], with a slot for each line of a block's first group.
  Operand sums;
  i64 slots;
  f64 epsilon;
};

struct Sums { T of_weight[LINES][ITEMS], of_bias[LINES][ITEMS]; };

inline void run(const Arguments& p, const Share& share, Sums& sums) {
  typedef Moments<T, CENTERED, true> Fold;
  Fold folds[LINES] = {};
  Fold::Total totals[LINES];
  T x[LINES][ITEMS], given[LINES][ITEMS], g[LINES][ITEMS];
  auto read = [&](const Tile& tile) {
    T weight[LINES][ITEMS];
    tile.get<X>(x);
    tile.get<Gradient>(given);
    tile.get<Weight>(weight);
    EACH_LINE EACH_ITEM g[l][i] = given[l][i] * weight[l][i];
  };
  auto add = [&](const Tile& tile) {
    read(tile);
    EACH_LINE folds[l].add(tile, x[l], g[l]);
  };
  auto one = [&](int l, Index at) {
    return Fold::Total::of(share.get<X, T>(l, at), share.get<Gradient, T>(l, at) * share.get<Weight, T>(l, at));
  };
  if (!total_up_for_all(share, p.partials, folds, totals, add, one)) return;

  Standard standards[LINES];
  f64 scaled[LINES];
  T shifts[LINES], slopes[LINES], gains[LINES];
  EACH_LINE {
    f64 inverse = rsqrt(fma(totals[l].squares, p.lines.inverse, p.epsilon));
    standards[l] = Standard::from(totals[l], inverse);
    scaled[l] = totals[l].cross * inverse;
    shifts[l] = CENTERED ? totals[l].plain * p.lines.inverse : 0;
    slopes[l] = scaled[l] * p.lines.inverse;
    gains[l] = standards[l].scale * share.get<Gain, T>(l);
  }
  if (share.split == 0) {
    share.put<OfGain>([&](int l) { return scaled[l]; });
    share.put<OfShift>([&](int l) { return totals[l].plain; });
    share.put<High>([&](int l) { return standards[l].high; });
    share.put<Low>([&](int l) { return standards[l].low; });
    share.put<Scale>([&](int l) { return standards[l].scale; });
  }
  revisit(share, read, [&](const Tile& tile) {
    EACH_LINE EACH_ITEM x[l][i] = standards[l].of(x[l][i]);
    tile.put<Out>([&](int l, int i) { return fma(x[l][i], -slopes[l], g[l][i] - shifts[l]) * gains[l]; });
    EACH_LINE if (SUMS && share.has_line(l)) EACH_ITEM {
      sums.of_weight[l][i] = fma(given[l][i], x[l][i], sums.of_weight[l][i]);
      sums.of_bias[l][i] += given[l][i];
    }
  });
}

KERNEL {
  Sums sums = {};
  if (!SUMS) return run(p, Share(p.lines, block_for(p.partials)), sums);
  ROLLED for (u32 block = blockIdx.x; block < p.lines.groups.size; block += gridDim.x) {
    run(p, Share(p.lines, block), sums);
  }
  Share share(p.lines, blockIdx.x);
  Tile tile(share, 0);
  EACH_LINE EACH_ITEM if (tile.has(i)) {
    i64 at = share.line(l) * p.lines.length + tile.position(i);
    element<T>(p.sums.address, at) = sums.of_weight[l][i];
    if (CENTERED) element<T>(p.sums.address, p.slots * p.lines.length + at) = sums.of_bias[l][i];
  }
}
