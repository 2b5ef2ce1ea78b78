package dev.tandem;

/** Native memory could not be had. Nothing was changed, and later calls may succeed. */
public final class NativeMemoryException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message the request, and what is live, cached and allowed
   */
  public NativeMemoryException(String message) {
    super(message);
  }
}
