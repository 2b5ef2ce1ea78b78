package dev.tandem;

/** A bug in Tandem's native code, caught before it could harm the JVM. */
public final class InternalException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message what failed
   */
  public InternalException(String message) {
    super(message);
  }
}
