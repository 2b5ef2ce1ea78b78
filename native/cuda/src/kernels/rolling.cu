// Takes the type I of counts, and the STATE that a run of elements folds to, as in the CPU's `folds.rs`.

constexpr int CHUNK = 8;

struct Arguments {
  Chunks chunks;
  Operand x, middles, out;
  // The lengths of the lines of x and of the results. `rest` is what whole chunks leave of the width.
  i64 length, results, chunk, width, rest, end, has_states, gives_totals, statistic, min_count;
  f64 correction;
};

struct Total {
  I count = 0;
  T sum = 0, lost = 0;

  static Total of(T x, i64 statistic) { return x == x || statistic == PlainSum ? Total{1, x, 0} : Total{}; }

  Total operator+(Total other) const {
    T both = sum + other.sum, part = both - sum;
    return {count + other.count, both, lost + other.lost + ((sum - (both - part)) + (other.sum - part))};
  }

  Total settled() const { return *this; }

  T result(i64 statistic, T) const {
    if (statistic == Count) return count;
    if (statistic != Mean) return lost == lost ? sum + lost : sum;
    T inverse = 1 / (T)count, rough = sum * inverse, rest = fma(-rough, (T)count, sum) + lost;
    return isfinite(rest) ? fma(rest, inverse, rough) : rough;
  }
};

struct Moments {
  I count = 0;
  T pivot = 0, sum = 0, squares = 0;

  static Moments of(T x, i64) { return x == x ? Moments{1, x, x - x, 0} : Moments{}; }

  Moments around(T other) const {
    T distance = pivot - other, gain = (T)count * distance;
    return {count, other, sum + gain, fma(distance, sum + sum + gain, squares)};
  }

  Moments operator+(Moments other) const {
    bool is_longer = count > other.count;
    Moments a = is_longer ? *this : other, b = (is_longer ? other : *this).around(a.pivot);
    return {a.count + b.count, a.pivot, a.sum + b.sum, a.squares + b.squares};
  }

  Moments settled() const { return count ? around(pivot + sum / (T)count) : *this; }

  T result(i64 statistic, T correction) const {
    T spread = fma(-sum, sum / (T)count, squares), divisor = (T)count - correction;
    if (!count || !isfinite(sum) || !(divisor > 0)) return not_a_number();
    T variance = isfinite(spread) ? fmax(spread, (T)0) / divisor : (T)INFINITE;
    return statistic == Std ? sqrt(variance) : variance;
  }
};

struct Extreme {
  I count = 0;
  T best = -INFINITE;

  static Extreme of(T x, i64 statistic) { return x == x ? Extreme{1, statistic == Min ? -x : x} : Extreme{}; }
  Extreme operator+(Extreme other) const { return {count + other.count, fmax(best, other.best)}; }
  Extreme settled() const { return *this; }
  T result(i64 statistic, T) const { return !count ? not_a_number() : statistic == Min ? -best : best; }
};

typedef STATE State;

KERNEL {
  for (Team team; team.job < p.chunks.count; team.next()) {
    Chunk own(p.chunks, team.job);
    int chunk = p.chunk;
    i64 first = own.index * chunk, tails = first + p.end, heads = tails + 1 - p.width;
    auto is_inside = [&](i64 at) { return (u64)at < (u64)p.length; };
    auto state_at = [&](i64 at) {
      if (!is_inside(at)) return State{};
      if (p.has_states) return element<State>(p.x.address, own.offset(p.length, at));
      return State::of(element<T>(p.x.address, own.offset(p.length, at)), p.statistic);
    };
    T values[CHUNK] = {};
    if (!p.has_states) own.read(p.x.address, p.length, tails, values);
    auto tail_at = [&](int i) {
      return p.has_states || !is_inside(tails + i) ? state_at(tails + i) : State::of(values[i], p.statistic);
    };
    State tail;
    if (p.gives_totals) {
      UNROLLED for (int i = 0; i < CHUNK; i++) tail = tail_at(i) + tail;
      element<State>(p.out.address, team.job) = tail.settled();
      continue;
    }
    State kept[CHUNK], head;
    ROLLED for (int i = chunk - 2 + (int)p.rest; i >= chunk - 1; i--) head = state_at(heads + i) + head;
    UNROLLED for (int i = CHUNK - 1; i >= 0; i--) {
      if (i < chunk - 1) head = state_at(heads + i) + head;
      kept[i] = head;
    }
    if (p.middles.address) tail = element<State>(p.middles.address, team.job);
    T correction = p.correction;
    UNROLLED for (int i = 0; i < CHUNK; i++) {
      if (i >= chunk || first + i >= p.results) continue;
      tail = tail_at(i) + tail;
      State whole = kept[i] + tail;
      if (p.has_states) element<State>(p.out.address, own.offset(p.results, first + i)) = whole.settled();
      else values[i] = whole.count < p.min_count ? not_a_number() : whole.result(p.statistic, correction);
    }
    if (!p.has_states) own.write(p.out.address, p.results, first, chunk, values);
  }
}
