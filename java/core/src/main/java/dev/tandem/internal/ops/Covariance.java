package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.util.Arrays;

/** Covariance and correlation, as the product of the centred rows with their transpose. */
public final class Covariance {
  private Covariance() {}

  public static Tensor of(Tensor input, double correction) {
    try (Scope scope = Scope.open()) {
      return squeezed(matrix("covariance", input, correction)).keep();
    }
  }

  public static Tensor correlation(Tensor input) {
    try (Scope scope = Scope.open()) {
      Tensor matrix = matrix("correlation", input, 1);
      Tensor deviations = matrix.diagonal().real().sqrt();
      matrix.divi(deviations.expandDims(1)).divi(deviations);
      // Rounding can carry a perfect correlation past 1.
      (matrix.dtype().isComplex() ? matrix.viewAsReal() : matrix).clipi(-1.0, 1.0);
      return squeezed(matrix).keep();
    }
  }

  private static Tensor matrix(String op, Tensor input, double correction) {
    if (input.rank() != 1 && input.rank() != 2) {
      throw new ShapeException(
          op + ": needs a vector or a matrix, but got shape " + Arrays.toString(input.shape()));
    }
    DType wide = DType.resultType(input.dtype(), DType.FLOAT64);
    Tensor rows = (input.rank() == 1 ? input.expandDims(0) : input).castTo(wide);
    Tensor centered = rows.sub(rows.mean(true, 1));
    Tensor sums =
        wide.isComplex()
            ? centered.mmul(centered.conj().transpose())
            : Symmetric.timesTranspose(centered);
    return sums.divi(Math.max(rows.size(1) - correction, 0));
  }

  private static Tensor squeezed(Tensor matrix) {
    return matrix.length() == 1 ? matrix.reshape() : matrix;
  }
}
