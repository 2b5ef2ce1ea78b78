// Reductions of the values of `evaluate`. Takes FOLD, which is one of the structs here, the type T
// that it works in, SKIPS for the forms that skip NaN, NONZERO to count, and EVALUATE, which defines
// that function of the operands in INPUTS.

struct Arguments {
  Lines lines;
  Partials partials;
  u64 status;
  // Whether a sum becomes a mean, or a variance a deviation; or whether all must be nonzero.
  i64 variant;
  f64 correction;
};

// VARIANT is -1 if it is left to the arguments.
inline bool is_variant(const Arguments& p) { return VARIANT < 0 ? p.variant : VARIANT; }
inline bool skipped(T x) { return SKIPS && x != x; }
inline f64 not_a_number() { return INFINITE - INFINITE; }

// Of integers, which wrap around. T may be narrower, if it holds the sum of a tile.
template <bool MULTIPLIES> struct Wrapped {
  static constexpr bool may_overflow = false;
  // A product is kept less 1, so that zero bytes are the empty one.
  u64 value;

  static u64 join(u64 a, u64 b) { return MULTIPLIES ? (a + 1) * (b + 1) - 1 : a + b; }
  typedef Wrapped Total;
  Total total() const { return *this; }
  void merge(Total other) { value = join(value, other.value); }
  void gather(const Share& share) { value = share.fold(value, [](u64 a, u64 b) { return join(a, b); }); }

  void add(const Tile& tile, const T (&x)[ITEMS]) {
    if constexpr (MULTIPLIES) {
      u64 product = value + 1;
      EACH_ITEM product *= tile.has(i) ? (u64)x[i] : 1;
      value = product - 1;
    } else {
      value += (u64)tree_sum<ITEMS>([&](int i) { return tile.has(i) ? x[i] : (T)0; });
    }
  }

  static u64 result(const Arguments& p, Total total) {
    return is_variant(p) ? total.value == p.lines.length : total.value + MULTIPLIES;
  }
};

template <class T, bool MAGNITUDES> struct Summed : Sum<T> {
  Index count;

  struct Total {
    f64 sum, count;

    static Total of(T x) { return skipped(x) ? Total{} : Total{term(x), 1}; }
    void merge(Total other) { sum += other.sum, count += other.count; }
    void gather(const Share& share) {
      sum = share.sum(sum);
      if (SKIPS) count = share.sum(count);
    }
  };

  static T term(T x) { return skipped(x) ? 0 : MAGNITUDES ? fabs(x) : x; }

  void add(const Tile& tile, const T (&x)[ITEMS]) {
    Sum<T>::add(tile, [&](int i) { return term(x[i]); });
    if (SKIPS) count += tree_sum<ITEMS>([&](int i) { return (int)(tile.has(i) && !skipped(x[i])); });
  }

  Total total() const { return {this->sum.value(), (f64)count}; }

  static f64 result(const Arguments& p, Total total) {
    return is_variant(p) ? total.sum / (SKIPS ? total.count : (f64)p.lines.length) : total.sum;
  }
};

template <class T, bool CENTERED> struct Squares : Moments<T, CENTERED, false, SKIPS> {
  template <class Total> static f64 result(const Arguments& p, Total total) {
    f64 x = total.squares;
    if (CENTERED) {
      f64 freedom = fmax(total.count - p.correction, 0.0);
      x = p.correction != p.correction || (SKIPS && freedom == 0) ? not_a_number() : x / freedom;
    }
    return is_variant(p) ? sqrt(x) : x;
  }
};

template <class T, bool ROUGH> struct LogSumExp : Powers<T, ROUGH> {
  void add(const Tile& tile, const T (&x)[ITEMS]) {
    T powers[ITEMS];
    Powers<T, ROUGH>::add(tile, x, powers);
  }

  template <class Total> static f64 result(const Arguments&, Total total) { return log(total.sum) + total.top; }
};

// The product is (high + low) * 2^power, so that no order of the factors overflows early.
template <class T> struct Product {
  static constexpr bool may_overflow = false;
  T high = 1, low;
  i64 power;

  template <class F> static F mantissa(F x, int& power) {
    int more = 0;
    F rest = frexp(x, &more);
    power += isfinite(x) ? more : 0;
    return rest;
  }

  struct Total {
    f64 value;
    i64 power;
    // False in the total of no elements.
    bool any;

    void merge(Total other) {
      int more = 0;
      if (any && other.any) value = mantissa(value * other.value, more), power += other.power + more;
      else if (other.any) *this = other;
    }

    void gather(const Share& share) { *this = share.fold(*this, [](Total a, Total b) { return a.merge(b), a; }); }
  };

  void add(const Tile& tile, const T (&x)[ITEMS]) {
    int more = 0, shift = 0;
    EACH_ITEM {
      T factor = mantissa(tile.has(i) && !skipped(x[i]) ? x[i] : 1, more), product = high * factor;
      low = fma(low, factor, fma(high, factor, -product));
      high = product;
    }
    high = mantissa(high, shift);
    low = ldexp(low, -shift);
    power += more + shift;
  }

  Total total() const { return {isfinite(high) && high != 0 ? (f64)high + low : high, power, true}; }

  static f64 result(const Arguments&, Total total) {
    return ldexp(total.value, (int)-least(-least(total.power, 4096), 4096));
  }
};

// The greater of two, or the lesser. A NaN wins, unless it is skipped.
template <bool LEAST, class T> T extreme(T a, T b) {
  if constexpr (real<T> && SKIPS) return LEAST ? fmin(a, b) : fmax(a, b);
#if __CUDA_ARCH__ >= 800
  if constexpr (same<T, f32>) {
    if (LEAST) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return (LEAST ? a < b : a > b) || a != a ? a : b;
}

template <class F> F magnitude(F x) { return fabs(x); }

// An item that a thread lacks repeats another, which changes no extreme.
template <bool LEAST, bool MAGNITUDES = false> struct Extreme {
  static constexpr bool may_overflow = false;
  T value;
  bool any;

  typedef Extreme Total;
  Total total() const { return *this; }

  void merge(Total other) {
    if (other.any) *this = {any ? extreme<LEAST>(value, other.value) : other.value, true};
  }

  void gather(const Share& share) {
    if (ONE_TILE) value = share.fold(value, [](T a, T b) { return extreme<LEAST>(a, b); });
    else *this = share.fold(*this, [](Total a, Total b) { return a.merge(b), a; });
  }

  static T of(const T (&x)[ITEMS]) {
    auto term = [&](int i) {
      if constexpr (MAGNITUDES) return magnitude(x[i]);
      else return x[i];
    };
    T best = term(0);
    UNROLLED for (int i = 1; i < ITEMS; i++) best = extreme<LEAST>(best, term(i));
    return best;
  }

  void add(const Tile&, const T (&x)[ITEMS]) { merge({of(x), true}); }
  static T result(const Arguments&, Total total) { return total.value; }
};

// The first position of an extreme. Elements come in the order of memory, and the offsets of Places
// count them in C order.
template <bool LEAST> struct Position {
  static constexpr bool may_overflow = false;
  T value;
  // The position plus 1, or 0 if there is none.
  Index after;

  static bool beats(T a, T b) { return !(LEAST ? a >= b : a <= b) && b == b; }
  typedef Position Total;
  Total total() const { return *this; }

  void merge(Total other) {
    bool is_first = !beats(value, other.value) && other.after < after;
    if (other.after && (!after || beats(other.value, value) || is_first)) *this = other;
  }

  void gather(const Share& share) { *this = share.fold(*this, [](Total a, Total b) { return a.merge(b), a; }); }

  void add(const Tile& tile, const T (&x)[ITEMS]) {
    T best = Extreme<LEAST>::of(x);
    if (skipped(best)) return;
    if constexpr (DEPTH == 1) {
      if (!after || beats(best, value)) *this = {best, first_in_order(tile, x, best) + 1};
    } else if (!after || !beats(value, best)) {
      Index places[ITEMS], first = tile.share.p.length;
      tile.locate<Places>(places);
      EACH_ITEM if (x[i] == best || (!SKIPS && x[i] != x[i])) first = least(first, places[i]);
      merge({best, first + 1});
    }
  }

  // Along one axis, positions rise with the items.
  static Index first_in_order(const Tile& tile, const T (&x)[ITEMS], T best) {
    int first = PACKED;
    if (best == best) {
      UNROLLED for (int i = PACKED - 1; i >= 0; i--) first = x[i] == best ? i : first;
    } else {
      UNROLLED for (int i = PACKED - 1; i >= 0; i--) first = x[i] != x[i] ? i : first;
    }
    Index position = tile.position(first);
    if constexpr (RAGGED) {
      if (!beats(best, x[PACKED]) && !skipped(x[PACKED])) position = least(position, tile.position(PACKED));
    }
    return position;
  }

  static i64 result(const Arguments& p, Total total) {
    if (SKIPS && !total.after) report(p.status, 0);
    return total.after - 1;
  }
};

EVALUATE

typedef FOLD Fold;

template <class Value> T term_of(Value value) { return NONZERO ? (T)cast<bool>(value) : cast<T>(value); }

// Only a fold that may overflow needs the total of one element.
template <class Total, class F = Fold> Total total_of(T x) {
  if constexpr (F::may_overflow) return Total::of(x);
  else return {};
}

KERNEL {
  Share share(p.lines, blockIdx.x);
  Fold folds[LINES] = {};
  Fold::Total totals[LINES];
  bool fails = false;
  auto add = [&](const Tile& tile) {
#define LOAD(O, Value) Value of_##O[LINES][ITEMS]; tile.get<O>(of_##O);
#define ITEM(O, Value) , of_##O[l][i]
    INPUTS(LOAD)
    EACH_LINE {
      T x[ITEMS];
      EACH_ITEM x[i] = term_of(evaluate(fails INPUTS(ITEM)));
      folds[l].add(tile, x);
    }
  };
  auto one = [&](int l, Index position) {
#define ELEMENT(O, Value) , share.get<O, Value>(l, position)
    return total_of<Fold::Total>(term_of(evaluate(fails INPUTS(ELEMENT))));
  };
  bool whole = total_up(share, p.partials, folds, totals, add, one);
  if (fails) report(p.status, 1);
  if (whole) share.put<Out>([&](int l) { return Fold::result(p, totals[l]); });
}
