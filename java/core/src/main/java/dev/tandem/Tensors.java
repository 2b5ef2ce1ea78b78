package dev.tandem;

import dev.tandem.internal.Buffers;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.exchange.Nested;
import dev.tandem.internal.exchange.RawBytes;
import dev.tandem.internal.exchange.Segments;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Einsum;
import dev.tandem.internal.ops.Joining;
import dev.tandem.internal.ops.Rearranging;
import dev.tandem.internal.ops.SetOps;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.memory.MemorySpace;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;

/** Makes tensors. */
public final class Tensors {
  private Tensors() {}

  /**
   * {@return a copy of the values, as FLOAT32}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(float[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the values, as FLOAT64}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(double[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the values, as INT64}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(long[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the values, as INT32}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(int[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the values, as INT16}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(short[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the values, as UINT16}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(char[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the values, as INT8}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(byte[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the values, as BOOL}
   *
   * @param data the values in C order
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor of(boolean[] data, long... shape) {
    return Creation.placed(Bulk.tensorOf(data, shape));
  }

  /**
   * {@return a copy of the rows, as a matrix of FLOAT32}
   *
   * @param rows all of one length
   */
  public static Tensor of(float[][] rows) {
    return Creation.placed(Nested.tensorOf(rows, null));
  }

  /**
   * {@return a copy of the rows, as a matrix of FLOAT64}
   *
   * @param rows all of one length
   */
  public static Tensor of(double[][] rows) {
    return Creation.placed(Nested.tensorOf(rows, null));
  }

  /**
   * {@return a copy of the rows, as a matrix of INT64}
   *
   * @param rows all of one length
   */
  public static Tensor of(long[][] rows) {
    return Creation.placed(Nested.tensorOf(rows, null));
  }

  /**
   * {@return a copy of the rows, as a matrix of INT32}
   *
   * @param rows all of one length
   */
  public static Tensor of(int[][] rows) {
    return Creation.placed(Nested.tensorOf(rows, null));
  }

  /**
   * {@return a copy of the rows, as a matrix of INT16}
   *
   * @param rows all of one length
   */
  public static Tensor of(short[][] rows) {
    return Creation.placed(Nested.tensorOf(rows, null));
  }

  /**
   * {@return a copy of the rows, as a matrix of INT8}
   *
   * @param rows all of one length
   */
  public static Tensor of(byte[][] rows) {
    return Creation.placed(Nested.tensorOf(rows, null));
  }

  /**
   * {@return a copy of the rows, as a matrix of BOOL}
   *
   * @param rows all of one length
   */
  public static Tensor of(boolean[][] rows) {
    return Creation.placed(Nested.tensorOf(rows, null));
  }

  /**
   * {@return a copy of an array of arrays, as {@link #of(List, long...)} makes one}
   *
   * @param nested such as a {@code float[][][]} or a {@code Double[][]}
   */
  public static Tensor of(Object[][] nested) {
    return Creation.placed(Nested.tensorOf(nested, null));
  }

  /**
   * {@return a copy of boxed values, in the promotion of their types} Integers alone stay exact.
   * {@code BigDecimal}, and a {@code Number} of a parser's own class, count as FLOAT64.
   *
   * @param values numbers, booleans or {@link Complex}es, or lists or arrays of them to any depth
   * @param shape none for that of the nesting; one size may be -1
   * @throws ShapeException for a null or a ragged row, with its position
   * @throws DTypeException for what is no number, with its position
   */
  public static Tensor of(List<?> values, long... shape) {
    return Creation.placed(Nested.tensorOf(values, null, shape));
  }

  /**
   * {@return a copy of boxed values, as {@link #of(List, long...)} takes them, in a dtype} An
   * integer dtype drops fractions.
   *
   * @throws DTypeException for a value that an integer dtype cannot hold, with its position
   */
  public static Tensor of(List<?> values, DType dtype, long... shape) {
    return Creation.placed(Nested.tensorOf(values, Objects.requireNonNull(dtype, "dtype"), shape));
  }

  /** {@return a copy of boxed values, as {@link #of(List, long...)} makes one} */
  public static Tensor of(Object[] values, long... shape) {
    return Creation.placed(Nested.tensorOf(values, null, shape));
  }

  /** {@return a copy of boxed values, as {@link #of(List, DType, long...)} makes one} */
  public static Tensor of(Object[] values, DType dtype, long... shape) {
    return Creation.placed(Nested.tensorOf(values, Objects.requireNonNull(dtype, "dtype"), shape));
  }

  /**
   * {@return a tensor whose elements have these bits} For BOOL, any byte but 0 becomes 1. {@link
   * Tensor#toRawBytes} goes the other way.
   *
   * @param raw the elements in C order, little-endian, as NumPy's {@code tobytes} gives them
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor copyOf(byte[] raw, DType dtype, long... shape) {
    return copyOf(ByteBuffer.wrap(raw).order(ByteOrder.LITTLE_ENDIAN), dtype, shape);
  }

  /**
   * {@return a tensor whose elements have the bits from a buffer's position to its limit} They are
   * in the buffer's byte order, as for {@code asFloatBuffer()}: <b>a new buffer is big-endian</b>.
   * For BOOL, any byte but 0 becomes 1.
   *
   * @param raw any buffer, at any alignment; its position stays
   * @param shape none for a vector; one size may be -1
   */
  public static Tensor copyOf(ByteBuffer raw, DType dtype, long... shape) {
    return Creation.placed(RawBytes.tensorOf(raw, dtype, shape));
  }

  /**
   * A tensor over a direct buffer's bytes from its position to its limit, without a copy. It holds
   * the memory until it and its views are closed: the buffer stays reachable, its {@code Arena}
   * refuses to close, and {@code Unsafe.invokeCleaner} takes effect only then. Memory that native
   * code made into a buffer cannot be held, and must outlive the tensor as it must the buffer.
   *
   * <p>A device reads and writes the buffer's bytes in each op.
   *
   * @param direct aligned for the dtype, and in native order unless an element is one byte; if it
   *     is read-only, so is the tensor
   * @param dtype the type of the elements
   * @param shape none for a vector; one size may be -1
   * @return the tensor
   * @throws IllegalStateException if the buffer's memory has been freed
   */
  public static Tensor wrap(ByteBuffer direct, DType dtype, long... shape) {
    return Buffers.wrap(direct, dtype, shape);
  }

  /**
   * {@return a tensor over a native segment of any size, which it holds as {@link #wrap} does}
   *
   * @param segment a {@code java.lang.foreign.MemorySegment}, which a library for Java 17 cannot
   *     name; aligned for the dtype
   * @param shape none for a vector; one size may be -1
   * @throws IllegalStateException if its arena is closed
   * @throws UnsupportedOperationException before JDK 22
   */
  public static Tensor wrapSegment(Object segment, DType dtype, long... shape) {
    return Segments.wrap(segment, dtype, shape);
  }

  /**
   * {@return a tensor of zeros}
   *
   * @param dtype the type of the elements
   * @param shape none for rank 0
   */
  public static Tensor zeros(DType dtype, long... shape) {
    return Zeros.of(dtype, Creation.defaultDevice(), shape);
  }

  /**
   * {@return a tensor of zeros in a chosen memory space}
   *
   * @param space where it lies; in a device's own space, its ops run on that device
   * @param dtype the type of the elements
   * @param shape none for rank 0
   */
  public static Tensor zeros(MemorySpace space, DType dtype, long... shape) {
    return Buffers.zeros(space, dtype, shape);
  }

  /** {@return a FLOAT64 tensor of rank 0} */
  public static Tensor scalar(double value) {
    return full(DType.FLOAT64, value);
  }

  /** {@return a FLOAT32 tensor of rank 0} */
  public static Tensor scalar(float value) {
    return full(DType.FLOAT32, (double) value);
  }

  /** {@return an INT64 tensor of rank 0} */
  public static Tensor scalar(long value) {
    return full(DType.INT64, value);
  }

  /** {@return an INT32 tensor of rank 0} */
  public static Tensor scalar(int value) {
    return full(DType.INT32, value);
  }

  /** {@return a BOOL tensor of rank 0} */
  public static Tensor scalar(boolean value) {
    return full(DType.BOOL, value ? 1 : 0);
  }

  /** {@return a tensor of rank 0, with the number as {@link #full} stores it} */
  public static Tensor scalar(DType dtype, double value) {
    return full(dtype, value);
  }

  /** {@return a tensor of rank 0, with the integer as {@link #full} stores it} */
  public static Tensor scalar(DType dtype, long value) {
    return full(dtype, value);
  }

  /** {@return a COMPLEX128 tensor of rank 0} */
  public static Tensor complex(double real, double imag) {
    try (Tensor pair = of(new double[] {real, imag})) {
      return pair.viewAsComplex();
    }
  }

  /** {@return a COMPLEX64 tensor of rank 0} With it, other operands keep their precision. */
  public static Tensor complex(float real, float imag) {
    try (Tensor pair = of(new float[] {real, imag})) {
      return pair.viewAsComplex();
    }
  }

  /**
   * {@return the complex numbers with these parts} The two broadcast, and the result has the
   * narrowest complex dtype that holds both.
   *
   * @throws DTypeException if a part is complex
   */
  public static Tensor complex(Tensor real, Tensor imag) {
    return Elementwise.COMPLEX.run(real, imag);
  }

  /**
   * {@return the complex numbers {@code abs * (cos(angle) + i sin(angle))}} The operands are as
   * those of {@link #complex(Tensor, Tensor)}.
   */
  public static Tensor polar(Tensor abs, Tensor angle) {
    return Elementwise.POLAR.run(abs, angle);
  }

  /** {@return a tensor of ones} */
  public static Tensor ones(DType dtype, long... shape) {
    return full(dtype, 1, shape);
  }

  /**
   * {@return a tensor with one number in every element} An integer dtype drops the fraction.
   *
   * @throws DTypeException if the number is outside the range of an integer dtype
   */
  public static Tensor full(DType dtype, double value, long... shape) {
    return Creation.full(Creation.defaultDevice(), dtype, value, shape);
  }

  /**
   * {@return a tensor with one integer in every element}
   *
   * @throws DTypeException if the integer is outside the range of an integer dtype
   */
  public static Tensor full(DType dtype, long value, long... shape) {
    return Creation.full(Creation.defaultDevice(), dtype, value, shape);
  }

  /** {@return zeros with the dtype, shape and device of {@code model}} */
  public static Tensor zerosLike(Tensor model) {
    return Zeros.like(model, model.shape());
  }

  /** {@return ones with the dtype, shape and device of {@code model}} */
  public static Tensor onesLike(Tensor model) {
    return fullLike(model, 1);
  }

  /** {@return one number in every element, with the dtype, shape and device of {@code model}} */
  public static Tensor fullLike(Tensor model, double value) {
    return Creation.full(model.device(), model.dtype(), value, model.shape());
  }

  /** {@return one integer in every element, with the dtype, shape and device of {@code model}} */
  public static Tensor fullLike(Tensor model, long value) {
    return Creation.full(model.device(), model.dtype(), value, model.shape());
  }

  /** {@return the integers from 0 up to but not including {@code end}} */
  public static Tensor arange(DType dtype, long end) {
    return arange(dtype, 0, end, 1);
  }

  /** {@return the integers from {@code start} up to but not including {@code end}} */
  public static Tensor arange(DType dtype, long start, long end) {
    return arange(dtype, start, end, 1);
  }

  /** {@return {@code start}, {@code start + step} and so on, stopping before {@code end}} */
  public static Tensor arange(DType dtype, long start, long end, long step) {
    return Creation.arange(Creation.defaultDevice(), dtype, start, end, step);
  }

  /**
   * {@return {@code start}, {@code start + step} and so on, stopping before {@code end}} Rounding
   * decides the length as in NumPy, so prefer {@link #linspace} when the count matters.
   */
  public static Tensor arange(DType dtype, double start, double end, double step) {
    return Creation.arange(Creation.defaultDevice(), dtype, start, end, step);
  }

  /** {@return {@code count} evenly spaced numbers from {@code start} to {@code stop} inclusive} */
  public static Tensor linspace(DType dtype, double start, double stop, long count) {
    return linspace(dtype, start, stop, count, true);
  }

  /**
   * {@return {@code count} evenly spaced numbers from {@code start} towards {@code stop}} An
   * integer dtype rounds them down.
   *
   * @param endpoint whether {@code stop} is the last of them, rather than one step further
   */
  public static Tensor linspace(
      DType dtype, double start, double stop, long count, boolean endpoint) {
    return Creation.linspace(Creation.defaultDevice(), dtype, start, stop, count, endpoint);
  }

  /** {@return 10 to the power of each of {@link #linspace(DType, double, double, long)}} */
  public static Tensor logspace(DType dtype, double start, double stop, long count) {
    try (Scope scope = Scope.open()) {
      Tensor exponents = linspace(DType.FLOAT64, start, stop, count);
      return Elementwise.POW.record(10.0, exponents).castTo(dtype).eval().keep();
    }
  }

  /**
   * {@return {@code count} numbers with equal ratios, from exactly {@code start} to {@code stop}}
   *
   * @throws IllegalArgumentException unless the two have one sign, and neither is 0
   */
  public static Tensor geomspace(DType dtype, double start, double stop, long count) {
    if (!(Math.signum(start) * stop > 0)) {
      throw new IllegalArgumentException(
          "geomspace: no equal ratios lead from " + start + " to " + stop);
    }
    try (Scope scope = Scope.open()) {
      double first = Math.log10(Math.abs(start));
      Tensor values = logspace(DType.FLOAT64, first, Math.log10(Math.abs(stop)), count);
      values.copySigni(start).get("-1:").assign(stop);
      values.get(":1").assign(start);
      return values.castTo(dtype).keep();
    }
  }

  /** {@return an identity matrix} */
  public static Tensor eye(DType dtype, long size) {
    return eye(dtype, size, size, 0);
  }

  /** {@return a matrix of zeros with ones on the main diagonal} */
  public static Tensor eye(DType dtype, long rows, long columns) {
    return eye(dtype, rows, columns, 0);
  }

  /**
   * {@return a matrix of zeros with ones on a diagonal}
   *
   * @param diagonal 0 for the main diagonal, more for one above it, less for one below
   */
  public static Tensor eye(DType dtype, long rows, long columns, long diagonal) {
    return Creation.eye(Creation.defaultDevice(), dtype, rows, columns, diagonal);
  }

  /**
   * {@return for each vector, a grid of its values} As in NumPy, the first vector runs along the
   * columns and the second down the rows.
   */
  public static List<Tensor> meshgrid(Tensor... vectors) {
    return Joining.meshgrid(vectors, true);
  }

  /** {@return for each vector, a grid in which it runs along the axis of its own position} */
  public static List<Tensor> meshgridIj(Tensor... vectors) {
    return Joining.meshgrid(vectors, false);
  }

  /**
   * {@return the parts side by side along an axis, in their {@linkplain DType#resultType common
   * dtype}} They must agree on every other axis.
   */
  public static Tensor concat(int axis, Tensor... parts) {
    return concat(axis, List.of(parts));
  }

  /** {@return the parts side by side, as {@link #concat(int, Tensor...)} lays them} */
  public static Tensor concat(int axis, List<Tensor> parts) {
    return Joining.concat(axis, parts);
  }

  /** {@return parts of one shape, joined along a new axis at {@code axis} of the result} */
  public static Tensor stack(int axis, Tensor... parts) {
    return stack(axis, List.of(parts));
  }

  /** {@return the parts along a new axis, as {@link #stack(int, Tensor...)} lays them} */
  public static Tensor stack(int axis, List<Tensor> parts) {
    return Joining.stack(axis, parts);
  }

  /** {@return a view of each tensor, in the one shape that all of them broadcast to} */
  public static List<Tensor> broadcastArrays(Tensor... tensors) {
    return Joining.broadcast(tensors);
  }

  /**
   * {@return the shape that all of these broadcast to}
   *
   * @throws ShapeException if there is none
   */
  public static long[] broadcastShapes(long[]... shapes) {
    return Joining.commonShape("broadcastShapes", shapes);
  }

  /**
   * {@return the indices along an axis that sort by several keys of one shape} As in NumPy the last
   * key decides first, and each one before it breaks the ties that are left.
   */
  public static Tensor lexSort(int axis, Tensor... keys) {
    return SetOps.lexSort(axis, keys);
  }

  /**
   * {@return the INT64 positions in C order that these indices, one tensor for each axis, have}
   *
   * @throws IndexOutOfBoundsException if an index is negative or past its axis
   */
  public static Tensor ravelMultiIndex(List<Tensor> indices, long... shape) {
    return Rearranging.ravelMultiIndex(indices, shape);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Tensor where(Tensor condition, Tensor x, Tensor y) {
    return Elementwise.WHERE.run(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Tensor where(Tensor condition, Tensor x, double y) {
    return Elementwise.WHERE.run(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Tensor where(Tensor condition, double x, Tensor y) {
    return Elementwise.WHERE.run(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Tensor where(Tensor condition, double x, double y) {
    return Elementwise.WHERE.run(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Tensor where(Tensor condition, Tensor x, long y) {
    return Elementwise.WHERE.run(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Tensor where(Tensor condition, long x, Tensor y) {
    return Elementwise.WHERE.run(condition, x, y);
  }

  /** {@return {@code x} where {@code condition} is non-zero, and {@code y} elsewhere} */
  public static Tensor where(Tensor condition, long x, long y) {
    return Elementwise.WHERE.run(condition, x, y);
  }

  /**
   * {@return an Einstein sum, as NumPy's {@code einsum}} It runs as matrix products, in an order
   * that keeps the intermediate results small. Without a sum or a product, the result is a view.
   *
   * @param subscripts such as {@code "ij,jk->ik"} or {@code "...ii"}
   * @param operands one for each term of the subscripts, and at most 64
   */
  public static Tensor einsum(String subscripts, Tensor... operands) {
    return Einsum.of(subscripts, operands);
  }
}
