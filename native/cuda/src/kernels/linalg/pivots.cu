// Judges an elimination by its pivots, as far as the first zero, and multiplies them up.

struct Arguments {
  Groups groups;
  // Each but the first is a number if there is none. `shifts` has the power of two that each
  // product lacks, and `rows` has cuSOLVER's exchanges.
  Stack pivots;
  Operand rows, shifts, determinant, sign, logarithm;
  Status status;
  i64 n, refuses_zero, may_doubt;
};

// A product of any range.
struct Product {
  T fraction = 1;
  i64 exponent = 0;

  void times(T factor) {
    int own = exponent_of(factor);
    fraction *= shifted(factor, -own);
    int both = exponent_of(fraction);
    fraction = shifted(fraction, -both), exponent += own + both;
  }
};

KERNEL {
  // A multiple of one row that is taken from another can be as small as their pivots' ratio.
  constexpr R MAX_RATIO = IS_SINGLE ? 1e25 : 1e270;
  for (Group g(p.groups); g.has_job(); g.next()) {
    i64 index = g.job(), end = p.n;
    Matrix pivots = p.pivots[index];
    for (i64 i = g.x; i < p.n; i += g.width) {
      if (pivots.get(i, 0) == T(0) && i < end) end = i;
    }
    end = -g.most(-end);

    Product product;
    R smallest = infinity(), largest = 0;
    for (i64 i = g.x; i < end; i += g.width) {
      T pivot = pivots.get(i, 0);
      R size = size_of(pivot);
      bool is_exchanged = p.rows.code >= 0 && element<i64>(p.rows.address, index * p.n + i) != i + 1;
      product.times(is_exchanged ? -pivot : pivot);
      smallest = size < smallest ? size : smallest;
      largest = size > largest ? size : largest;
    }
    for (int gap = g.width / 2; gap; gap /= 2) {
      product.exponent += g.from_lane(product.exponent, gap);
      product.times(g.from_lane(product.fraction, gap));
    }
    smallest = -g.most(-smallest), largest = g.most(largest);
    if (g.x != 0) continue;

    bool is_singular = end < p.n;
    bool is_in_range = smallest >= LEAST_NORMAL && largest <= 1 / LEAST_NORMAL && largest <= smallest * MAX_RATIO;
    if (p.may_doubt && (!is_in_range || (IS_SINGLE && is_singular))) p.status.doubt();
    if (p.refuses_zero && is_singular) p.status.report(index, SINGULAR);
    if (p.determinant.code < 0 && p.sign.code < 0) continue;

    // Adding zero leaves a singular matrix's zero without a sign.
    Wide fraction = cast<Wide>(is_singular ? scaled(product.fraction, 0) + T(0) : product.fraction);
    i64 exponent = product.exponent + (p.shifts.code < 0 ? 0 : element<i64>(p.shifts.address, index));
    // The logarithm of the whole is the more accurate near 1.
    int near = exponent < -1000 ? -1000 : exponent > 1000 ? 1000 : exponent;
    Wide most_of_it = shifted(fraction, near);
    i64 rest = exponent - near;
    if (p.determinant.code >= 0) {
      store(p.determinant, index, shifted(most_of_it, (int)(rest < -99 ? -99 : rest > 99 ? 99 : rest)));
    }
    if (p.sign.code >= 0) {
      f64 size = magnitude_of(fraction);
      auto of_unit = [=](f64 part) { return is_complex<T> ? part / size : copysign(1.0, part); };
      store(p.sign, index, size > 0 ? each_part(fraction, of_unit) : fraction);
      store(p.logarithm, index, log(magnitude_of(most_of_it)) + rest * 0.6931471805599453);
    }
  }
}
