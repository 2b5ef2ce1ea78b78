package dev.tandem.oracle;

import dev.tandem.oracle.Case.Argument;
import dev.tandem.oracle.Case.Expected;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.StringJoiner;

/** Compares one array of a result with NumPy's, under the case's check. */
final class Comparison {
  private final Family family;
  private final Expected expected;
  private final Elements wanted;
  private final ByteBuffer absolute;

  /** The numbers in an element: the parts of a complex one are compared one by one. */
  private final int parts;

  Comparison(Family family, Expected expected) {
    this.family = family;
    this.expected = expected;
    this.wanted = new Elements(Case.dtype(expected.dtype), family.blob(expected.bytes)).parts();
    this.parts = Case.dtype(expected.dtype).isComplex() ? 2 : 1;
    this.absolute = expected.absolute == null ? null : family.blob(expected.absolute);
  }

  void check(Elements whole, Case test) throws Mismatch {
    Elements actual = whole.parts();
    if (actual.bytes().equals(wanted.bytes())) {
      return;
    }
    int wrong = 0;
    int first = -1;
    for (int i = 0; i < wanted.length(); i++) {
      if (!matches(actual, i) && wrong++ == 0) {
        first = i;
      }
    }
    if (wrong > 0) {
      throw new Mismatch(
          "%d of %d elements differ. At %s: %s, but NumPy has %s%s%s"
              .formatted(
                  wrong,
                  wanted.length(),
                  Elements.index(first / parts, expected.shape),
                  whole.text(first / parts),
                  new Elements(whole.dtype(), wanted.bytes()).text(first / parts),
                  distance(actual, first),
                  operandsAt(first / parts, test)));
    }
  }

  private boolean matches(Elements actual, int i) {
    if (actual.bits(i) == wanted.bits(i) || !wanted.dtype().isFloatingPoint()) {
      return actual.bits(i) == wanted.bits(i);
    }
    double got = actual.real(i);
    double want = wanted.real(i);
    if (Double.isNaN(got) || Double.isNaN(want)) {
      return Double.isNaN(got) && Double.isNaN(want);
    } else if (Double.isInfinite(got) || Double.isInfinite(want)) {
      return false;
    } else if (got == want) {
      return !expected.signedZero;
    }
    return absolute == null
        ? Long.compareUnsigned(ulps(actual, i), expected.ulps) <= 0
        : Math.abs(got - want) <= allowed(i);
  }

  private long ulps(Elements actual, int i) {
    return Math.max(actual.ordinal(i), wanted.ordinal(i))
        - Math.min(actual.ordinal(i), wanted.ordinal(i));
  }

  private double allowed(int i) {
    return absolute.getDouble(absolute.capacity() == Double.BYTES ? 0 : i / parts * Double.BYTES)
        + expected.relative * magnitude(i);
  }

  /** That of the whole element, or of this part alone if the other is not finite. */
  private double magnitude(int i) {
    double other = parts == 2 && Double.isFinite(wanted.real(i ^ 1)) ? wanted.real(i ^ 1) : 0;
    return Math.min(Math.hypot(wanted.real(i), other), Double.MAX_VALUE);
  }

  private String distance(Elements actual, int i) {
    if (!wanted.dtype().isFloatingPoint() || !Double.isFinite(actual.real(i) - wanted.real(i))) {
      return "";
    }
    return absolute == null
        ? " (%s ULP, %d allowed)".formatted(Long.toUnsignedString(ulps(actual, i)), expected.ulps)
        : " (off by %.3g, %.3g allowed)"
            .formatted(Math.abs(actual.real(i) - wanted.real(i)), allowed(i));
  }

  /** For an elementwise op, these are the inputs that gave the wrong value. */
  private String operandsAt(int position, Case test) {
    StringJoiner values = new StringJoiner(", ", "; the operands there are ", "").setEmptyValue("");
    for (Argument argument : test.call().items) {
      if (Arrays.equals(argument.shape, expected.shape)) {
        Case.Buffer buffer = test.buffers().get(argument.buffer);
        ByteBuffer bytes = family.blob(buffer.bytes());
        values.add(
            Elements.gather(Case.dtype(buffer.dtype()), bytes, Operands.layout(argument))
                .text(position));
      }
    }
    return values.toString();
  }
}
