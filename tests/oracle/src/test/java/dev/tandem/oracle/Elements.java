package dev.tandem.oracle;

import dev.tandem.Complex;
import dev.tandem.DType;
import dev.tandem.Lease;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;

/** Values in C order, held in Java. They are read without any kernel, which is under test. */
record Elements(DType dtype, ByteBuffer bytes) {
  static Elements of(Tensor tensor) {
    Layout layout = Internals.layout(tensor);
    if (layout.length() == 0) {
      return new Elements(tensor.dtype(), ByteBuffer.allocate(0));
    }
    long first = layout.offset();
    long last = first;
    for (int axis = 0; axis < layout.rank(); axis++) {
      long reach = layout.strides()[axis] * (layout.shape()[axis] - 1);
      first += Math.min(reach, 0);
      last += Math.max(reach, 0);
    }
    Layout span = new Layout(new long[] {last - first + 1}, new long[] {1}, first);
    try (Tensor flat = Internals.view(tensor, span);
        Lease lease = flat.lease()) {
      return gather(tensor.dtype(), lease.bytes(), layout.at(layout.offset() - first));
    }
  }

  /** Java's own numbers or booleans. */
  static Elements of(DType dtype, List<?> numbers) throws Mismatch {
    ByteBuffer bytes =
        ByteBuffer.allocate(numbers.size() * dtype.byteSize()).order(ByteOrder.nativeOrder());
    for (Object value : numbers) {
      if (value instanceof Boolean truth && dtype == DType.BOOL) {
        bytes.put((byte) (truth ? 1 : 0));
      } else if (value instanceof Double real && dtype == DType.FLOAT64) {
        bytes.putDouble(real);
      } else if (value instanceof Complex number && dtype == DType.COMPLEX128) {
        bytes.putDouble(number.real()).putDouble(number.imag());
      } else if (value instanceof Float real && dtype == DType.FLOAT32) {
        bytes.putFloat(real);
      } else if (value instanceof Integer whole && dtype == DType.INT32) {
        bytes.putInt(whole);
      } else if ((value instanceof Long || value instanceof Integer) && dtype == DType.INT64) {
        bytes.putLong(((Number) value).longValue());
      } else {
        throw new Mismatch("returned " + value + ", but NumPy has " + dtype.numpyName());
      }
    }
    return new Elements(dtype, bytes.clear());
  }

  static Elements gather(DType dtype, ByteBuffer source, Layout layout) {
    int size = dtype.byteSize();
    ByteBuffer bytes = ByteBuffer.allocate(Math.toIntExact(layout.length() * size));
    if (layout.isContiguous()) {
      bytes.put(0, source, (int) layout.offset() * size, bytes.capacity());
    } else {
      forEachOffset(
          layout,
          at -> {
            for (int i = 0; i < size; i++) {
              bytes.put(source.get(at * size + i));
            }
          });
    }
    return new Elements(dtype, bytes.clear().order(ByteOrder.nativeOrder()));
  }

  /** Visits the offset of each element of a layout, in C order. */
  static void forEachOffset(Layout layout, IntConsumer action) {
    visit(layout, 0, layout.offset(), action);
  }

  private static void visit(Layout layout, int axis, long offset, IntConsumer action) {
    if (axis == layout.rank()) {
      action.accept((int) offset);
      return;
    }
    for (long i = 0; i < layout.shape()[axis]; i++) {
      visit(layout, axis + 1, offset + i * layout.strides()[axis], action);
    }
  }

  /** The index, in a shape, of the element at a position in C order. */
  static String index(long position, long[] shape) {
    long[] index = new long[shape.length];
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      index[axis] = position % shape[axis];
      position /= shape[axis];
    }
    return Arrays.toString(index);
  }

  /** The real and imaginary parts in turn, or else the elements themselves. */
  Elements parts() {
    return new Elements(dtype.realType(), bytes);
  }

  int length() {
    return bytes.capacity() / dtype.byteSize();
  }

  /** An element's bits, sign-extended. */
  long bits(int i) {
    return switch (dtype.byteSize()) {
      case 1 -> bytes.get(i);
      case 2 -> bytes.getShort(2 * i);
      case 4 -> bytes.getInt(4 * i);
      default -> bytes.getLong(8 * i);
    };
  }

  long integer(int i) {
    return dtype.isUnsigned() ? bits(i) & (-1L >>> (64 - 8 * dtype.byteSize())) : bits(i);
  }

  double real(int i) {
    long bits = bits(i);
    return switch (dtype) {
      case FLOAT64 -> Double.longBitsToDouble(bits);
      case FLOAT32 -> Float.intBitsToFloat((int) bits);
      case BFLOAT16 -> Float.intBitsToFloat((int) bits << 16);
      case FLOAT16 -> Math.copySign(halfMagnitude((int) bits & 0x7fff), (double) bits);
      default -> (double) integer(i);
    };
  }

  /** A float's place among all floats of its type, so that neighbours differ by 1. */
  long ordinal(int i) {
    long magnitude = bits(i) & (-1L >>> (65 - 8 * dtype.byteSize()));
    return bits(i) < 0 ? -magnitude : magnitude;
  }

  String text(int i) {
    return switch (dtype) {
      case COMPLEX64, COMPLEX128 ->
          "(" + parts().text(2 * i) + ", " + parts().text(2 * i + 1) + ")";
      case FLOAT64 -> Double.toString(real(i));
      case FLOAT32, FLOAT16, BFLOAT16 -> Float.toString((float) real(i));
      case UINT64 -> Long.toUnsignedString(bits(i));
      default -> Long.toString(integer(i));
    };
  }

  private static double halfMagnitude(int bits) {
    int exponent = bits >> 10;
    int fraction = bits & 0x3ff;
    if (exponent == 31) {
      return fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
    }
    return Math.scalb(exponent == 0 ? 2.0 * fraction : 1024.0 + fraction, exponent - 25);
  }
}
