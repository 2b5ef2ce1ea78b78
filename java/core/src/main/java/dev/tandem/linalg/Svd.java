package dev.tandem.linalg;

import dev.tandem.Tensor;

/** A matrix as the product {@code u × diag(s) × vh}. */
public final class Svd extends LinalgResult<Svd> {
  Svd(Tensor[] parts) {
    super(parts);
  }

  /** {@return the left singular vectors, as columns} */
  public Tensor u() {
    return part(0);
  }

  /** {@return the singular values, largest first} */
  public Tensor s() {
    return part(1);
  }

  /** {@return the right singular vectors, as rows} */
  public Tensor vh() {
    return part(2);
  }
}
