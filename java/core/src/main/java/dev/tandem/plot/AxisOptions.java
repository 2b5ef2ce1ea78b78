package dev.tandem.plot;

import org.jspecify.annotations.Nullable;

/** What the user asked of one axis. Without a range, the data settle it. */
record AxisOptions(String label, boolean log, @Nullable Range range) {
  static final AxisOptions DEFAULTS = new AxisOptions("", false, null);

  record Range(double low, double high) {
    Range {
      if (!(low < high && Double.isFinite(low) && Double.isFinite(high))) {
        throw new IllegalArgumentException(
            "an axis from " + low + " to " + high + " is empty, reversed or not finite");
      }
    }
  }

  AxisOptions {
    if (log && range != null && range.low <= 0) {
      throw new IllegalArgumentException("a log axis cannot start at " + range.low);
    }
  }

  AxisOptions withLabel(String text) {
    return new AxisOptions(text, log, range);
  }

  AxisOptions withLog() {
    return new AxisOptions(label, true, range);
  }

  AxisOptions withRange(double low, double high) {
    return new AxisOptions(label, log, new Range(low, high));
  }

  /** With what {@code other} sets and these do not. */
  AxisOptions or(AxisOptions other) {
    return new AxisOptions(
        label.isEmpty() ? other.label : label,
        log || other.log,
        range == null ? other.range : range);
  }
}
