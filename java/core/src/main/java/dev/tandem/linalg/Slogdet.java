package dev.tandem.linalg;

import dev.tandem.Tensor;

/** A determinant as {@code sign × exp(logAbsDet)}. */
public final class Slogdet extends LinalgResult<Slogdet> {
  Slogdet(Tensor[] parts) {
    super(parts);
  }

  /** {@return 1, -1, or 0 for a singular matrix} */
  public Tensor sign() {
    return part(0);
  }

  /** {@return the natural logarithm of the magnitude, which is -∞ for a singular matrix} */
  public Tensor logAbsDet() {
    return part(1);
  }
}
