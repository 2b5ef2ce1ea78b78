package dev.tandem.plot;

import java.math.BigDecimal;
import java.util.List;

/** Round numbers, and how an axis writes them. No locale has a say. */
final class Labels {
  private Labels() {}

  /** The power of ten of the first digit. */
  static int exponent(BigDecimal value) {
    return value.precision() - value.scale() - 1;
  }

  /** The least of 1, 2 and 5 times a power of ten that is at least {@code size}. */
  static BigDecimal roundUp(BigDecimal size) {
    int exponent = exponent(size);
    for (int digit : new int[] {1, 2, 5}) {
      BigDecimal round = BigDecimal.valueOf(digit, -exponent);
      if (round.compareTo(size) >= 0) {
        return round;
      }
    }
    return BigDecimal.valueOf(1, -exponent - 1);
  }

  /** Whether numbers of this order are written out, without an exponent. */
  static boolean isPlain(int exponent) {
    return exponent >= -4 && exponent <= 6;
  }

  /** Labels in one notation, and if that is plain, with one number of decimals. */
  static List<String> evenly(List<BigDecimal> values) {
    List<BigDecimal> bare = values.stream().map(BigDecimal::stripTrailingZeros).toList();
    BigDecimal largest =
        bare.stream().map(BigDecimal::abs).reduce(BigDecimal.ZERO, BigDecimal::max);
    if (!isPlain(exponent(largest))) {
      return bare.stream().map(Labels::scientific).toList();
    }
    int decimals = bare.stream().mapToInt(BigDecimal::scale).reduce(0, Math::max);
    return bare.stream().map(value -> value.setScale(decimals).toPlainString()).toList();
  }

  static String scientific(BigDecimal value) {
    BigDecimal bare = value.stripTrailingZeros();
    int exponent = exponent(bare);
    String mantissa = bare.scaleByPowerOfTen(-exponent).toPlainString();
    return exponent == 0 ? mantissa : mantissa + "e" + exponent;
  }

  /** With its sign, in the shorter notation. */
  static String offset(BigDecimal value) {
    String plain = value.stripTrailingZeros().toPlainString();
    String brief = scientific(value);
    return (value.signum() > 0 ? "+" : "") + (brief.length() < plain.length() ? brief : plain);
  }
}
