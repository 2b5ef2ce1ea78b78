package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** A determinant as {@code sign × exp(logAbsDet)}. */
public final class Slogdet extends TensorGroup<Slogdet> {
  Slogdet(Tensor[] parts) {
    super(List.of("sign", "logAbsDet"), parts);
  }

  /** {@return 1, -1, or 0 for a singular matrix} */
  public Tensor sign() {
    return tensors().get(0);
  }

  /** {@return the natural logarithm of the magnitude, which is -∞ for a singular matrix} */
  public Tensor logAbsDet() {
    return tensors().get(1);
  }
}
