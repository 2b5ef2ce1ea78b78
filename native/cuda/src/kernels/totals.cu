// Totals of lines, in an order that the geometry alone decides. Follows shares.cu.
//
// A fold is what one thread has added up of a line, in the type T of its elements. After the last
// tile it becomes a `Total`, in float64, which can `merge` with another or `gather` those of a team.
// A thread whose float32 fold is not `in_range` makes its total again, from one element at a time.
// A total of zero bytes is that of no elements.

template <int K, int FROM = 0, class Term> auto tree_sum(Term term) {
  if constexpr (K == 1) return term(FROM);
  else return tree_sum<K / 2, FROM>(term) + tree_sum<K - K / 2, FROM + K / 2>(term);
}

template <int K, int FROM = 0, class T> T tree_dot(const T (&a)[ITEMS], const T (&b)[ITEMS]) {
  if constexpr (K == 1) return a[FROM] * b[FROM];
  else if constexpr (K <= 3) return fma(a[FROM], b[FROM], tree_dot<K - 1, FROM + 1>(a, b));
  else return tree_dot<K / 2, FROM>(a, b) + tree_dot<K - K / 2, FROM + K / 2>(a, b);
}

// A sum with a term for each tile. `low` keeps what the additions drop.
template <class T> struct Running {
  T high, low;

  void add(T x) {
    T sum = high + x, part = sum - high;
    if (!ONE_TILE) low += (high - (sum - part)) + (x - part);
    high = ONE_TILE ? x : sum;
  }

  f64 value() const { return ONE_TILE || !isfinite(high) ? high : (f64)high + low; }
};

template <class A> struct Added {
  A value;

  void merge(Added other) { value = value + other.value; }
  void gather(const Share& share) { value = share.sum(value); }
};

template <class T> struct Sum {
  typedef Added<f64> Total;
  static constexpr bool may_overflow = same<T, f32>;
  Running<T> sum;

  template <class Term> void add(const Tile& tile, Term term) {
    sum.add(tree_sum<ITEMS>([&](int i) { return tile.has(i) ? term(i) : (T)0; }));
  }

  Total total() const { return {sum.value()}; }
  bool in_range() const { return isfinite(sum.high + sum.low); }
};

// Two folds as one.
template <class First, class Second> struct Both {
  static constexpr bool may_overflow = First::may_overflow && Second::may_overflow;
  First first;
  Second second;

  struct Total {
    typename First::Total first;
    typename Second::Total second;

    void merge(Total other) { first.merge(other.first), second.merge(other.second); }
    void gather(const Share& share) { first.gather(share), second.gather(share); }
  };

  Total total() const { return {first.total(), second.total()}; }
  bool in_range() const { return first.in_range() && second.in_range(); }
};

// The sum of squared distances from the mean, or from 0 unless CENTERED, in one pass by Chan's
// update. With PAIRED it also sums a second operand, `plain` and times those distances.
// The mean is origin + offset, where the origin is an element, so a large mean costs no digits.
template <class T, bool CENTERED, bool PAIRED = false, bool SKIPS_NAN = false> struct Moments {
  static constexpr bool may_overflow = same<T, f32>;
  Index count;
  T origin;
  Running<T> offset, squares, plain, cross;
  // The bits of all elements, which tell zeros from squares that underflowed.
  u32 seen;

  struct Total {
    f64 count, offset, squares, plain, cross;
    T origin;

    static Total of(T x, T g = 0) {
      if (SKIPS_NAN && x != x) return {};
      return CENTERED ? Total{1, (f64)x - x, (f64)x - x, g, 0, x} : Total{1, 0, (f64)x * x, 0, (f64)x * g, 0};
    }

    void merge(Total other) {
      if constexpr (CENTERED) {
        if (other.count == 0) return;
        if (count == 0) return void(*this = other);
        f64 gap = ((f64)other.origin - origin) + (other.offset - offset);
        f64 step = gap * (other.count / (count + other.count));
        offset += step;
        squares += step * count * gap;
        if (PAIRED) cross += other.plain * (gap - step) - plain * step, plain += other.plain;
        count += other.count;
      }
      squares += other.squares;
      if (PAIRED) cross += other.cross;
    }

    void gather(const Share& share) {
      if constexpr (CENTERED) {
        bool any = WHOLE && ONE_TILE && !SKIPS_NAN || count > 0;
        T common = share.fold(any ? origin : (T)-INFINITE, [](T a, T b) { return fmax(a, b); });
        f64 own = count, mean = any ? ((f64)origin - common) + offset : 0;
        origin = common;
        if constexpr (PAIRED && may_overflow && ONE_TILE && WHOLE_WARPS) {
          // Moments about an element cancel by less than the line's length, which float64 can afford.
          f64 moment = own * mean, sums[] = {moment, fma(moment, mean, squares), plain, fma(plain, mean, cross)};
          share.sum_four(sums);
          count = share.p.length;
          offset = sums[0] * share.p.inverse;
          squares = fma(-offset, sums[0], sums[1]), plain = sums[2], cross = fma(-offset, plain, sums[3]);
          return;
        } else if constexpr (ONE_TILE && !SKIPS_NAN) {
          count = share.p.length;
          offset = share.sum(own * mean) * share.p.inverse;
        } else {
          Two<f64> sums = share.sum(Two<f64>{own, own * mean});
          count = sums.a;
          offset = sums.b / sums.a;
        }
        f64 gap = any ? mean - offset : 0;
        squares = fma(own * gap, gap, squares);
        if (PAIRED) cross = fma(plain, gap, cross), plain = share.sum(plain);
      }
      if constexpr (PAIRED) {
        Two<f64> sums = share.sum(Two<f64>{squares, cross});
        squares = sums.a, cross = sums.b;
      } else {
        squares = share.sum(squares);
      }
    }
  };

  void add(const Tile& tile, const T (&x)[ITEMS]) { add(tile, x, x); }

  void add(const Tile& tile, const T (&x)[ITEMS], const T (&paired)[ITEMS]) {
    auto has = [&](int i) { return tile.has(i) && !(SKIPS_NAN && x[i] != x[i]); };
    T d[ITEMS], g[ITEMS], pivot = x[0];
    if constexpr (may_overflow) EACH_ITEM seen |= bits<u32>(x[i]);
    if (CENTERED && SKIPS_NAN) EACH_ITEM pivot = fmax(pivot, x[i]);
    EACH_ITEM g[i] = has(i) ? paired[i] : 0;
    if constexpr (!CENTERED) {
      EACH_ITEM d[i] = has(i) ? x[i] : 0;
      squares.add(tree_dot<ITEMS>(d, d));
      if (PAIRED) cross.add(tree_dot<ITEMS>(d, g));
    } else {
      int more = SKIPS_NAN ? tree_sum<ITEMS>([&](int i) { return (int)has(i); }) : tile.count();
      if (more == 0) return;
      // The tile's mean is pivot + mean, and also center + rest.
      T mean = tree_sum<ITEMS>([&](int i) { return has(i) ? x[i] - pivot : 0; }) * (1 / (T)more);
      T center = pivot + mean, rest = mean - (center - pivot), step = mean;
      EACH_ITEM d[i] = has(i) ? x[i] - center : 0;
      T own_plain = tree_sum<ITEMS>([&](int i) { return g[i]; });
      T own_squares = fma(rest * -more, rest, tree_dot<ITEMS>(d, d));
      T own_cross = fma(-rest, own_plain, tree_dot<ITEMS>(d, g));
      if (count == 0) origin = pivot;
      if constexpr (!ONE_TILE) {
        T gap = (pivot - origin - offset.high) + (mean - offset.low);
        step = gap * (more / (T)(count + more));
        own_squares = fma(step * count, gap, own_squares);
        own_cross += own_plain * (gap - step) - plain.high * step;
      }
      count += more;
      offset.add(step);
      squares.add(own_squares);
      if (PAIRED) cross.add(own_cross), plain.add(own_plain);
    }
  }

  Total total() const {
    return {(f64)count, offset.value(), squares.value(), plain.value(), cross.value(), origin};
  }

  bool in_range() const {
    bool tiny = squares.high < 0x1p-80f && fabs(origin) < 0x1p-30f && seen << 1;
    return !tiny && isfinite(PAIRED ? squares.high + cross.high + plain.high : squares.high);
  }
};

// With ROUGH the result has 16 bits, which cannot show the error of the hardware's own exponential.
template <bool ROUGH, class T> T power_of(T x) {
  if constexpr (ROUGH) return fast_exp2(x * LOG2_E);
  else return exp(x);
}

// The sum of exp(x - top), where `top` is finite, and at most 1 below the greatest element.
template <class T, bool ROUGH> struct Powers {
  static constexpr bool may_overflow = false;
  static constexpr T MOST = same<T, f32> ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
  T top = -MOST;
  Running<T> sum;

  struct Total {
    f64 sum;
    T top;

    f64 below(T higher) const { return sum == 0 ? 0 : sum * power_of<ROUGH>(top - higher); }

    void merge(Total other) {
      T higher = sum == 0 ? other.top : other.sum == 0 ? top : fmax(top, other.top);
      *this = {below(higher) + other.below(higher), higher};
    }

    void gather(const Share& share) {
      T higher = share.fold(sum == 0 ? -MOST : top, [](T a, T b) { return fmax(a, b); });
      *this = {share.sum(below(higher)), higher};
    }

    // For a softmax, in which +infinity spoils the whole line.
    f64 finite_sum() const { return sum + (sum - sum); }
  };

  // It leaves the terms in `powers`, which may be `x`. A NaN reaches the sum through its own term.
  void add(const Tile& tile, const T (&x)[ITEMS], T (&powers)[ITEMS]) {
    T higher = top;
    EACH_ITEM higher = fmax(higher, x[i]);
    higher = fmin(higher, MOST);
    if constexpr (ONE_TILE) {
      top = higher;
    } else if (higher - top > 1) {
      // Each scaling rounds, and only with large steps do the earlier errors fade.
      T scale = power_of<ROUGH>(top - higher);
      sum = {sum.high * scale, sum.low * scale};
      top = higher;
    }
    EACH_ITEM powers[i] = power_of<ROUGH>(x[i] - top);
    sum.add(tree_sum<ITEMS>([&](int i) { return tile.has(i) ? powers[i] : (T)0; }));
  }

  Total total() const { return {sum.value(), top}; }
};

// How the blocks that split a line put their totals together.
struct Partials {
  // Total[splits + 1, count], of which the last row is for whole lines.
  Operand totals;
  // Whether this is the second of two launches, which only takes that last row.
  i64 resumes;
};

// For each group of split lines, the blocks that are done. The last one leaves it at 0, and
// launches never overlap, since they are on one stream.
LASTING u32 arrivals[MOST_SPLIT_GROUPS];

inline bool is_last_to_arrive(const Share& share) {
  __shared__ bool last;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    last = atomicInc(&arrivals[share.group], share.p.splits - 1) == share.p.splits - 1;
    __threadfence();
  }
  __syncthreads();
  return last;
}

template <class Total> Total& partial(const Share& share, Partials partials, Index split, int l) {
  static_assert(sizeof(Total) <= TOTAL_SIZE);
  return element<Total>(partials.totals.address, split * (Index)share.p.count + share.line(l));
}

// Runs `add(tile)`, which adds to `folds`, on each tile of this block. `one(l, position)` is the total
// of one element. It says whether this block has the totals of whole lines, as one of each group does.
template <class Fold, class Add, class One>
bool total_up(const Share& share, Partials partials, Fold (&folds)[LINES],
              typename Fold::Total (&totals)[LINES], Add add, One one) {
  typedef typename Fold::Total Total;
  Index begin = share.begin(), end = share.end();
  ROLLED for (Index tile = begin; tile < end; tile++) add(Tile(share, tile));
  EACH_LINE {
    totals[l] = folds[l].total();
    if constexpr (Fold::may_overflow) {
      if (__builtin_expect(folds[l].in_range(), 1)) continue;
      totals[l] = {};
      ROLLED for (Index at = begin; at < end; at++) {
        Tile tile(share, at);
        ROLLED for (int i = 0; i < ITEMS; i++) if (tile.has(i)) totals[l].merge(one(l, tile.position(i)));
      }
    }
  }
  if (share.lanes() > 1) EACH_LINE totals[l].gather(share);
  if (!share.is_split()) return true;
  EACH_LINE if (share.lane == 0 && share.has_line(l)) partial<Total>(share, partials, share.split, l) = totals[l];
  if (!is_last_to_arrive(share)) return false;
  // The device waits for this, so loads overlap as far as registers allow.
  constexpr int BATCH = sizeof(Total) <= 16 ? 4 : LINES == 1 ? 2 : 1;
  Index splits = share.p.splits;
  EACH_LINE {
    totals[l] = {};
    ROLLED for (Index first = share.lane; first < splits; first += BATCH * share.lanes()) {
      Total others[BATCH];
      auto split = [&](int k) { return first + k * share.lanes(); };
      UNROLLED for (int k = 0; k < BATCH; k++) others[k] = partial<Total>(share, partials, least(split(k), splits - 1), l);
      UNROLLED for (int k = 0; k < BATCH; k++) if (split(k) < splits) totals[l].merge(others[k]);
    }
    totals[l].gather(share);
  }
  return true;
}

// The block of a kernel that calls `total_up_for_all`. What was read last is likeliest to be cached.
inline u32 block_for(Partials partials) {
  return MAY_SPLIT && partials.resumes ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
}

// As `total_up`, but every block gets the totals. For split lines that takes two launches, and no
// block of the first has them.
template <class Fold, class Add, class One>
bool total_up_for_all(const Share& share, Partials partials, Fold (&folds)[LINES],
                      typename Fold::Total (&totals)[LINES], Add add, One one) {
  auto whole = [&](int l) -> auto& { return partial<typename Fold::Total>(share, partials, share.p.splits, l); };
  if (MAY_SPLIT && partials.resumes) {
    EACH_LINE totals[l] = whole(l);
    return true;
  }
  if (!total_up(share, partials, folds, totals, add, one)) return false;
  if (!share.is_split()) return true;
  EACH_LINE if (share.lane == 0 && share.has_line(l)) whole(l) = totals[l];
  return false;
}

// Runs `write` on this block's tiles, after `read` of each that is no longer in registers.
template <class Read, class Write> void revisit(const Share& share, Read read, Write write) {
  Index begin = share.begin(), last = share.end() - 1;
  ROLLED for (Index at = last; at >= begin; at--) {
    Tile tile(share, at);
    if (at != last || share.is_split()) read(tile);
    write(tile);
  }
}
