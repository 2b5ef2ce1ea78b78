package dev.tandem.nn;

import dev.tandem.Tensor;
import dev.tandem.internal.trace.Trace;

/**
 * A parameter or buffer of a {@link Layer}. Its tensor is replaced when the layer is moved or cast.
 */
public final class Weight {
  private final boolean isParameter;
  private Tensor tensor;

  Weight(Tensor tensor, boolean isParameter) {
    this.tensor = tensor.detach();
    this.isParameter = isParameter;
  }

  /** {@return the layer's own tensor, and not a new owner} */
  public Tensor get() {
    Trace trace = Trace.current();
    if (trace != null) {
      trace.guard(this, () -> tensor);
    }
    return tensor;
  }

  boolean isParameter() {
    return isParameter;
  }

  void replace(Tensor next) {
    tensor.close();
    tensor = next.detach();
  }
}
