package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** The eigenvalues and eigenvectors of a symmetric matrix. */
public final class Eigh extends TensorGroup<Eigh> {
  Eigh(Tensor[] parts) {
    super(List.of("eigenvalues", "eigenvectors"), parts);
  }

  /** {@return the eigenvalues, least first} */
  public Tensor eigenvalues() {
    return tensors().get(0);
  }

  /** {@return the orthonormal eigenvectors, as columns in the order of their eigenvalues} */
  public Tensor eigenvectors() {
    return tensors().get(1);
  }
}
