package dev.tandem.internal;

import dev.tandem.DeadlineException;
import dev.tandem.internal.lifetime.Deadline;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** The reasons to end an op early. A long op asks for them on its caller's thread. */
public final class Cancellation {
  private Cancellation() {}

  /** Refuses to begin an op after the deadline. The other reasons let short ops run. */
  public static void checkDeadline(@Nullable Region region, String op) {
    Deadline deadline = Region.deadlineOf(region);
    if (deadline != null && deadline.hasPassed()) {
      throw passed(deadline, op + ": not begun");
    }
  }

  static boolean isRequested() {
    Deadline deadline = Scopes.deadline();
    return Thread.currentThread().isInterrupted()
        || (deadline != null && deadline.hasPassed())
        || Scopes.coroutineCancellation() != null;
  }

  /** For the op that has just ended because this {@link #isRequested}. */
  static RuntimeException exception() {
    Deadline deadline = Scopes.deadline();
    if (deadline != null && deadline.hasPassed()) {
      return passed(deadline, "the op was ended");
    }
    // A coroutine's timeout knows only its own exception.
    RuntimeException own = Scopes.coroutineCancellation();
    return noted(
        own != null
            ? own
            : new CancellationException("the op was ended, because its thread was interrupted"));
  }

  private static RuntimeException passed(Deadline deadline, String outcome) {
    long millis = deadline.timeout().isNegative() ? 0 : deadline.timeout().toMillis();
    return noted(
        new DeadlineException(
            outcome + ", because the scope's timeout of " + millis + " ms has passed"));
  }

  private static RuntimeException noted(RuntimeException exception) {
    Failures.remember(
        new Failures.Failure(Abi.ErrorKind.JAVA, String.valueOf(exception.getMessage())));
    return exception;
  }
}
