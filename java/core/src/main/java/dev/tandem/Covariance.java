package dev.tandem;

import java.util.Arrays;

/** Covariance and correlation, as the product of the centred rows with their transpose. */
final class Covariance {
  /** Rows in one product: enough for it to run at full speed. */
  private static final int STRIP = 192;

  private Covariance() {}

  static Tensor of(Tensor input, double correction) {
    try (Scope scope = Scope.open()) {
      return squeezed(matrix("covariance", input, correction)).keep();
    }
  }

  static Tensor correlation(Tensor input) {
    try (Scope scope = Scope.open()) {
      Tensor matrix = matrix("correlation", input, 1);
      Tensor deviations = matrix.diagonal().sqrt();
      matrix.divi(deviations.expandDims(1)).divi(deviations);
      // Rounding can carry a perfect correlation past 1.
      return squeezed(matrix.clip(-1.0, 1.0)).keep();
    }
  }

  private static Tensor matrix(String op, Tensor input, double correction) {
    if (input.rank() != 1 && input.rank() != 2) {
      throw new ShapeException(
          op + ": needs a vector or a matrix, but got shape " + Arrays.toString(input.shape()));
    }
    Tensor rows = (input.rank() == 1 ? input.expandDims(0) : input).castTo(DType.FLOAT64);
    Tensor centered = rows.sub(rows.mean(true, 1));
    return timesTranspose(centered).divi(Math.max(rows.size(1) - correction, 0));
  }

  /** The product is symmetric, so each strip of rows is multiplied from the diagonal on only. */
  private static Tensor timesTranspose(Tensor rows) {
    long count = rows.size(0);
    Tensor matrix = Tensors.zeros(DType.FLOAT64, count, count).to(rows.device());
    for (long first = 0; first < count; first += STRIP) {
      Index strip = Index.interval(first, first + STRIP);
      Index onward = Index.from(first);
      try (Scope scope = Scope.open()) {
        Tensor product = rows.get(strip).mmul(rows.get(onward).transpose());
        matrix.get(strip, onward).assign(product);
        matrix.get(onward, strip).assign(product.transpose());
      }
    }
    return matrix;
  }

  private static Tensor squeezed(Tensor matrix) {
    return matrix.length() == 1 ? matrix.reshape() : matrix;
  }
}
