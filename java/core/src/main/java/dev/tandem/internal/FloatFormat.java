package dev.tandem.internal;

import dev.tandem.DType;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Arrays;

/** Writes floating-point numbers in one width and one notation, by the rules of NumPy's repr. */
final class FloatFormat {
  /** The most digits after the point. */
  private static final int PRECISION = 8;

  private static final BigDecimal HALF = new BigDecimal("0.5");

  private final DType dtype;
  private final boolean scientific;
  private final String plus;
  private int wholeWidth;
  private int fractionWidth;
  private int exponentWidth = 2;

  /** A format that suits all of {@code values}. */
  FloatFormat(DType dtype, double[] values) {
    this(dtype, values, "");
  }

  /** {@code plus} stands before each number that has no minus. */
  FloatFormat(DType dtype, double[] values, String plus) {
    this.dtype = dtype;
    this.plus = plus;
    double[] finite = Arrays.stream(values).filter(Double::isFinite).toArray();
    this.scientific = needsExponents(finite);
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

  private boolean needsExponents(double[] finite) {
    var sizes = Arrays.stream(finite).map(Math::abs).filter(size -> size > 0).summaryStatistics();
    // From here on, positional notation would show more digits than the dtype can tell apart.
    double large = dtype == DType.FLOAT64 ? 1e8 : dtype == DType.FLOAT32 ? 1e6 : 1e3;
    return sizes.getCount() > 0
        && (sizes.getMax() >= large
            || sizes.getMin() < inDtype(1e-4)
            || inDtype(sizes.getMax() / sizes.getMin()) > 1000);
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
    BigDecimal digits = shortest(Math.abs(value), exact);
    if (scientific && digits.precision() > PRECISION + 1) {
      digits = rounded(exact, PRECISION + 1, RoundingMode.HALF_EVEN);
    } else if (!scientific && digits.scale() > PRECISION) {
      digits = exact.setScale(PRECISION, RoundingMode.HALF_EVEN);
    }
    return digits.stripTrailingZeros();
  }

  /** The shortest decimal that reads back as {@code size} in the dtype, and the nearest such. */
  private BigDecimal shortest(double size, BigDecimal exact) {
    BigDecimal low = exact.subtract(new BigDecimal(spacingAt(Math.nextDown(size))).multiply(HALF));
    BigDecimal high = exact.add(new BigDecimal(spacingAt(size)).multiply(HALF));
    // A tie reads back as the number with the even mantissa.
    int margin = size / spacingAt(size) % 2 == 0 ? 0 : 1;
    RoundingMode[] modes = {RoundingMode.HALF_EVEN, RoundingMode.UP, RoundingMode.DOWN};
    for (int count = 1; ; count++) {
      for (RoundingMode mode : modes) {
        BigDecimal candidate = rounded(exact, count, mode);
        if (candidate.compareTo(low) >= margin && high.compareTo(candidate) >= margin) {
          return candidate.stripTrailingZeros();
        }
      }
    }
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
