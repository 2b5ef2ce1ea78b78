package dev.tandem;

/** A dtype does not suit the op, or a number does not fit a dtype. */
public final class DTypeException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message the op and the dtypes involved
   */
  public DTypeException(String message) {
    super(message);
  }
}
