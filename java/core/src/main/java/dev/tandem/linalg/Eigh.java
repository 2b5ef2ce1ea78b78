package dev.tandem.linalg;

import dev.tandem.Tensor;

/** The eigenvalues and eigenvectors of a symmetric matrix. */
public final class Eigh extends LinalgResult<Eigh> {
  Eigh(Tensor[] parts) {
    super(parts);
  }

  /** {@return the eigenvalues, least first} */
  public Tensor eigenvalues() {
    return part(0);
  }

  /** {@return the orthonormal eigenvectors, as columns in the order of their eigenvalues} */
  public Tensor eigenvectors() {
    return part(1);
  }
}
