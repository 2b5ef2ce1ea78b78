package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.PrintOptions;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Writes floating-point numbers in one width and one notation, by the rules of NumPy's repr. */
final class FloatFormat {
  /** So many significant digits tell any two doubles apart. */
  private static final int ENOUGH_DIGITS = 17;

  private static final BigDecimal HALF = new BigDecimal("0.5");

  private final DType dtype;
  private final int precision;
  private final boolean scientific;
  private final String plus;
  private int wholeWidth;
  private int fractionWidth;
  private int exponentWidth = 2;

  /** A format for all of {@code values}, with {@code plus} before each that has no minus. */
  FloatFormat(DType dtype, double[] values, String plus, PrintOptions options) {
    this.precision = options.precision();
    this.dtype = dtype;
    this.plus = plus;
    double[] finite = Arrays.stream(values).filter(Double::isFinite).toArray();
    this.scientific = needsExponents(finite, options.suppressSmall());
    for (double value : finite) {
      BigDecimal digits = digits(value);
      int exponent = scientific ? exponentOf(digits) : 0;
      String text = plain(value, digits.scaleByPowerOfTen(-exponent));
      wholeWidth = Math.max(wholeWidth, text.indexOf('.'));
      fractionWidth = Math.max(fractionWidth, text.length() - 1 - text.indexOf('.'));
      exponentWidth = Math.max(exponentWidth, Integer.toString(Math.abs(exponent)).length());
    }
    for (double value : values) {
      if (!Double.isFinite(value)) {
        wholeWidth = Math.max(wholeWidth, nameOf(value).length() - tailWidth());
      }
    }
  }

  String format(double value) {
    int width = wholeWidth + tailWidth();
    if (!Double.isFinite(value)) {
      return padded(nameOf(value), width);
    }
    BigDecimal digits = digits(value);
    if (!scientific) {
      String text = plain(value, digits);
      return padded(
          text + " ".repeat(text.indexOf('.') + 1 + fractionWidth - text.length()), width);
    }
    if (digits.precision() <= fractionWidth) {
      // A number that needs fewer digits than its neighbours goes on with true digits, not zeros.
      digits = rounded(new BigDecimal(Math.abs(value)), fractionWidth + 1, RoundingMode.HALF_EVEN);
    }
    int exponent = exponentOf(digits);
    BigDecimal mantissa =
        digits.scaleByPowerOfTen(-exponent).setScale(fractionWidth, RoundingMode.HALF_EVEN);
    String power = padded(Integer.toString(Math.abs(exponent)), exponentWidth).replace(' ', '0');
    return padded(plain(value, mantissa) + (exponent < 0 ? "e-" : "e+") + power, width);
  }

  static String padded(String text, int width) {
    return " ".repeat(Math.max(width - text.length(), 0)) + text;
  }

  /** The characters from the point on. */
  private int tailWidth() {
    return 1 + fractionWidth + (scientific ? 2 + exponentWidth : 0);
  }

  private boolean needsExponents(double[] finite, boolean suppressSmall) {
    var sizes = Arrays.stream(finite).map(Math::abs).filter(size -> size > 0).summaryStatistics();
    // From here on, positional notation would show more digits than the dtype can tell apart.
    double large = dtype == DType.FLOAT64 ? 1e8 : dtype == DType.FLOAT32 ? 1e6 : 1e3;
    if (sizes.getCount() == 0) {
      return false;
    }
    boolean small =
        sizes.getMin() < inDtype(1e-4) || inDtype(sizes.getMax() / sizes.getMin()) > 1000;
    return sizes.getMax() >= large || (small && !suppressSmall);
  }

  private double inDtype(double size) {
    return Math.rint(size / spacingAt(size)) * spacingAt(size);
  }

  /** The distance from a positive number of the dtype to the next. */
  private double spacingAt(double size) {
    return Math.scalb(dtype.epsilon(), Math.getExponent(Math.max(size, dtype.smallestNormal())));
  }

  /** The digits of a number's magnitude, no more than identify it or than the precision allows. */
  private BigDecimal digits(double value) {
    if (value == 0) {
      return BigDecimal.ZERO;
    }
    BigDecimal exact = new BigDecimal(Math.abs(value));
    long allowed = 1L + precision + (scientific ? 0 : exponentOf(exact));
    BigDecimal digits = shortest(Math.abs(value), exact, (int) Math.min(allowed, ENOUGH_DIGITS));
    if (digits == null) {
      int decimals = precision - (scientific ? exponentOf(exact) : 0);
      digits = exact.setScale(decimals, RoundingMode.HALF_EVEN);
    }
    return digits.stripTrailingZeros();
  }

  /**
   * The shortest decimal that reads back as {@code size} in the dtype, and the nearest such. It is
   * null if that takes more than {@code most} digits.
   */
  private @Nullable BigDecimal shortest(double size, BigDecimal exact, int most) {
    BigDecimal low = exact.subtract(new BigDecimal(spacingAt(Math.nextDown(size))).multiply(HALF));
    BigDecimal high = exact.add(new BigDecimal(spacingAt(size)).multiply(HALF));
    // A tie reads back as the number with the even mantissa.
    int margin = size / spacingAt(size) % 2 == 0 ? 0 : 1;
    BigDecimal best = null;
    for (int count = most; count > 0; count = best.precision() - 1) {
      BigDecimal shorter = within(exact, count, low, high, margin);
      if (shorter == null) {
        break;
      }
      best = shorter;
    }
    return best;
  }

  private static @Nullable BigDecimal within(
      BigDecimal exact, int digits, BigDecimal low, BigDecimal high, int margin) {
    RoundingMode[] modes = {RoundingMode.HALF_EVEN, RoundingMode.UP, RoundingMode.DOWN};
    for (RoundingMode mode : modes) {
      BigDecimal candidate = rounded(exact, digits, mode);
      if (candidate.compareTo(low) >= margin && high.compareTo(candidate) >= margin) {
        return candidate.stripTrailingZeros();
      }
    }
    return null;
  }

  private static BigDecimal rounded(BigDecimal exact, int digits, RoundingMode mode) {
    return exact.round(new MathContext(digits, mode));
  }

  private static int exponentOf(BigDecimal digits) {
    return digits.precision() - digits.scale() - 1;
  }

  private String plain(double signed, BigDecimal digits) {
    String sign = Math.copySign(1, signed) < 0 ? "-" : plus;
    return sign + digits.toPlainString() + (digits.scale() > 0 ? "" : ".");
  }

  private String nameOf(double value) {
    return Double.isNaN(value) ? plus + "nan" : value > 0 ? plus + "inf" : "-inf";
  }
}
