package dev.tandem.internal.indexing;

import dev.tandem.Index;
import java.math.BigInteger;

/** Reads what NumPy users write between square brackets. */
public final class SliceSyntax {
  private static final int LONGEST_SAFE_NUMBER = 18;
  private static final int LONGEST_NUMBER = 100;

  private SliceSyntax() {}

  public static Index[] parse(String subscript) {
    if (subscript.isBlank()) {
      return new Index[0];
    }
    String[] entries = subscript.split(",", -1);
    boolean trailingComma = entries[entries.length - 1].isBlank();
    Index[] indices = new Index[entries.length - (trailingComma ? 1 : 0)];
    for (int i = 0; i < indices.length; i++) {
      try {
        indices[i] = entry(entries[i].strip());
      } catch (NumberFormatException e) {
        throw new IllegalArgumentException(
            String.format(
                "get: \"%s\" in \"%s\" is not an integer, start:stop:step, None or ...",
                entries[i].strip(), subscript),
            e);
      }
    }
    return indices;
  }

  private static Index entry(String text) {
    if (text.equals("...")) {
      return Index.ellipsis();
    }
    if (text.equals("None") || text.equals("newaxis") || text.equals("np.newaxis")) {
      return Index.newAxis();
    }
    int first = text.indexOf(':');
    if (first < 0) {
      return Index.point(number(text));
    }
    int second = text.indexOf(':', first + 1);
    String start = text.substring(0, first).strip();
    String stop = text.substring(first + 1, second < 0 ? text.length() : second).strip();
    String step = second < 0 ? "" : text.substring(second + 1).strip();
    Index range = isGiven(stop) ? Index.until(number(stop)) : Index.all();
    if (isGiven(start)) {
      range =
          isGiven(stop) ? Index.interval(number(start), number(stop)) : Index.from(number(start));
    }
    return isGiven(step) ? range.step(number(step)) : range;
  }

  private static boolean isGiven(String bound) {
    return !bound.isEmpty() && !bound.equals("None");
  }

  /** Python's integers have no limit, and one past a long's is past the end of any axis. */
  private static long number(String text) {
    if (text.length() <= LONGEST_SAFE_NUMBER || text.length() > LONGEST_NUMBER) {
      return Long.parseLong(text);
    }
    BigInteger value = new BigInteger(text);
    return value.bitLength() < Long.SIZE ? value.longValue() : value.signum() * Long.MAX_VALUE;
  }
}
