package dev.tandem.linalg;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** A least-squares fit. */
public final class Lstsq extends TensorGroup<Lstsq> {
  Lstsq(Tensor[] parts) {
    super(List.of("solution", "residuals", "rank", "singularValues"), parts);
  }

  /** {@return the shortest of the solutions that fit best} */
  public Tensor solution() {
    return tensors().get(0);
  }

  /** {@return the sum of the squared residuals of each right side} */
  public Tensor residuals() {
    return tensors().get(1);
  }

  /** {@return how many singular values counted, as INT64} */
  public Tensor rank() {
    return tensors().get(2);
  }

  /** {@return the singular values of the matrix, largest first} */
  public Tensor singularValues() {
    return tensors().get(3);
  }
}
