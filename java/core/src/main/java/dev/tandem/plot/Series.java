package dev.tandem.plot;

import dev.tandem.ShapeException;

/**
 * What is drawn in one colour.
 *
 * @param name its entry in the legend, or empty for none
 * @param x for bars, their edges, which are one more than their heights
 * @param uncounted for bars, how many values were in none of them
 */
record Series(Kind kind, String name, Values x, Values y, long uncounted) {
  /** More are nearly always a matrix that should have been transposed. */
  static final int MOST = 100;

  enum Kind {
    LINE,
    DOTS,
    BARS
  }

  static void checkCount(String op, long count, String advice) {
    if (count > MOST) {
      throw new ShapeException(
          op + ": " + count + " series are more than the " + MOST + " that a plot takes" + advice);
    }
  }

  Series named(String newName) {
    return new Series(kind, newName, x, y, uncounted);
  }
}
