package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** An {@code m × n} matrix as the product {@code p × l × u}. */
public final class Lu extends TensorGroup<Lu> {
  Lu(Tensor... parts) {
    super(List.of("p", "l", "u"), parts);
  }

  /** {@return the permutation matrix} */
  public Tensor p() {
    return tensors().get(0);
  }

  /**
   * {@return the lower triangular factor, with {@code min(m, n)} columns and ones on its diagonal}
   */
  public Tensor l() {
    return tensors().get(1);
  }

  /** {@return the upper triangular factor, with {@code min(m, n)} rows} */
  public Tensor u() {
    return tensors().get(2);
  }
}
