package dev.tandem.internal;

import dev.tandem.Device;

/** Whether fusion should trade speed for memory. */
public final class Pressure {
  private Pressure() {}

  /** Asks the manager of {@code device} whether {@code bytes} of intermediates are too many. */
  public static boolean jit(Device device, long bytes) {
    return Internals.managers().isUnderJitPressure(device, bytes);
  }
}
