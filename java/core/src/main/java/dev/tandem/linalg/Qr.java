package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** A matrix as the product {@code q × r}. */
public final class Qr extends TensorGroup<Qr> {
  Qr(Tensor[] parts) {
    super(List.of("q", "r"), parts);
  }

  /** {@return the factor with orthonormal columns} */
  public Tensor q() {
    return tensors().get(0);
  }

  /** {@return the upper triangular factor} */
  public Tensor r() {
    return tensors().get(1);
  }
}
