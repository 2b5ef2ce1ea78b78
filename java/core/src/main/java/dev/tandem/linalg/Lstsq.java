package dev.tandem.linalg;

import dev.tandem.Tensor;

/** A least-squares fit. */
public final class Lstsq extends LinalgResult<Lstsq> {
  Lstsq(Tensor[] parts) {
    super(parts);
  }

  /** {@return the shortest of the solutions that fit best} */
  public Tensor solution() {
    return part(0);
  }

  /** {@return the sum of the squared residuals of each right side} */
  public Tensor residuals() {
    return part(1);
  }

  /** {@return how many singular values counted, as INT64} */
  public Tensor rank() {
    return part(2);
  }

  /** {@return the singular values of the matrix, largest first} */
  public Tensor singularValues() {
    return part(3);
  }
}
