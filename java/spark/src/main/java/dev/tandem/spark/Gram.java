package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Symmetric;
import java.util.List;

/** The product of a matrix's transpose with the matrix. */
final class Gram implements Aggregation {
  private static final long serialVersionUID = 1;

  @Override
  public List<Tensor> summarize(Block block) throws Exception {
    return List.of(of(inFloats(block.load())));
  }

  @Override
  public List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) {
    return List.of(earlier.get(0).addi(later.get(0)));
  }

  /** Multiplies in the block's own precision, for speed. Blocks are then added in float64. */
  static Tensor of(Tensor rows) {
    return as(DType.FLOAT64, Symmetric.timesTranspose(rows.transpose()));
  }

  static Tensor inFloats(Tensor rows) {
    DType own = rows.dtype();
    return as(own.isFloatingPoint() && own != DType.FLOAT64 ? DType.FLOAT32 : DType.FLOAT64, rows);
  }

  static Tensor as(DType dtype, Tensor tensor) {
    return tensor.dtype() == dtype ? tensor : tensor.castTo(dtype);
  }

  static double bytes(long width) {
    return (double) Double.BYTES * width * width;
  }
}
