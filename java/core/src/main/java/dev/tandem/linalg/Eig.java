package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** The complex eigenvalues and right eigenvectors of a square matrix. */
public final class Eig extends TensorGroup<Eig> {
  Eig(Tensor... parts) {
    super(List.of("eigenvalues", "eigenvectors"), parts);
  }

  /**
   * {@return the values, in no order, except that a real matrix has each conjugate pair side by
   * side}
   */
  public Tensor eigenvalues() {
    return tensors().get(0);
  }

  /** {@return a column of length 1 for each value, whose largest element is real and positive} */
  public Tensor eigenvectors() {
    return tensors().get(1);
  }
}
