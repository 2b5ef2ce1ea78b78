package dev.tandem;

/** A device is missing, has failed, or is not the one that an op needs. */
public final class DeviceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message the device and the cause
   */
  public DeviceException(String message) {
    super(message);
  }
}
