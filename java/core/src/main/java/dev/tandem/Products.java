package dev.tandem;

import dev.tandem.internal.Failures;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Contractions;
import dev.tandem.internal.ops.Rearranging;
import java.util.Objects;

/**
 * Products of vectors, matrices and tensors. Operands of any numeric dtype or BOOL are promoted as
 * in arithmetic. Integers wrap, and FLOAT16 and BFLOAT16 sums are accumulated in FLOAT32.
 */
public sealed interface Products permits Tensor {
  /**
   * {@return the matrix product, as NumPy's {@code matmul}} The last two axes hold the matrices,
   * and the others broadcast. A vector counts as a row on the left and as a column on the right,
   * and the result lacks that axis. Transposed and other views are not copied.
   *
   * @param other the right operand
   * @throws ShapeException if the inner sizes differ, or an operand has rank 0
   */
  default Tensor mmul(Tensor other) {
    return Call.of(Ops.MMUL).input((Tensor) this).input(other).run();
  }

  /**
   * {@return {@link #mmul(Tensor)}, summed in a wider dtype} So INT8 gives INT32 sums that do not
   * wrap at 8 bits, and FLOAT16 or BFLOAT16 gives FLOAT32 sums that are not rounded again.
   *
   * @param other the right operand
   * @param result the dtype of the sums
   * @throws DTypeException if an operand does not convert safely to it
   */
  default Tensor mmul(Tensor other, DType result) {
    return Call.of(Ops.MMUL).input((Tensor) this).input(other).ints(result.code()).run();
  }

  /**
   * As {@link #mmul(Tensor)}, into an existing tensor.
   *
   * @param other the right operand
   * @param out has the result's shape, and may overlap an operand
   * @return {@code out}
   */
  default Tensor mmul(Tensor other, Tensor out) {
    return Call.of(Ops.MMUL)
        .input((Tensor) this)
        .input(other)
        .into(Objects.requireNonNull(out, "out"));
  }

  /**
   * {@return the sums of products over this tensor's last axes and the other's first}
   *
   * @param other the right operand
   * @param count how many axes of each are summed over
   */
  default Tensor tensordot(Tensor other, int count) {
    return Contractions.tensordot((Tensor) this, other, count);
  }

  /**
   * {@return the sums of products over pairs of axes} The result has this tensor's remaining axes,
   * and then the other's.
   *
   * @param other the right operand
   * @param axes axes of this tensor
   * @param otherAxes the axis of {@code other} that goes with each, and has the same size
   */
  default Tensor tensordot(Tensor other, int[] axes, int[] otherAxes) {
    return Contractions.tensordot((Tensor) this, other, axes, otherAxes);
  }

  /**
   * {@return the matrix of the products of each element here with each of {@code other}}
   *
   * @param other flattened in C order, as this tensor is
   */
  default Tensor outer(Tensor other) {
    return Contractions.outer((Tensor) this, other);
  }

  /**
   * {@return the dot products of the vectors along the last axes} Complex elements of this tensor
   * are conjugated first.
   *
   * @param other its other axes broadcast with this tensor's
   */
  default Tensor vecdot(Tensor other) {
    return vecdot(other, -1);
  }

  /**
   * {@return the dot products of the vectors along an axis} Complex elements of this tensor are
   * conjugated first.
   *
   * @param other its other axes broadcast with this tensor's
   * @param axis the axis of each operand that holds the vectors
   */
  default Tensor vecdot(Tensor other, int axis) {
    return Contractions.vecdot((Tensor) this, other, axis);
  }

  /**
   * {@return the cross products of the vectors of three elements along the last axes}
   *
   * @param other its other axes broadcast with this tensor's
   */
  default Tensor cross(Tensor other) {
    return cross(other, -1);
  }

  /**
   * {@return the cross products of the vectors of three elements along an axis}
   *
   * @param other its other axes broadcast with this tensor's
   * @param axis the axis of each operand, and of the result, that holds the vectors
   */
  default Tensor cross(Tensor other, int axis) {
    return Contractions.cross((Tensor) this, other, axis);
  }

  /** {@return the sum of the main diagonal of the first two axes, as NumPy's {@code trace}} */
  default Tensor trace() {
    return trace(0, 0, 1);
  }

  /**
   * {@return the sum of a diagonal, in the dtype that {@code sum} gives}
   *
   * @param offset how far above the main diagonal it lies
   * @param rowAxis the axis of the matrices' rows
   * @param columnAxis the axis of their columns
   */
  default Tensor trace(long offset, int rowAxis, int columnAxis) {
    try (Tensor diagonal = ((Tensor) this).diagonal(offset, rowAxis, columnAxis)) {
      return diagonal.sum(-1);
    } catch (ShapeException e) {
      throw Failures.renamed("trace", e);
    }
  }

  /** {@return the Kronecker product: a block of {@code other} times each of these elements} */
  default Tensor kron(Tensor other) {
    return Rearranging.kron((Tensor) this, other);
  }
}
