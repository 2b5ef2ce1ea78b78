package dev.tandem.internal;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The work of the thread {@code tandem-cleaner}. Its loop is native, so that it keeps no class of
 * ours alive while it waits, and ends with the class loader.
 */
final class Reaper {
  /** A cached block goes back to the system after one to two of these. */
  private static final long IDLE_MILLIS = 5000;

  static final ReferenceQueue<Object> QUEUE = new ReferenceQueue<>();

  private static long housekept = System.nanoTime();

  private Reaper() {}

  static void start() {
    NativeOps.startReaper(QUEUE, new PhantomReference<Object>(Reaper.class, QUEUE), IDLE_MILLIS);
  }

  /** Frees {@code first} and all that is queued behind it. It is null if the wait has timed out. */
  static void reap(@Nullable Reference<?> first) {
    Reference<?> found = first;
    do {
      try {
        if (found instanceof Net.Catch abandoned) {
          abandoned.land();
        }
        if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - housekept) >= IDLE_MILLIS) {
          housekeep();
        }
      } catch (RuntimeException | Error e) {
        Events.warn("Releasing native memory failed", e);
      }
      found = QUEUE.poll();
    } while (found != null);
  }

  private static void housekeep() {
    housekept = System.nanoTime();
    Storage.settle();
    NativeOps.housekeep();
    if (ModuleLayer.boot().findModule("java.management").isPresent()) {
      MemoryBean.registerIfJmxRuns();
    }
  }
}
