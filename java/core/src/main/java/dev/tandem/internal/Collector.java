package dev.tandem.internal;

import java.lang.ref.WeakReference;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Gets abandoned native memory back: in the background, and at once when memory is short. */
public final class Collector implements Runnable {
  /** A cached block goes back to the system after one to two of these. */
  private static final long IDLE_MILLIS = 5000;

  private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final Object LOCK = new Object();

  private static volatile long collections;
  private static volatile boolean ignored;

  private Collector() {}

  static void start() {
    Thread thread = new Thread(null, new Collector(), "tandem-cleaner", 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(null);
    thread.start();
  }

  @Override
  public void run() {
    long housekept = System.nanoTime();
    while (true) {
      try {
        if (Net.QUEUE.remove(IDLE_MILLIS) instanceof Net.Catch found) {
          found.land();
        }
        if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - housekept) >= IDLE_MILLIS) {
          housekept = System.nanoTime();
          Storage.settle();
          NativeOps.housekeep();
          if (ModuleLayer.boot().findModule("java.management").isPresent()) {
            MemoryBean.registerIfJmxRuns();
          }
        }
      } catch (InterruptedException ignoredBecauseNobodyElseWouldFree) {
        // Keep going.
      } catch (RuntimeException | Error e) {
        Events.warn("Releasing native memory failed", e);
      }
    }
  }

  /**
   * Asks for a garbage collection, but only if something could have been abandoned since the last,
   * and frees what was found. Returns whether a collection ran meanwhile.
   *
   * @param urgent at a limit, where a scope that no thread has is worth a collection too
   */
  public static boolean collect(boolean urgent) {
    long before = collections;
    synchronized (LOCK) {
      if ((urgent && Net.mayHaveAbandonedScopes()) || Net.grown) {
        Net.grown = false;
        WeakReference<Object> sentinel = new WeakReference<>(new Object());
        System.gc();
        ignored = !sentinel.refersTo(null);
        collections = collections + 1;
      }
    }
    Storage.settle();
    Net.sweep();
    long start = System.nanoTime();
    while (Net.IN_FLIGHT.get() > 0 && System.nanoTime() - start < LONGEST_WAIT_NANOS) {
      LockSupport.parkNanos(50_000);
    }
    return collections != before;
  }

  /** Frees all that is abandoned, however long ago it was made. */
  public static void collectAll() {
    if (Net.sweep()) {
      Net.grown = true;
    }
    // An abandoned scope gives its owners up in one collection, and they go in the next.
    collect(true);
    collect(false);
  }

  /** How many garbage collections were asked for. */
  public static long collections() {
    return collections;
  }

  static String advice() {
    return ignored
        ? ". Unclosed tensors cannot be reclaimed, because -XX:+DisableExplicitGC turns System.gc()"
            + " off: close them, or use a Scope"
        : "";
  }
}
