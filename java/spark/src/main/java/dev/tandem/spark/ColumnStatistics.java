package dev.tandem.spark;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/**
 * Reductions over the rows of a {@link RowTensor}, each with the shape of one row. As in NumPy, a
 * NaN in a column makes its results NaN.
 */
public final class ColumnStatistics extends TensorGroup<ColumnStatistics> {
  private final long count;

  private ColumnStatistics(long count, Tensor... tensors) {
    super(List.of("sum", "mean", "variance", "std", "min", "max"), tensors);
    this.count = count;
  }

  static ColumnStatistics of(List<Tensor> moments) {
    long count = moments.get(Moments.COUNT).getLong();
    Tensor sum = moments.get(Moments.SUM);
    Tensor variance = moments.get(Moments.PRODUCTS).div(count);
    Tensor min = moments.get(Moments.MIN);
    Tensor max = moments.get(Moments.MAX);
    return new ColumnStatistics(count, sum, sum.div(count), variance, variance.sqrt(), min, max);
  }

  /** {@return the number of rows} */
  public long count() {
    return count;
  }

  /** {@return the sums, in FLOAT64} */
  public Tensor sum() {
    return tensors().get(0);
  }

  /** {@return the means, in FLOAT64} */
  public Tensor mean() {
    return tensors().get(1);
  }

  /** {@return the variances, in FLOAT64} As in {@code Tensor.variance}, the correction is 0. */
  public Tensor variance() {
    return tensors().get(2);
  }

  /** {@return the square roots of the variances} */
  public Tensor std() {
    return tensors().get(3);
  }

  /** {@return the least values, in the rows' dtype} */
  public Tensor min() {
    return tensors().get(4);
  }

  /** {@return the greatest values, in the rows' dtype} */
  public Tensor max() {
    return tensors().get(5);
  }
}
