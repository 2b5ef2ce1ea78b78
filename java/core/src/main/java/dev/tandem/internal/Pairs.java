package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.Tensor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Complex elements as pairs of real ones. Tensors of both kinds can share a storage, so whatever
 * compares their layouts counts in real elements.
 */
public final class Pairs {
  private Pairs() {}

  /** Where a tensor's real numbers lie: for a complex one, with a last axis of size 2. */
  public static Layout layoutOf(Tensor tensor) {
    Layout layout = Internals.layout(tensor);
    return tensor.dtype().isComplex() ? ofBothParts(layout) : layout;
  }

  /** Where a tensor's first element lies, in real numbers. */
  public static long offsetOf(Tensor tensor) {
    return tensor.dtype().isComplex() ? 2 * tensor.offset() : tensor.offset();
  }

  /** The real numbers in all of a tensor's storage. */
  public static long storageLength(String use, Tensor tensor) {
    long length = Internals.owner(tensor).ask(use, NativeOps::dbBufferLength);
    return isStoredAsComplex(tensor) ? 2 * length : length;
  }

  private static boolean isStoredAsComplex(Tensor tensor) {
    return DTypes.ofHandle(Internals.owner(tensor).identity()).isComplex();
  }

  /** The real (0) or the imaginary (1) parts of complex elements. */
  public static Layout ofPart(Layout complex, int which) {
    long[] strides = complex.strides().clone();
    Arrays.setAll(strides, axis -> 2 * strides[axis]);
    return new Layout(complex.shape(), strides, 2 * complex.offset() + which);
  }

  public static Layout ofBothParts(Layout complex) {
    int rank = complex.rank();
    long[] shape = Arrays.copyOf(complex.shape(), rank + 1);
    long[] strides = new long[rank + 1];
    Arrays.setAll(strides, axis -> axis < rank ? 2 * complex.strides()[axis] : 1);
    shape[rank] = 2;
    return new Layout(shape, strides, 2 * complex.offset());
  }

  /** For a last axis of size 2. It is null unless each pair is adjacent, from an even offset. */
  public static @Nullable Layout joined(Layout pairs) {
    int rank = pairs.rank() - 1;
    long[] strides = new long[rank];
    long odd = pairs.offset() | (pairs.strides()[rank] == 1 ? 0 : 1);
    for (int axis = 0; axis < rank; axis++) {
      odd |= pairs.shape()[axis] > 1 ? pairs.strides()[axis] : 0;
      strides[axis] = pairs.strides()[axis] / 2;
    }
    return (odd & 1) != 0 && pairs.length() > 0
        ? null
        : new Layout(Arrays.copyOf(pairs.shape(), rank), strides, pairs.offset() / 2);
  }

  /** Whether complex elements can lie in the tensor's storage, which may be the user's memory. */
  public static boolean isAligned(Tensor pairs) {
    if (pairs.length() == 0 || isStoredAsComplex(pairs)) {
      return true;
    }
    long addresses =
        Internals.owner(pairs)
            .ask(
                "viewAsComplex",
                handle -> NativeOps.dbPrimaryBuffer(handle) | NativeOps.dbSpecialBuffer(handle));
    return addresses % (2L * pairs.dtype().byteSize()) == 0;
  }

  /** As {@link Tensor#viewAsComplex}, of a copy if the pairs lie otherwise than that needs. */
  public static Tensor asComplex(Tensor pairs) {
    if (joined(Internals.layout(pairs)) != null && isAligned(pairs)) {
      return pairs.viewAsComplex();
    }
    try (Tensor dense = pairs.dup()) {
      return dense.viewAsComplex();
    }
  }

  /** Whether it is a real or a complex floating-point type. */
  public static boolean isInexact(DType dtype) {
    return dtype.isFloatingPoint() || dtype.isComplex();
  }
}
