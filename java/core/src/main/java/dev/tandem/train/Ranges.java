package dev.tandem.train;

/** Checks of numbers. Each returns the number, and refuses NaN. */
final class Ranges {
  private Ranges() {}

  static double notNegative(String name, double value) {
    require(value >= 0 && Double.isFinite(value), name, "finite and not negative", value);
    return value;
  }

  static double fraction(String name, double value) {
    require(value >= 0 && value <= 1, name, "from 0 to 1", value);
    return value;
  }

  static double belowOne(String name, double value) {
    require(value >= 0 && value < 1, name, "from 0 up to but not including 1", value);
    return value;
  }

  static long atLeastOne(String name, long value) {
    if (value < 1) {
      throw new IllegalArgumentException(name + " must be at least 1, not " + value);
    }
    return value;
  }

  private static void require(boolean holds, String name, String range, double value) {
    if (!holds) {
      throw new IllegalArgumentException(name + " must be " + range + ", not " + value);
    }
  }
}
