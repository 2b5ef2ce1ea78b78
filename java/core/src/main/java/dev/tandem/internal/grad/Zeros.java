package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.Tensors;

/** New gradients. */
final class Zeros {
  private Zeros() {}

  static Tensor of(DType dtype, Device device, long... shape) {
    if (device == Device.cpu()) {
      return Tensors.zeros(dtype, shape);
    }
    // Spreading one zero fills the device's memory there, with no copy of the whole from the host.
    try (Tensor zero = Tensors.zeros(dtype);
        Tensor there = zero.to(device);
        Tensor all = there.broadcastTo(shape)) {
      return all.dup(Order.C);
    }
  }

  /** With the dtype and device of {@code like}. */
  static Tensor like(Tensor like, long... shape) {
    return of(like.dtype(), like.device(), shape);
  }
}
