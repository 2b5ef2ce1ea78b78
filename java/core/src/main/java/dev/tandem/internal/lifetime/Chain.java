package dev.tandem.internal.lifetime;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Open scopes, one inside the other. One thread at a time has them. */
final class Chain {
  private final AtomicReference<@Nullable Thread> holder = new AtomicReference<>();

  @Nullable Region innermost;

  /** A scope whose close a full stack cut short. Left open, it would take in every later owner. */
  @Nullable Region overdue;

  /** Whether it passes among the threads that enter a scope from {@link Scopes#create}. */
  boolean isForVisits;

  private volatile boolean parked;

  /** The innermost scope that is meant to be open. */
  @Nullable Region current() {
    Region late = overdue;
    if (late != null) {
      late.close();
      overdue = null;
    }
    return innermost;
  }

  /** Whether this thread has it. */
  boolean isHeld() {
    return holder.get() == Thread.currentThread();
  }

  /** Takes the chain for this thread. Returns false if this thread had it already. */
  boolean acquire() {
    if (isHeld()) {
      return false;
    }
    if (!tryAcquire()) {
      throw new IllegalStateException(
          "the scope is in use by "
              + holder.get()
              + (isForVisits
                  ? ", which opened it, or found it open when it entered the scope around it alone"
                  : "; only a scope from Scope.create() can be shared between threads"));
    }
    return true;
  }

  /** Takes the chain, unless a live thread has it, be that this one. */
  boolean tryAcquire() {
    Thread other = holder.get();
    return (other == null || !other.isAlive())
        && holder.compareAndSet(other, Thread.currentThread());
  }

  void release() {
    parked = innermost != null && innermost.listsOwners();
    holder.set(null);
  }

  /** Whether it was left with owners, or its thread has ended so, and no thread has it now. */
  boolean mayBeAbandoned() {
    Thread thread = holder.get();
    if (thread != null && !thread.isAlive() && tryAcquire()) {
      release();
    }
    return parked && holder.get() == null;
  }

  void closeThrough(Region last) {
    boolean acquired = acquire();
    Throwable failure = null;
    try {
      for (Region region = innermost; region != null && !last.closed; region = innermost) {
        Throwable failed = region.empty(true);
        failure = failure == null ? failed : failure;
        innermost = region.parent;
        region.closed = true;
      }
    } finally {
      if (acquired) {
        release();
      }
    }
    if (failure instanceof Error error) {
      throw error;
    } else if (failure != null) {
      throw (RuntimeException) failure;
    }
  }

  /**
   * Runs when nobody can close the scopes any more. Their tensors may still be in use. Returns
   * whether it had any.
   */
  boolean abandon() {
    boolean hadOwners = false;
    if (tryAcquire()) {
      hadOwners = innermost != null && innermost.listsOwners();
      for (Region region = innermost; region != null; region = region.parent) {
        region.empty(false);
      }
      release();
    }
    return hadOwners;
  }
}
