package dev.tandem.stress;

/** Numbers for a parameter, which mostly suit what its name says. */
final class Numbers {
  /** Each is either cheap to act on or far past any limit. */
  private static final Long[] WILD = {
    -100L,
    33L,
    65L,
    300L,
    (long) Integer.MAX_VALUE,
    (long) Integer.MIN_VALUE,
    1L << 32,
    1L << 40,
    1L << 62,
    Long.MAX_VALUE - 1,
    Long.MAX_VALUE,
    Long.MIN_VALUE
  };

  /** Of devices and of memory spaces. */
  private static final Long[] IDS = {-1L, -1L, 0L, 1L, 100L, 101L};

  private static final Double[] ODD = {
    Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, -0.0, 1e-320, 1e300, -1e19
  };

  private final Dice dice;

  Numbers(Dice dice) {
    this.dice = dice;
  }

  long whole(String name) {
    if (dice.oneIn(300)) {
      return dice.pick(WILD);
    } else if (dice.oneIn(15)) {
      return dice.between(-3, 6);
    }
    return switch (name) {
      case "axis", "axes", "dims", "otherAxes", "rowAxis", "columnAxis" -> dice.between(-1, 1);
      case "first", "second", "source", "destination", "sources", "destinations" -> dice.below(2);
      case "i", "j", "index", "offset", "from", "low", "start", "padding" -> dice.below(2);
      case "id" -> dice.pick(IDS);
      case "bytes" -> 256;
      default -> dice.between(1, 3);
    };
  }

  double real() {
    return dice.oneIn(100) ? dice.pick(ODD) : dice.between(-1, 8) / 4.0;
  }
}
