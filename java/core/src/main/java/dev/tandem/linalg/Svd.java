package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** A matrix as the product {@code u × diag(s) × vh}. */
public final class Svd extends TensorGroup<Svd> {
  Svd(Tensor[] parts) {
    super(List.of("u", "s", "vh"), parts);
  }

  /** {@return the left singular vectors, as columns} */
  public Tensor u() {
    return tensors().get(0);
  }

  /** {@return the singular values, largest first} */
  public Tensor s() {
    return tensors().get(1);
  }

  /** {@return the right singular vectors, as rows} */
  public Tensor vh() {
    return tensors().get(2);
  }
}
