package dev.tandem;

/**
 * An op was ended, or not begun, because its scope's {@linkplain ScopeOptions#withDeadlineAfter
 * deadline} had passed. It is no {@code CancellationException}, which a coroutine would drop in
 * silence.
 */
public final class DeadlineException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /**
   * Makes the exception.
   *
   * @param message which deadline has passed
   */
  public DeadlineException(String message) {
    super(message);
  }
}
