package dev.tandem.plot;

import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Chooses a histogram's bins, and counts on the tensor's device. Only the counts are kept. */
final class Bins {
  private static final String OP = "histogram";
  private static final int MOST = 10_000;
  private static final int MOST_CHOSEN = 100;

  private final long total;
  private final BigDecimal origin;
  private final Tensor finite;
  private final double low;
  private final double high;

  private Bins(Tensor values) {
    Values.Native split = Values.split(OP, values);
    Tensor flat = split.offsets().ravel();
    total = values.length();
    origin = split.origin();
    finite = flat.get(Index.of(flat.isFinite()));
    low = finite.length() == 0 ? 0 : finite.min().getDouble();
    high = finite.length() == 0 ? 1 : finite.max().getDouble();
  }

  static Series chosen(Tensor values) {
    try (Scope scope = Scope.open()) {
      Bins bins = new Bins(values);
      double span = bins.high - bins.low;
      if (!values.dtype().isFloatingPoint() && span <= MOST_CHOSEN) {
        return bins.count(bins.low - 0.5, bins.high + 0.5, (int) span + 1, true);
      }
      double rice = Math.ceil(2 * Math.cbrt((double) bins.finite.length()));
      return bins.overAll(span == 0 ? 1 : (int) Math.max(1, Math.min(rice, MOST_CHOSEN)));
    }
  }

  static Series equal(Tensor values, int count) {
    checkCount(count);
    try (Scope scope = Scope.open()) {
      return new Bins(values).overAll(count);
    }
  }

  static Series between(Tensor values, Tensor edges) {
    Values.checkReal(OP, values);
    checkCount(edges.length() - 1);
    Values x = Values.of(OP, edges);
    if (!Arrays.stream(x.offsets).allMatch(Double::isFinite)) {
      throw new IllegalArgumentException("histogram: a plot's edges must be finite");
    }
    try (Scope scope = Scope.open()) {
      return series(x, values.histogram(edges.dup(values.device())).counts(), values.length());
    }
  }

  private static void checkCount(long bins) {
    if (bins < 1 || bins > MOST) {
      throw new IllegalArgumentException(
          "histogram: a plot takes 1 to " + MOST + " bins, not " + bins);
    }
  }

  private Series overAll(int count) {
    // NumPy's half a unit around a constant would be rounded away from a large one.
    double margin = low < high ? 0 : Math.max(0.5, Math.abs(low) * 1e-9);
    double from = Math.max(low - margin, -Double.MAX_VALUE);
    return count(from, Math.min(high + margin, Double.MAX_VALUE), count, false);
  }

  /** There are fewer bins if the range holds too few doubles. */
  private Series count(double from, double to, int count, boolean whole) {
    // Halves, where the whole range overflows.
    double unit = Double.isFinite(to - from) ? 1 : 2;
    double step = (to / unit - from / unit) / count;
    double[] edges =
        IntStream.rangeClosed(0, count)
            .mapToDouble(i -> i == count ? to : Math.min((from / unit + i * step) * unit, to))
            .distinct()
            .toArray();
    Tensor counts = finite.histogram(Tensors.of(edges).dup(finite.device())).counts();
    return series(new Values(origin, edges, whole), counts, total);
  }

  private static Series series(Values edges, Tensor counts, long total) {
    Values heights = Values.of(OP, counts);
    long counted = (long) Arrays.stream(heights.offsets).sum();
    return new Series(Series.Kind.BARS, "", edges, heights, total - counted);
  }
}
