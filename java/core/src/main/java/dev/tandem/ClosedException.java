package dev.tandem;

/** Something was used after it, or its scope, was closed. */
public final class ClosedException extends IllegalStateException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message what was closed
   */
  public ClosedException(String message) {
    super(message);
  }
}
