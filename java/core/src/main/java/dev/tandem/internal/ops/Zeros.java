package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Buffers;
import dev.tandem.internal.trace.Trace;
import dev.tandem.memory.MemorySpace;

/** Zeros that are made on their device, with no copy from the host. */
public final class Zeros {
  private Zeros() {}

  public static Tensor of(DType dtype, Device device, long... shape) {
    MemorySpace space =
        device == Device.cpu() ? MemorySpace.unpinnedHost() : MemorySpace.device(device);
    return Trace.zeros(Buffers.zeros(space, dtype, shape));
  }

  public static Tensor onHost(DType dtype, long... shape) {
    return of(dtype, Device.cpu(), shape);
  }

  /** With the dtype and device of {@code like}. */
  public static Tensor like(Tensor like, long... shape) {
    return of(like.dtype(), like.device(), shape);
  }
}
