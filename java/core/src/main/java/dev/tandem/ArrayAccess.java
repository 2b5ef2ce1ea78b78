package dev.tandem;

import dev.tandem.internal.Bulk;
import dev.tandem.internal.exchange.Matrices;
import dev.tandem.internal.exchange.RawBytes;
import java.nio.ByteBuffer;

/**
 * Copies between a tensor and Java arrays, in C order. Values are cast as by {@link Tensor#castTo},
 * and an array must have exactly the tensor's length.
 *
 * <p>Java has no unsigned arrays, so integers of one width pass as their bits, as UINT8 does to and
 * from a {@code byte[]}. Any other copy to integers drops fractions, and throws {@link
 * DTypeException} before it writes if a value is NaN or out of range. To wrap such values around,
 * {@code castTo} first.
 */
public sealed interface ArrayAccess permits Tensor {
  /** {@return the elements as floats} */
  default float[] toFloatArray() {
    return Bulk.read((Tensor) this, new float[arrayLength()]);
  }

  /** {@return the elements as doubles} */
  default double[] toDoubleArray() {
    return Bulk.read((Tensor) this, new double[arrayLength()]);
  }

  /** {@return the elements as longs} */
  default long[] toLongArray() {
    return Bulk.read((Tensor) this, new long[arrayLength()]);
  }

  /** {@return the elements as ints} */
  default int[] toIntArray() {
    return Bulk.read((Tensor) this, new int[arrayLength()]);
  }

  /** {@return the elements as shorts} */
  default short[] toShortArray() {
    return Bulk.read((Tensor) this, new short[arrayLength()]);
  }

  /** {@return the elements as bytes, one for each} For their bits, use {@link #toRawBytes}. */
  default byte[] toByteArray() {
    return Bulk.read((Tensor) this, new byte[arrayLength()]);
  }

  /** {@return the elements as booleans} */
  default boolean[] toBooleanArray() {
    return Bulk.read((Tensor) this, new boolean[arrayLength()]);
  }

  /**
   * {@return the rows of a matrix, as floats}
   *
   * @throws ShapeException unless the rank is 2
   */
  default float[][] toFloatMatrix() {
    return Matrices.toFloats((Tensor) this);
  }

  /**
   * {@return the rows of a matrix, as doubles}
   *
   * @throws ShapeException unless the rank is 2
   */
  default double[][] toDoubleMatrix() {
    return Matrices.toDoubles((Tensor) this);
  }

  /**
   * {@return the bits of the elements, little-endian} {@link Tensors#copyOf(byte[], DType,
   * long...)} goes the other way.
   */
  default byte[] toRawBytes() {
    return RawBytes.toArray((Tensor) this);
  }

  /**
   * Puts the bits of the elements at a buffer's position, in that buffer's byte order.
   *
   * @param target any writable buffer; its position moves past them, unless this throws
   * @throws ShapeException if it has too little room before its limit
   */
  default void copyRawBytesTo(ByteBuffer target) {
    RawBytes.read("copyRawBytesTo", (Tensor) this, target);
  }

  /**
   * Reads the elements.
   *
   * @param array receives them
   */
  default void copyTo(float[] array) {
    Bulk.read((Tensor) this, array);
  }

  /**
   * Reads the elements.
   *
   * @param array receives them
   */
  default void copyTo(double[] array) {
    Bulk.read((Tensor) this, array);
  }

  /**
   * Reads the elements.
   *
   * @param array receives them
   */
  default void copyTo(long[] array) {
    Bulk.read((Tensor) this, array);
  }

  /**
   * Reads the elements.
   *
   * @param array receives them
   */
  default void copyTo(int[] array) {
    Bulk.read((Tensor) this, array);
  }

  /**
   * Reads the elements.
   *
   * @param array receives them
   */
  default void copyTo(short[] array) {
    Bulk.read((Tensor) this, array);
  }

  /**
   * Reads the elements.
   *
   * @param array receives them
   */
  default void copyTo(byte[] array) {
    Bulk.read((Tensor) this, array);
  }

  /**
   * Reads the elements.
   *
   * @param array receives them
   */
  default void copyTo(boolean[] array) {
    Bulk.read((Tensor) this, array);
  }

  /**
   * Overwrites the elements.
   *
   * @param array the new values
   * @return this tensor
   */
  default Tensor copyFrom(float[] array) {
    return Bulk.write((Tensor) this, array);
  }

  /**
   * Overwrites the elements.
   *
   * @param array the new values
   * @return this tensor
   */
  default Tensor copyFrom(double[] array) {
    return Bulk.write((Tensor) this, array);
  }

  /**
   * Overwrites the elements.
   *
   * @param array the new values
   * @return this tensor
   */
  default Tensor copyFrom(long[] array) {
    return Bulk.write((Tensor) this, array);
  }

  /**
   * Overwrites the elements.
   *
   * @param array the new values
   * @return this tensor
   */
  default Tensor copyFrom(int[] array) {
    return Bulk.write((Tensor) this, array);
  }

  /**
   * Overwrites the elements.
   *
   * @param array the new values
   * @return this tensor
   */
  default Tensor copyFrom(short[] array) {
    return Bulk.write((Tensor) this, array);
  }

  /**
   * Overwrites the elements.
   *
   * @param array the new values
   * @return this tensor
   */
  default Tensor copyFrom(byte[] array) {
    return Bulk.write((Tensor) this, array);
  }

  /**
   * Overwrites the elements.
   *
   * @param array the new values
   * @return this tensor
   */
  default Tensor copyFrom(boolean[] array) {
    return Bulk.write((Tensor) this, array);
  }

  private int arrayLength() {
    return Bulk.arrayLength(((Tensor) this).length());
  }
}
