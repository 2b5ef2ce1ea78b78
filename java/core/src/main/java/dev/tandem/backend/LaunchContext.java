package dev.tandem.backend;

import dev.tandem.Device;
import dev.tandem.internal.Failures;

/** The device that work is launched on by default, and the backend's last error. */
public final class LaunchContext {
  private static final LaunchContext DEFAULT = new LaunchContext();

  private LaunchContext() {}

  /** {@return the context of the best device} */
  public static LaunchContext defaultContext() {
    return DEFAULT;
  }

  /** {@return its device} */
  public Device device() {
    return Device.best();
  }

  /**
   * The code of the last error that the backend threw on this Java thread. A call that succeeds
   * leaves it as it is.
   *
   * @return 0 for none; else 1 argument, 2 shape, 3 dtype, 4 index, 5 closed, 6 state, 7 read-only,
   *     8 memory, 9 device, 10 arithmetic, 11 format, 12 I/O, or 14 internal
   */
  public int lastErrorCode() {
    return Failures.last().code();
  }

  /** {@return the message of that error, or an empty string} */
  public String lastErrorMessage() {
    return Failures.last().message();
  }

  /** Forgets this thread's last error. */
  public void clearLastError() {
    Failures.clear();
  }
}
