package dev.tandem.internal.call;

import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import org.jspecify.annotations.Nullable;

/**
 * An operand's part of a signature as one word, which is quicker to compare than arrays. A key that
 * is not negative is exact: operands that have it can share a prepared call. A negative one is a
 * hash.
 */
public final class OperandKey {
  private static final int DTYPE_BITS = Abi.Handle.LABEL_BITS;
  private static final int DEVICE_BITS = 8;
  private static final int GEOMETRY_BITS = Long.SIZE - 1 - DEVICE_BITS - DTYPE_BITS;
  private static final long INEXACT = Long.MIN_VALUE;

  private OperandKey() {}

  /** It is 0 for no operand. */
  static long of(@Nullable Object operand) {
    if (operand instanceof Tensor tensor) {
      return Internals.layout(tensor).key()
          | (tensor.device().id() & ((1 << DEVICE_BITS) - 1)) << DTYPE_BITS
          | Internals.dtypeCode(tensor);
    }
    return operand == null ? 0 : operand instanceof Double ? 1 : 2;
  }

  /**
   * The bits that a shape and its strides give, which are never 0: a 1, whether it is contiguous,
   * and then each size, and each stride unless it is, in Elias's gamma code.
   */
  public static long of(Layout layout) {
    boolean implied = layout.isContiguous() && layout.length() > 0;
    long code = implied ? 0b11 : 0b10;
    long hash = 1;
    for (int axis = 0; axis < layout.rank(); axis++) {
      long size = layout.shape()[axis];
      long stride = layout.strides()[axis];
      code = appended(code, size);
      code = implied ? code : appended(code, stride << 1 ^ stride >> (Long.SIZE - 1));
      hash = mix(mix(hash, size), stride);
    }
    return code == INEXACT
        ? (mix(hash, 0) & -(1L << (DEVICE_BITS + DTYPE_BITS))) | INEXACT
        : code << (DEVICE_BITS + DTYPE_BITS);
  }

  /** The odd number nearest to 2^64 over the golden ratio spreads the low bits upwards. */
  static long mix(long hash, long value) {
    return hash * 0x9e3779b97f4a7c15L + value;
  }

  private static long appended(long code, long unsigned) {
    int bits = 2 * length(unsigned + 1) - 1;
    return unsigned < 0 || length(code) + bits > GEOMETRY_BITS
        ? INEXACT
        : code << bits | unsigned + 1;
  }

  private static int length(long word) {
    return Long.SIZE - Long.numberOfLeadingZeros(word);
  }
}
