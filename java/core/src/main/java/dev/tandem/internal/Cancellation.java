package dev.tandem.internal;

import dev.tandem.DeadlineException;
import dev.tandem.internal.lifetime.Deadline;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** The reasons to end an op early. A long op asks for them on its caller's thread. */
public final class Cancellation {
  /** Whether the thread has a {@link Shield}. Its values are the JDK's, so it pins no loader. */
  private static final ThreadLocal<Boolean> SHIELDED = ThreadLocal.withInitial(() -> false);

  private Cancellation() {}

  /** Until it is closed, none of its thread's ops is ended or refused. */
  public static final class Shield implements AutoCloseable {
    private final boolean before = SHIELDED.get();

    private Shield() {}

    @Override
    public void close() {
      SHIELDED.set(before);
    }
  }

  /** For the ops of a read, a save or a load, which a cancelled thread needs to clean up. */
  public static Shield shield() {
    Shield shield = new Shield();
    SHIELDED.set(true);
    return shield;
  }

  /** Refuses to begin an op after the deadline. The other reasons let short ops run. */
  public static void checkDeadline(@Nullable Region region, String op) {
    Deadline deadline = Region.deadlineOf(region);
    if (deadline != null && deadline.hasPassed() && !SHIELDED.get()) {
      throw passed(deadline, op + ": not begun");
    }
  }

  public static boolean isRequested() {
    Deadline deadline = Scopes.deadline();
    boolean hasReason =
        Thread.currentThread().isInterrupted()
            || (deadline != null && deadline.hasPassed())
            || Scopes.coroutineCancellation() != null;
    return hasReason && !SHIELDED.get();
  }

  /** For what has just ended because this {@link #isRequested}. */
  public static RuntimeException exception(String outcome) {
    Deadline deadline = Scopes.deadline();
    if (deadline != null && deadline.hasPassed()) {
      return passed(deadline, outcome);
    }
    // A coroutine's timeout knows only its own exception.
    RuntimeException own = Scopes.coroutineCancellation();
    return noted(
        own != null
            ? own
            : new CancellationException(outcome + ", because its thread was interrupted"));
  }

  private static RuntimeException passed(Deadline deadline, String outcome) {
    long millis = deadline.allowed().isNegative() ? 0 : deadline.allowed().toMillis();
    return noted(
        new DeadlineException(
            outcome + ", because the scope's deadline of " + millis + " ms has passed"));
  }

  private static RuntimeException noted(RuntimeException exception) {
    Failures.remember(
        new Failures.Failure(Abi.ErrorKind.JAVA, String.valueOf(exception.getMessage())));
    return exception;
  }
}
