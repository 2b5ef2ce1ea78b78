package dev.tandem.plot;

import java.math.BigDecimal;
import java.util.List;
import java.util.function.DoubleUnaryOperator;

/** Where numbers lie along an axis, as shares of its length. */
sealed interface Scale permits LinearScale, LogScale {
  /** The share of the data's range that is added at each end. */
  double MARGIN = 0.04;

  /** One without a label is a minor tick. */
  record Tick(double share, String label) {}

  /** Each label counts from {@code offset}, unless that is empty. */
  record Ticks(List<Tick> all, String offset) {}

  /** The share of each offset from {@code origin}. */
  DoubleUnaryOperator from(BigDecimal origin);

  /** Round numbers that part the axis into about {@code most} steps or fewer. */
  Ticks ticks(int most);

  /** A scale for all of {@code data}. With {@code bars}, they are heights above 0. */
  static Scale of(List<Values> data, AxisOptions options, boolean bars) {
    AxisOptions.Range range = options.range();
    if (range != null) {
      BigDecimal low = BigDecimal.valueOf(range.low());
      BigDecimal high = BigDecimal.valueOf(range.high());
      return options.log() && !LogScale.looksLinear(low, high)
          ? new LogScale(LogScale.log(low), LogScale.log(high))
          : new LinearScale(low, high, false);
    }
    List<BigDecimal> ends = data.stream().flatMap(v -> ends(v, options.log()).stream()).toList();
    boolean whole = data.stream().allMatch(values -> values.whole);
    if (ends.isEmpty()) {
      return options.log()
          ? new LogScale(0, 1)
          : new LinearScale(BigDecimal.ZERO, BigDecimal.ONE, false);
    }
    BigDecimal low = ends.stream().reduce(BigDecimal::min).orElseThrow();
    BigDecimal high = ends.stream().reduce(BigDecimal::max).orElseThrow();
    if (!options.log()) {
      return bars ? LinearScale.withZero(low, high, whole) : LinearScale.around(low, high, whole);
    }
    return bars || low.compareTo(high) == 0 || !LogScale.looksLinear(low, high)
        ? LogScale.around(low, high, bars)
        : LinearScale.around(low, high, whole);
  }

  /** The least and the greatest value that has a place, or none. */
  private static List<BigDecimal> ends(Values values, boolean log) {
    double floor = values.floor(log);
    double least = Double.POSITIVE_INFINITY;
    double greatest = Double.NEGATIVE_INFINITY;
    for (double offset : values.offsets) {
      if (Values.fits(offset, floor)) {
        least = Math.min(least, offset);
        greatest = Math.max(greatest, offset);
      }
    }
    return least > greatest ? List.of() : List.of(values.exact(least), values.exact(greatest));
  }
}
