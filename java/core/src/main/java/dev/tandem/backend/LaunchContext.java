package dev.tandem.backend;

import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.RawAddress;
import dev.tandem.internal.Failures;
import dev.tandem.internal.NativeOps;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Where a device's work is launched, and the backend's last error. */
public final class LaunchContext {
  private static final LaunchContext DEFAULT = new LaunchContext(null);

  private final @Nullable Device device;

  private LaunchContext(@Nullable Device device) {
    this.device = device;
  }

  /** {@return the context of the best device} */
  public static LaunchContext defaultContext() {
    return DEFAULT;
  }

  /**
   * {@return the context of a device}
   *
   * @param device any device
   */
  public static LaunchContext of(Device device) {
    return new LaunchContext(Objects.requireNonNull(device, "device"));
  }

  /** {@return its device} */
  public Device device() {
    return device == null ? Device.best() : device;
  }

  /** {@return the {@code CUcontext} to make current for calls of your own, or 0 off a GPU} */
  @RawAddress
  public long cudaContext() {
    Device on = device();
    return on.isCuda() ? NativeOps.lcContext(on.id()) : 0;
  }

  /**
   * {@return the {@code CUstream} that all of a GPU's work is queued on, or 0 off a GPU} A kernel
   * of your own that is launched there runs in order with Tandem's.
   */
  @RawAddress
  public long stream() {
    Device on = device();
    return on.isCuda() ? NativeOps.lcExecutionStream(on.id()) : 0;
  }

  /**
   * {@return the {@code cublasHandle_t} on that stream, or 0 off a GPU} Leave its settings as they
   * are.
   *
   * @throws DeviceException if cuBLAS is missing
   */
  @RawAddress
  public long blasHandle() {
    Device on = device();
    return on.isCuda() ? NativeOps.lcBlasHandle(on.id()) : 0;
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
