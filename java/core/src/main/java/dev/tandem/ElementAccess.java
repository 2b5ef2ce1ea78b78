package dev.tandem;

import dev.tandem.internal.Bulk;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import java.lang.ref.Reference;
import java.util.Arrays;

/**
 * Reads and writes single elements, on the host. Negative indices count from the end, and a tensor
 * of one element needs no index.
 *
 * <p>A uint64 is read and written as the bits of a {@code long}. Otherwise {@code getLong}, and a
 * write to an integer dtype, drop a fraction, and throw {@link DTypeException} for NaN and for a
 * value out of range. A complex element is read by {@code getComplex}, since {@code getDouble} and
 * {@code getLong} refuse to drop its imaginary part. Writing a real number sets that part to 0.
 */
public sealed interface ElementAccess permits Tensor {
  /**
   * {@return the element as a double}
   *
   * @param i the index in a vector
   */
  default double getDouble(long i) {
    return readDouble(at(i));
  }

  /**
   * {@return the element as a double}
   *
   * @param i the row
   * @param j the column
   */
  default double getDouble(long i, long j) {
    return readDouble(at(i, j));
  }

  /**
   * {@return the element as a double}
   *
   * @param index one value an axis
   */
  default double getDouble(long... index) {
    return readDouble(at(index));
  }

  /**
   * {@return the element as a long}
   *
   * @param i the index in a vector
   */
  default long getLong(long i) {
    return readLong(at(i));
  }

  /**
   * {@return the element as a long}
   *
   * @param i the row
   * @param j the column
   */
  default long getLong(long i, long j) {
    return readLong(at(i, j));
  }

  /**
   * {@return the element as a long}
   *
   * @param index one value an axis
   */
  default long getLong(long... index) {
    return readLong(at(index));
  }

  /**
   * {@return whether the element is other than zero}
   *
   * @param index one value an axis
   */
  default boolean getBoolean(long... index) {
    return isComplex() ? getComplex(index).abs() != 0 : readDouble(at(index)) != 0;
  }

  /**
   * {@return the element as a complex number} That of a real tensor has an imaginary part of 0.
   *
   * @param index one value an axis
   */
  default Complex getComplex(long... index) {
    if (!isComplex()) {
      return new Complex(readDouble(at(index)), 0);
    }
    long offset = 2 * at(index);
    return new Complex(readReal("getComplex", offset), readReal("getComplex", offset + 1));
  }

  /**
   * Writes one element of a complex tensor.
   *
   * @param i the index in a vector
   * @param value the new value
   */
  default void setComplex(long i, Complex value) {
    writeComplex("setComplex", at(i), value.real(), value.imag());
  }

  /**
   * Writes one element of a complex tensor.
   *
   * @param i the row
   * @param j the column
   * @param value the new value
   */
  default void setComplex(long i, long j, Complex value) {
    writeComplex("setComplex", at(i, j), value.real(), value.imag());
  }

  /**
   * Writes one element of a complex tensor.
   *
   * @param index one value an axis
   * @param value the new value
   */
  default void setComplex(long[] index, Complex value) {
    writeComplex("setComplex", at(index), value.real(), value.imag());
  }

  /**
   * Writes one element.
   *
   * @param i the index in a vector
   * @param value the new value
   */
  default void setDouble(long i, double value) {
    writeDouble(at(i), value);
  }

  /**
   * Writes one element.
   *
   * @param i the row
   * @param j the column
   * @param value the new value
   */
  default void setDouble(long i, long j, double value) {
    writeDouble(at(i, j), value);
  }

  /**
   * Writes one element.
   *
   * @param index one value an axis
   * @param value the new value
   */
  default void setDouble(long[] index, double value) {
    writeDouble(at(index), value);
  }

  /**
   * Writes one element.
   *
   * @param i the index in a vector
   * @param value the new value
   */
  default void setLong(long i, long value) {
    writeLong(at(i), value);
  }

  /**
   * Writes one element.
   *
   * @param i the row
   * @param j the column
   * @param value the new value
   */
  default void setLong(long i, long j, long value) {
    writeLong(at(i, j), value);
  }

  /**
   * Writes one element.
   *
   * @param index one value an axis
   * @param value the new value
   */
  default void setLong(long[] index, long value) {
    writeLong(at(index), value);
  }

  /**
   * Writes one element.
   *
   * @param i the index in a vector
   * @param value the new value
   */
  default void setBoolean(long i, boolean value) {
    writeLong(at(i), value ? 1 : 0);
  }

  /**
   * Writes one element.
   *
   * @param i the row
   * @param j the column
   * @param value the new value
   */
  default void setBoolean(long i, long j, boolean value) {
    writeLong(at(i, j), value ? 1 : 0);
  }

  /**
   * Writes one element.
   *
   * @param index one value an axis
   * @param value the new value
   */
  default void setBoolean(long[] index, boolean value) {
    writeLong(at(index), value ? 1 : 0);
  }

  private boolean isComplex() {
    return DTypes.isComplex(Internals.dtypeCode((Tensor) this));
  }

  private double readDouble(long offset) {
    requireReal("getDouble");
    return readReal("getDouble", offset);
  }

  private void requireReal(String use) {
    if (isComplex()) {
      throw new DTypeException(
          "%s: would drop the imaginary part of %s; use getComplex, or take real() or abs() first"
              .formatted(use, ((Tensor) this).dtype().numpyName()));
    }
  }

  /** In a complex storage, the offset counts parts. */
  private double readReal(String use, long offset) {
    double value = NativeOps.dbGetDouble(handle(use), offset);
    Reference.reachabilityFence(this);
    return value;
  }

  private void writeComplex(String use, long offset, double real, double imag) {
    if (!isComplex()) {
      throw new DTypeException(
          use + ": " + ((Tensor) this).dtype().numpyName() + " has no imaginary part");
    }
    writeReal(use, 2 * offset, real);
    writeReal(use, 2 * offset + 1, imag);
  }

  private void writeDouble(long offset, double value) {
    if (isComplex()) {
      writeComplex("setDouble", offset, value, 0);
    } else {
      writeReal("setDouble", offset, value);
    }
  }

  private void writeReal(String use, long offset, double value) {
    Bulk.beginWrite(use, (Tensor) this);
    try {
      NativeOps.dbSetDouble(handle(use), offset, value);
    } catch (UnsupportedOperationException unnamed) {
      // Asking first would double the cost of every write.
      Bulk.requireWritable(use, (Tensor) this);
      throw unnamed;
    }
    Reference.reachabilityFence(this);
  }

  private long readLong(long offset) {
    requireReal("getLong");
    long handle = handle("getLong");
    long value =
        ((Tensor) this).dtype().isFloatingPoint()
            ? truncated(NativeOps.dbGetDouble(handle, offset))
            : NativeOps.dbGetLong(handle, offset);
    Reference.reachabilityFence(this);
    return value;
  }

  private static long truncated(double value) {
    if (!(value >= -0x1p63 && value < 0x1p63)) {
      throw new DTypeException("getLong: " + value + " is outside the range of int64");
    }
    return (long) value;
  }

  private void writeLong(long offset, long value) {
    if (isComplex()) {
      writeComplex("setLong", offset, (double) value, 0);
      return;
    }
    Bulk.beginWrite("setLong", (Tensor) this);
    try {
      NativeOps.dbSetLong(handle("setLong"), offset, value);
    } catch (UnsupportedOperationException unnamed) {
      // Asking first would double the cost of every write.
      Bulk.requireWritable("setLong", (Tensor) this);
      throw unnamed;
    }
    Reference.reachabilityFence(this);
  }

  private long handle(String use) {
    return Internals.owner((Tensor) this).handle(use);
  }

  private long at(long i) {
    Layout layout = layoutOfRank(1);
    return layout.offset() + layout.index(0, i) * layout.strides()[0];
  }

  private long at(long i, long j) {
    Layout layout = layoutOfRank(2);
    long[] strides = layout.strides();
    return layout.offset() + layout.index(0, i) * strides[0] + layout.index(1, j) * strides[1];
  }

  private long at(long[] index) {
    Layout layout = Internals.layout((Tensor) this);
    if (index.length > 0 || layout.length() != 1) {
      layoutOfRank(index.length);
    }
    long offset = layout.offset();
    for (int axis = 0; axis < index.length; axis++) {
      offset += layout.index(axis, index[axis]) * layout.strides()[axis];
    }
    return offset;
  }

  private Layout layoutOfRank(int indices) {
    Layout layout = Internals.layout((Tensor) this);
    if (layout.rank() != indices) {
      throw new IndexOutOfBoundsException(
          "an element of shape "
              + Arrays.toString(layout.shape())
              + " needs "
              + layout.rank()
              + " indices, not "
              + indices);
    }
    return layout;
  }
}
