package dev.tandem;

import dev.tandem.internal.Buffers;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Nested;
import dev.tandem.memory.MemorySpace;
import java.nio.ByteBuffer;

/** Makes tensors. */
public final class Tensors {
  private Tensors() {}

  /**
   * {@return a copy of the values, as FLOAT32}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(float[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the values, as FLOAT64}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(double[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the values, as INT64}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(long[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the values, as INT32}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(int[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the values, as INT16}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(short[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the values, as UINT16}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(char[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the values, as INT8}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(byte[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the values, as BOOL}
   *
   * @param data the values in C order
   * @param shape none for a vector
   */
  public static Tensor of(boolean[] data, long... shape) {
    return Bulk.tensorOf(data, shape);
  }

  /**
   * {@return a copy of the rows, as a matrix of FLOAT32}
   *
   * @param rows all of one length
   */
  public static Tensor of(float[][] rows) {
    return Nested.tensorOf(rows);
  }

  /**
   * {@return a copy of the rows, as a matrix of FLOAT64}
   *
   * @param rows all of one length
   */
  public static Tensor of(double[][] rows) {
    return Nested.tensorOf(rows);
  }

  /**
   * {@return a copy of the rows, as a matrix of INT64}
   *
   * @param rows all of one length
   */
  public static Tensor of(long[][] rows) {
    return Nested.tensorOf(rows);
  }

  /**
   * {@return a copy of the rows, as a matrix of INT32}
   *
   * @param rows all of one length
   */
  public static Tensor of(int[][] rows) {
    return Nested.tensorOf(rows);
  }

  /**
   * {@return a copy of the rows, as a matrix of INT16}
   *
   * @param rows all of one length
   */
  public static Tensor of(short[][] rows) {
    return Nested.tensorOf(rows);
  }

  /**
   * {@return a copy of the rows, as a matrix of INT8}
   *
   * @param rows all of one length
   */
  public static Tensor of(byte[][] rows) {
    return Nested.tensorOf(rows);
  }

  /**
   * {@return a copy of the rows, as a matrix of BOOL}
   *
   * @param rows all of one length
   */
  public static Tensor of(boolean[][] rows) {
    return Nested.tensorOf(rows);
  }

  /**
   * {@return a copy of a rectangular array of three or more dimensions}
   *
   * @param nested such as a {@code float[][][]}
   */
  public static Tensor of(Object[][] nested) {
    return Nested.tensorOf(nested);
  }

  /**
   * A tensor over a direct buffer's bytes from its position to its limit, without a copy. It keeps
   * the buffer reachable. The buffer's owner must not free it while the tensor is open.
   *
   * @param direct aligned for the dtype, and in native order unless an element is one byte; if it
   *     is read-only, so is the tensor
   * @param dtype the type of the elements
   * @param shape none for a vector
   * @return the tensor
   */
  public static Tensor wrap(ByteBuffer direct, DType dtype, long... shape) {
    return Buffers.wrap(direct, dtype, shape);
  }

  /**
   * {@return a tensor of zeros}
   *
   * @param dtype the type of the elements
   * @param shape none for rank 0
   */
  public static Tensor zeros(DType dtype, long... shape) {
    return Buffers.zeros(MemorySpace.unpinnedHost(), dtype, shape);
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
}
