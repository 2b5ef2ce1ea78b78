package dev.tandem.internal;

import dev.tandem.internal.lifetime.Collector;
import dev.tandem.internal.lifetime.Reaper;
import dev.tandem.internal.lifetime.Receipts;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** The methods that native code calls, by name. No native lock is held while they run. */
final class Callbacks {
  /** The kind of event that hands lent memory back. The others are in {@link Events}. */
  private static final int RETURNED = Abi.EventKind.RETURNED;

  private Callbacks() {}

  static void raise(int code, String message) throws Exception {
    throw Failures.record(code, message);
  }

  /** Called to learn whether the stack has room for a call. HotSpot would skip an empty method. */
  static boolean isReached() {
    return true;
  }

  static void event(int kind, int space, long value, boolean mayThrow) {
    try {
      if (kind == RETURNED) {
        Receipts.redeem(value);
      } else if (kind == Abi.EventKind.WRONG_KERNEL) {
        Events.reportWrongKernel(space, Op.byId((int) value));
      } else {
        Events.report(kind, space, value);
      }
    } catch (RuntimeException | AssertionError e) {
      if (mayThrow) {
        throw e;
      }
      Events.warn("A callback failed while memory was released", e);
    }
  }

  static boolean collect(boolean urgent, long budget) {
    return urgent ? Collector.relieve(budget) : Collector.collectGrowth();
  }

  static boolean isCancelled() {
    return Cancellation.isRequested();
  }

  static void throwCancelled() {
    throw Cancellation.exception("the op was ended");
  }

  static void reap(@Nullable Reference<?> found) {
    Reaper.reap(found);
  }

  static long[] allocate(int space, long bytes, boolean userLocked) {
    return Internals.managers().allocate(space, bytes, userLocked);
  }
}
