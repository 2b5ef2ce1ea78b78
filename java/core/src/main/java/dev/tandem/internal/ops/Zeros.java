package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.MemorySpace;

/** Zeros that are made on their device, with no copy from the host. */
public final class Zeros {
  private Zeros() {}

  public static Tensor of(DType dtype, Device device, long... shape) {
    return device == Device.cpu()
        ? Tensors.zeros(dtype, shape)
        : Tensors.zeros(MemorySpace.device(device), dtype, shape);
  }

  /** With the dtype and device of {@code like}. */
  public static Tensor like(Tensor like, long... shape) {
    return of(like.dtype(), like.device(), shape);
  }
}
