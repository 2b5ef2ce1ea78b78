package dev.tandem.linalg;

import dev.tandem.Tensor;

/** A matrix as the product {@code q × r}. */
public final class Qr extends LinalgResult<Qr> {
  Qr(Tensor[] parts) {
    super(parts);
  }

  /** {@return the factor with orthonormal columns} */
  public Tensor q() {
    return part(0);
  }

  /** {@return the upper triangular factor} */
  public Tensor r() {
    return part(1);
  }
}
