package dev.tandem.internal;

/** A shape that suits {@link Dense} as one word, which is quicker to compare than an array. */
final class SmallShape {
  /** Past so many elements, asking for the short way would only cost a call. */
  static final long LARGEST = NativeOps.denseLimit();

  /** The word of a layout that is large, empty or not contiguous. No shape has it, or 0. */
  static final long NONE = -1;

  private static final long MATRIX = 1L << 62;

  private SmallShape() {}

  static long of(Layout layout) {
    long[] shape = layout.shape();
    if (!layout.isContiguous() || layout.length() == 0 || layout.length() > LARGEST) {
      return NONE;
    } else if (shape.length == 2) {
      return ofMatrix(shape[0], shape[1]);
    }
    // Elias's gamma code, after a 1: at most 32 bits for the axes, and 2 for each doubling.
    long word = 1;
    for (long size : shape) {
      word = word << (2 * (Long.SIZE - Long.numberOfLeadingZeros(size)) - 1) | size;
    }
    return word;
  }

  static long ofMatrix(long rows, long columns) {
    return MATRIX | rows << 16 | columns;
  }

  static boolean isMatrix(long word) {
    return word >= MATRIX;
  }

  static long rows(long word) {
    return word >>> 16 & 0xffff;
  }

  static long columns(long word) {
    return word & 0xffff;
  }
}
