// Lists the weights of a resize along both axes. Takes the type T and MODE; I is i64.

enum Mode { Nearest, Linear, Triangle, Cubic };

struct Span { i64 first, end; };

struct Axis {
  Scale scale;
  // For each resized position, the span that it blends. Then for each of the first `reached`
  // positions before the resize, a span of those that may blend it.
  Operand spans;
  // The weight of tap k of resized position i is at k * to + i.
  Operand weights;
  i64 reached;

  f64 ratio() const { return (f64)scale.from / scale.to; }
  f64 stretch() const { return fmax(ratio(), 1.0); }

  // In the order of the CPU's operations, which is Pillow's.
  f64 filter(i64 position, i64 source) const {
    f64 x = fabs((source - ratio() * (position + 0.5) + 0.5) * (1 / stretch()));
    if constexpr (MODE == Triangle) return x < 1 ? 1 - x : 0;
    else return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
  }

  // Neither end ever falls as the position rises.
  Span span(i64 position) const {
    i64 first, last;
    if constexpr (MODE == Nearest) {
      first = last = scale.nearest(position);
    } else if constexpr (MODE == Linear) {
      scale.linear<T>(position, first, last);
    } else {
      f64 centre = ratio() * (position + 0.5), reach = (MODE == Cubic ? 2 : 1) * stretch();
      first = fmax(centre - reach + 0.5, 0.0), last = least<i64>(centre + reach + 0.5, scale.from) - 1;
    }
    return {first, last + 1};
  }

  void list(i64 position) const {
    auto weight = [&](i64 tap) -> T& { return element<T>(weights.address, tap * scale.to + position); };
    auto [first, end] = span(position);
    if (MODE == Nearest || (MODE == Linear && end - first == 1)) {
      weight(0) = 1;
    } else if constexpr (MODE == Linear) {
      i64 left, right;
      T second = scale.linear<T>(position, left, right);
      weight(0) = 1 - second, weight(1) = second;
    } else {
      // A weight of zero would still spread an infinity or a NaN.
      while (filter(position, first) == 0) first++;
      while (filter(position, end - 1) == 0) end--;
      f64 total = 0;
      ROLLED for (i64 source = first; source < end; source++) total += filter(position, source);
      ROLLED for (i64 source = first; source < end; source++) {
        weight(source - first) = Weights<T>::of(filter(position, source) / total);
      }
    }
    store(spans.address, 2 * position, Pack<i64, 2>{first, end});
  }

  // The first resized position for which `holds`, as all later ones do.
  template <class Test> i64 search(Test holds) const {
    i64 low = 0, high = scale.to;
    while (low < high) {
      i64 middle = (low + high) / 2;
      if (holds(span(middle))) high = middle;
      else low = middle + 1;
    }
    return low;
  }
};

struct Arguments {
  Axis axes[2];
  i64 longest;
};

KERNEL {
  for (Team team; team.job < 2 * p.longest; team.next()) {
    const Axis& axis = p.axes[team.job >= p.longest];
    i64 position = team.job % p.longest;
    if (position < axis.scale.to) axis.list(position);
    if (position >= axis.reached) continue;
    i64 first = axis.search([&](Span span) { return span.end > position; });
    i64 end = axis.search([&](Span span) { return span.first > position; });
    store(axis.spans.address, 2 * (axis.scale.to + position), Pack<i64, 2>{first, end});
  }
}
