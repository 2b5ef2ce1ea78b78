package dev.tandem;

import dev.tandem.internal.Call;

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
    return Call.of(Contractions.MMUL).input((Tensor) this).input(other).run();
  }

  /**
   * As {@link #mmul(Tensor)}, into an existing tensor.
   *
   * @param other the right operand
   * @param out has the result's shape, and may overlap an operand
   * @return {@code out}
   */
  default Tensor mmul(Tensor other, Tensor out) {
    return Call.of(Contractions.MMUL).input((Tensor) this).input(other).into(out);
  }
}
