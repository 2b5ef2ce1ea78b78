package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** The factors of {@link Lu} in the space of one matrix, as {@link Linalg#luSolve} takes them. */
public final class LuFactors extends TensorGroup<LuFactors> {
  LuFactors(Tensor... parts) {
    super(List.of("lu", "order"), parts);
  }

  /** {@return L below the diagonal, and U in the rest} */
  public Tensor lu() {
    return tensors().get(0);
  }

  /** {@return the row of the matrix that each row of {@code L × U} is, as INT64} */
  public Tensor order() {
    return tensors().get(1);
  }
}
