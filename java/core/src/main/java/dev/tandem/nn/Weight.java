package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;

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
    return tensor;
  }

  boolean isParameter() {
    return isParameter;
  }

  void moveTo(Device device) {
    if (tensor.device() != device) {
      replace(tensor.dup(device));
    }
  }

  void castTo(DType dtype) {
    if (tensor.dtype().isFloatingPoint() && tensor.dtype() != dtype) {
      replace(tensor.castTo(dtype));
    }
  }

  private void replace(Tensor next) {
    tensor.close();
    tensor = next.detach();
  }
}
