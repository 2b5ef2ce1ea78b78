package dev.tandem;

/** A shape or an axis does not suit the op. */
public final class ShapeException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message the op and the shapes involved
   */
  public ShapeException(String message) {
    super(message);
  }
}
