package dev.tandem.plot;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleUnaryOperator;

/** An axis from 10 to the power {@code low} to 10 to the power {@code high}. */
record LogScale(double low, double high) implements Scale {
  /** In decades. A shorter axis could hold just one of 1, 2 and 5, and so gets even steps. */
  private static final double SHORT = 0.8;

  private static final double MOST_WITH_MINOR_TICKS = 8;

  /** With {@code bars}, there is room for the lowest to show. */
  static LogScale around(BigDecimal least, BigDecimal greatest, boolean bars) {
    double low = log(least) - (bars ? 0.25 : 0);
    double high = log(greatest);
    double margin = low == high ? 0.5 : (high - low) * MARGIN;
    return new LogScale(low - margin, high + margin);
  }

  /** Whether an even axis differs by under a pixel. It keeps digits that a logarithm would lose. */
  static boolean looksLinear(BigDecimal low, BigDecimal high) {
    return high.compareTo(low.multiply(new BigDecimal("1.001"))) < 0;
  }

  static double log(BigDecimal value) {
    int exponent = Labels.exponent(value);
    return exponent + Math.log10(value.scaleByPowerOfTen(-exponent).doubleValue());
  }

  private static BigDecimal power(double log) {
    int exponent = (int) Math.floor(log);
    return BigDecimal.valueOf(Math.pow(10, log - exponent)).scaleByPowerOfTen(exponent);
  }

  private double share(double log) {
    return (log - low) / (high - low);
  }

  @Override
  public DoubleUnaryOperator from(BigDecimal origin) {
    double start = origin.doubleValue();
    return offset -> share(Math.log10(start + offset));
  }

  @Override
  public Ticks ticks(int most) {
    double decades = high - low;
    if (decades < SHORT) {
      return new LinearScale(power(low), power(high), false)
          .ticks(most, value -> share(log(value)));
    }
    boolean thirds = most > 2 && (decades < 2 || 3 * decades <= most);
    int stride = Math.max(1, Labels.roundUp(BigDecimal.valueOf(decades / most)).intValue());
    boolean plain = Labels.isPlain((int) Math.ceil(low)) && Labels.isPlain((int) Math.floor(high));
    List<Tick> ticks = new ArrayList<>();
    for (int exponent = (int) Math.floor(low); exponent <= high; exponent++) {
      for (int digit = 1; digit <= 9; digit++) {
        BigDecimal value = BigDecimal.valueOf(digit, -exponent);
        double share = share(log(value));
        boolean major = digit == 1 ? exponent % stride == 0 : thirds && 10 % digit == 0;
        if (share >= 0 && share <= 1 && (major || decades <= MOST_WITH_MINOR_TICKS)) {
          String label = plain ? value.toPlainString() : Labels.scientific(value);
          ticks.add(new Tick(share, major ? label : ""));
        }
      }
    }
    return new Ticks(ticks, "");
  }
}
