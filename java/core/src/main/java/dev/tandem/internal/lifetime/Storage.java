package dev.tandem.internal.lifetime;

import dev.tandem.internal.Events;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/** A native handle, and the count of its open owners. Only they refer to it. */
final class Storage {
  private static final AtomicIntegerFieldUpdater<Storage> SHARERS =
      AtomicIntegerFieldUpdater.newUpdater(Storage.class, "sharers");
  static final AtomicReferenceFieldUpdater<Storage, Object[]> MARKS =
      AtomicReferenceFieldUpdater.newUpdater(Storage.class, Object[].class, "marks");

  /**
   * Releases that a full stack cut short. A handler there cannot call anything, not even a
   * constructor, so it links a pair by itself: a storage and the rest.
   */
  static Object @Nullable [] owed;

  static final Object OWED_LOCK = new Object();

  final long handle;

  /** Changes with each write that Java asks for. Racing writers may count as one. */
  int version;

  /** How many watchers had started when it was made. */
  final int watchersBefore = Watcher.started;

  /** What the gradient tapes know of it, which this package does not read. */
  volatile Object @Nullable [] marks;

  /** One less than the owners, so that a new storage needs no volatile write. */
  private volatile int sharers;

  /** Null while only scopes have held it. An owner sets it, so the last release sees it. */
  private Cleanables.@Nullable Entry entry;

  /** {@code abandonable} says that its first owner is in no scope. */
  Storage(long handle, boolean abandonable) {
    this.handle = handle;
    Tracing.remember(handle);
    if (abandonable) {
      entry = Cleanables.add(this, handle);
    }
  }

  int owners() {
    return sharers + 1;
  }

  /** Adds an owner, unless the last one has just gone. */
  boolean retain() {
    for (int seen = sharers; seen >= 0; seen = sharers) {
      if (SHARERS.compareAndSet(this, seen, seen + 1)) {
        return true;
      }
    }
    return false;
  }

  /** Ends an owner. If the stack overflows, that owner still counts. */
  void release() {
    if (SHARERS.getAndDecrement(this) == 0) {
      try {
        if (entry != null) {
          Cleanables.remove(entry);
        }
        Handles.release(handle);
      } catch (StackOverflowError e) {
        sharers = 0;
        throw e;
      }
    }
  }

  /** Makes the releases that are {@link #owed}. */
  static void settle() {
    while (true) {
      Object[] debt;
      synchronized (OWED_LOCK) {
        debt = owed;
        if (debt == null) {
          return;
        }
        owed = (Object[]) debt[1];
      }
      try {
        ((Storage) debt[0]).release();
      } catch (StackOverflowError e) {
        synchronized (OWED_LOCK) {
          owed = new Object[] {debt[0], owed};
        }
        throw e;
      } catch (RuntimeException e) {
        Events.warn("A callback failed while memory was released", e);
      }
    }
  }

  /** Lets the garbage collector end it. The caller holds it as an owner meanwhile. */
  @SuppressWarnings("DoubleCheckedLocking") // The first look reads nothing of the entry.
  void makeAbandonable() {
    if (entry == null) {
      synchronized (this) {
        if (entry == null) {
          entry = Cleanables.add(this, handle);
        }
      }
    }
  }
}
