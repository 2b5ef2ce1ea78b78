package dev.tandem.internal.lifetime;

import dev.tandem.internal.NativeOps;
import dev.tandem.internal.OpenArchives;
import java.lang.ref.WeakReference;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongPredicate;

/** Asks for a garbage collection when one could give something back, and frees what it finds. */
public final class Collector {
  /** In place of a budget's id, for a refusal by the system or by a limit. */
  public static final long PROCESS = 0;

  /** In place of a budget's id, for a refusal by a user's manager. */
  public static final long MANAGER = -1;

  /** A thread that has ended, a scope that it had entered and its owners take a collection each. */
  static final int ROUNDS = 3;

  /** With pauses that double, these take half a second. */
  private static final int RETRIES = 9;

  private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final Object LOCK = new Object();

  /** The threads that have asked for a collection, and have yet to free what it found. */
  private static final AtomicInteger BUSY = new AtomicInteger();

  private static volatile long collections;
  private static volatile boolean ignored;

  private Collector() {}

  /**
   * Frees abandoned memory after a refusal. Returns whether to try again.
   *
   * @param full the id of the budget that refused, {@link #PROCESS} or {@link #MANAGER}
   */
  public static boolean relieve(long full) {
    return reclaim(
        handle ->
            Handles.isArchive(handle)
                ? OpenArchives.wouldRelieve(handle, full)
                : Handles.keepsMemory(handle) && NativeOps.wouldRelieve(handle, full));
  }

  /**
   * Collects if a {@code wanted} handle may have been abandoned, even one that outlived the last
   * collection. Returns whether to try again: something was freed, or the collection was another
   * thread's and may have begun too early.
   */
  public static boolean reclaim(LongPredicate wanted) {
    long freed = Cleanables.FREED.get();
    long seen = collections;
    if (BUSY.get() > 0) {
      freeWhatWasFound();
      if (Cleanables.FREED.get() != freed) {
        return true;
      }
    }
    boolean shared = false;
    if (Cleanables.mayHaveAbandonedScopes() || Cleanables.hasAny(wanted)) {
      shared = !collectSince(seen, /* insist= */ true);
    } else {
      freeWhatWasFound();
    }
    return shared || Cleanables.FREED.get() != freed;
  }

  /**
   * For when much was allocated. What outlived the last collection is likely to be in use, so only
   * new handles count. Returns whether a collection ran.
   */
  public static boolean collectGrowth() {
    long seen = collections;
    if (Cleanables.grown && Cleanables.hasAny(Handles::keepsMemory)) {
      collectSince(seen, /* insist= */ false);
    } else {
      freeWhatWasFound();
    }
    return collections != seen;
  }

  /** Frees all that is abandoned, however long ago it was made. */
  public static void collectAll() {
    if (Cleanables.mayHaveAbandonedScopes() || Cleanables.hasAny(Handles::keepsMemory)) {
      int rounds = 0;
      do {
        collectNow();
      } while (Cleanables.grown && ++rounds < ROUNDS);
    } else {
      freeWhatWasFound();
    }
  }

  /** Returns after a collection that began after this call. */
  public static void collectNow() {
    if (!collectSince(collections, /* insist= */ true)) {
      collectSince(collections, /* insist= */ true);
    }
  }

  /** Returns false if another thread's collection has ended since, and was used instead. */
  private static boolean collectSince(long seen, boolean insist) {
    BUSY.incrementAndGet();
    try {
      boolean own;
      synchronized (LOCK) {
        own = collections == seen;
        if (own) {
          runGarbageCollector(insist);
          collections = seen + 1;
        }
      }
      // Not under the lock, since it can run a user's callbacks.
      freeWhatWasFound();
      return own;
    } finally {
      BUSY.decrementAndGet();
    }
  }

  /** {@code insist} overrides {@code -XX:+DisableExplicitGC}: a pause is better than a refusal. */
  private static void runGarbageCollector(boolean insist) {
    Cleanables.grown = false;
    if (collects(System::gc) || !insist) {
      return;
    }
    // A JVM skips a collection while any thread is in a critical region of JNI, as when it unzips.
    boolean done = collects(NativeOps::forceCollection);
    for (int retry = 0; !done && !ignored && retry < RETRIES; retry++) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1L << retry));
      done = collects(NativeOps::forceCollection);
    }
    ignored = !done;
  }

  private static boolean collects(Runnable request) {
    WeakReference<Object> sentinel = new WeakReference<>(new Object());
    request.run();
    return sentinel.refersTo(null);
  }

  private static void freeWhatWasFound() {
    Storage.settle();
    NativeOps.deliverPostponed();
    Cleanables.sweep();
    long start = System.nanoTime();
    while (Cleanables.IN_FLIGHT.get() > 0 && System.nanoTime() - start < LONGEST_WAIT_NANOS) {
      LockSupport.parkNanos(50_000);
    }
  }

  /** How many garbage collections were asked for. */
  public static long collections() {
    return collections;
  }

  public static String advice() {
    return ignored
        ? ". Unclosed tensors cannot be reclaimed, because this JVM refuses to collect garbage, as"
            + " Shenandoah does under -XX:+DisableExplicitGC: close them, or use a Scope"
        : "";
  }
}
