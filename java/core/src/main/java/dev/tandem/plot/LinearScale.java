package dev.tandem.plot;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;

/**
 * An evenly divided axis. Its ends and ticks are decimals, so none overflows or is rounded.
 *
 * @param whole whether it has ticks only at integers
 */
record LinearScale(BigDecimal low, BigDecimal high, boolean whole) implements Scale {
  /** Labels that would need more digits count from an offset. */
  private static final int MOST_DIGITS = 7;

  static LinearScale around(BigDecimal least, BigDecimal greatest, boolean whole) {
    BigDecimal margin = greatest.subtract(least).multiply(BigDecimal.valueOf(MARGIN));
    if (margin.signum() == 0) {
      margin = least.signum() == 0 ? BigDecimal.ONE : least.abs().movePointLeft(1);
    }
    return new LinearScale(least.subtract(margin), greatest.add(margin), whole);
  }

  /** Bars stand on the axis, with no margin below them. */
  static LinearScale withZero(BigDecimal least, BigDecimal greatest, boolean whole) {
    LinearScale scale = around(least.min(BigDecimal.ZERO), greatest, whole);
    return least.signum() < 0 ? scale : new LinearScale(BigDecimal.ZERO, scale.high, whole);
  }

  private BigDecimal span() {
    return high.subtract(low);
  }

  @Override
  public DoubleUnaryOperator from(BigDecimal origin) {
    // A power of two brings the span near 1, and changes no digit.
    int bits = Math.getExponent(span().doubleValue());
    double unit = Math.scalb(1.0, -Math.max(-1000, Math.min(bits, 1000)));
    BigDecimal start = low.subtract(origin).multiply(new BigDecimal(unit));
    double coarse = start.doubleValue();
    double fine =
        Double.isFinite(coarse) ? start.subtract(new BigDecimal(coarse)).doubleValue() : 0;
    double span = span().multiply(new BigDecimal(unit)).doubleValue();
    return offset -> (offset * unit - coarse - fine) / span;
  }

  @Override
  public Ticks ticks(int most) {
    return ticks(
        most, value -> value.subtract(low).divide(span(), MathContext.DECIMAL64).doubleValue());
  }

  /** Its ticks, at the shares that another scale gives them. */
  Ticks ticks(int most, ToDoubleFunction<BigDecimal> share) {
    BigDecimal step = Labels.roundUp(span().divide(new BigDecimal(most), MathContext.DECIMAL32));
    step = whole ? step.max(BigDecimal.ONE) : step;
    int digits = Labels.exponent(low.abs().max(high.abs())) - Labels.exponent(step) + 1;
    BigDecimal offset = digits > MOST_DIGITS ? roundestNearby() : BigDecimal.ZERO;
    List<BigDecimal> values = new ArrayList<>();
    BigDecimal value = low.divide(step, 0, RoundingMode.CEILING).multiply(step);
    for (; value.compareTo(high) <= 0; value = value.add(step)) {
      values.add(value);
    }
    List<String> labels = Labels.evenly(values.stream().map(v -> v.subtract(offset)).toList());
    List<Tick> ticks = new ArrayList<>();
    for (int i = 0; i < values.size(); i++) {
      ticks.add(new Tick(share.applyAsDouble(values.get(i)), labels.get(i)));
    }
    return new Ticks(ticks, offset.signum() == 0 ? "" : Labels.offset(offset));
  }

  /** The number with the fewest digits that lies on the axis, or within its length of it. */
  private BigDecimal roundestNearby() {
    for (int digits = 1; ; digits++) {
      BigDecimal near = low.round(new MathContext(digits, RoundingMode.HALF_EVEN));
      if (near.subtract(low).abs().compareTo(span()) <= 0) {
        return near;
      }
    }
  }
}
