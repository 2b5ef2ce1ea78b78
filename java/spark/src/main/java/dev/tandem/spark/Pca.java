package dev.tandem.spark;

import dev.tandem.Index;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import dev.tandem.linalg.Eigh;
import dev.tandem.linalg.Linalg;
import java.util.List;

/** The principal components of a {@link RowTensor}, in FLOAT64, the one of most variance first. */
public final class Pca extends TensorGroup<Pca> {
  private Pca(Tensor... tensors) {
    super(List.of("mean", "components", "explainedVariance", "explainedVarianceRatio"), tensors);
  }

  static Pca of(Tensor mean, Tensor covariance, int k) {
    if (!covariance.isFinite().all().getBoolean()) {
      throw new ArithmeticException("pca: the rows hold NaN or infinity, or their sums overflow");
    }
    Eigh eigh = Linalg.eigh(covariance);
    Tensor axes = eigh.eigenvectors().transpose().flip(0).get(Index.until(k));
    Tensor signs = axes.takeAlongAxis(axes.abs().argMax(true, 1), 1).sign();
    // Rounding can take the eigenvalue of a direction without variance below 0.
    Tensor variances = eigh.eigenvalues().flip(0).get(Index.until(k)).maximum(0.0);
    Tensor shares = variances.div(covariance.trace());
    return new Pca(mean, axes.dup(Order.C).muli(signs), variances, shares);
  }

  /** {@return the mean row, of shape {@code [d]}} */
  public Tensor mean() {
    return tensors().get(0);
  }

  /**
   * {@return the components as orthonormal rows, of shape {@code [k, d]}} In each, the element of
   * greatest magnitude is positive.
   */
  public Tensor components() {
    return tensors().get(1);
  }

  /** {@return the sample variance along each component, of shape {@code [k]}} */
  public Tensor explainedVariance() {
    return tensors().get(2);
  }

  /** {@return each component's share of the variance along all, of shape {@code [k]}} */
  public Tensor explainedVarianceRatio() {
    return tensors().get(3);
  }
}
