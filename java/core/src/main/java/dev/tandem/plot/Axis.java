package dev.tandem.plot;

import java.util.function.DoubleUnaryOperator;
import java.util.function.IntToDoubleFunction;

/** A scale in its place on the page, from the pixel {@code start} to the pixel {@code end}. */
record Axis(Scale scale, boolean log, double start, double end) {
  /** In lengths of the axis. It keeps finite what lies far outside a range that the user set. */
  private static final double FARTHEST = 1e9;

  /** In pixels. A point on an end of the axis may be rounded past it. */
  private static final double SLACK = 0.01;

  double pixel(double share) {
    return start + (end - start) * Math.max(-FARTHEST, Math.min(share, FARTHEST));
  }

  /** The pixel of each value by its position, or NaN if the axis has no place for it. */
  IntToDoubleFunction pixels(Values values) {
    DoubleUnaryOperator share = scale.from(values.origin);
    double floor = values.floor(log);
    return i -> {
      double offset = values.offsets[i];
      return Values.fits(offset, floor) ? pixel(share.applyAsDouble(offset)) : Double.NaN;
    };
  }

  double least() {
    return Math.min(start, end) - SLACK;
  }

  double greatest() {
    return Math.max(start, end) + SLACK;
  }

  boolean holds(double pixel) {
    return pixel >= least() && pixel <= greatest();
  }

  /** The nearest pixel on the axis. What has no place goes to its start. */
  double clamp(double pixel) {
    return Double.isNaN(pixel) ? start : Math.max(least(), Math.min(pixel, greatest()));
  }
}
