package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.ops.Symmetric;
import java.util.List;

/** The product of a matrix's transpose with the matrix. */
final class Gram implements Aggregation {
  private static final long serialVersionUID = 1;

  @Override
  public List<Tensor> summarize(Block block) throws Exception {
    return List.of(of(widen(block.load())));
  }

  @Override
  public List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) {
    return List.of(earlier.get(0).addi(later.get(0)));
  }

  static Tensor of(Tensor rows) {
    return Symmetric.timesTranspose(rows.transpose());
  }

  /** Float32 products would drown the small variances of columns that move together. */
  static Tensor widen(Tensor rows) {
    return rows.dtype() == DType.FLOAT64 ? rows : rows.castTo(DType.FLOAT64);
  }

  static double bytes(long width) {
    return (double) Double.BYTES * width * width;
  }
}
