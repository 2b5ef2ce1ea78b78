package dev.tandem.internal.lifetime;

import dev.tandem.internal.Events;
import dev.tandem.internal.MemoryBean;
import dev.tandem.internal.NativeOps;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The work of the thread {@code tandem-cleaner}. Its loop is native, so that it keeps no class of
 * ours alive while it waits, and ends with the class loader.
 */
public final class Reaper {
  /** A cached block goes back to the system after one to two of these. */
  private static final long IDLE_MILLIS = 5000;

  static final ReferenceQueue<Object> QUEUE = new ReferenceQueue<>();

  private static long housekept = System.nanoTime();
  private static @Nullable Thread thread;

  /** The bytes of the direct buffers that this thread has let go of lately. */
  private static long unwrapped;

  private Reaper() {}

  public static void start() {
    NativeOps.startReaper(QUEUE, new PhantomReference<Object>(Reaper.class, QUEUE), IDLE_MILLIS);
  }

  /** Frees {@code first} and all that is queued behind it. It is null if the wait has timed out. */
  public static void reap(@Nullable Reference<?> first) {
    thread = Thread.currentThread();
    Reference<?> found = first;
    do {
      try {
        if (found instanceof Cleanables.Catch abandoned) {
          abandoned.land();
        }
        if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - housekept) >= IDLE_MILLIS) {
          housekeep();
        }
      } catch (OutOfMemoryError e) {
        // The program gets its own, and a logger that is first used now would be broken for good.
      } catch (RuntimeException | Error e) {
        Events.warn("Releasing native memory failed", e);
      }
      found = QUEUE.poll();
    } while (found != null);
    collectUnwrapped();
  }

  /** Notes that the last tensor over a buffer from {@code allocateDirect} has ended. */
  public static void unwrapped(long bytes) {
    if (Thread.currentThread().equals(thread)) {
      unwrapped += bytes;
    }
  }

  /**
   * One collection finds an abandoned tensor, and only the next frees the buffer that it wrapped. A
   * JDK that is short of direct memory runs one, and then waits half a second for memory to come.
   */
  private static void collectUnwrapped() {
    if (unwrapped > 0 && unwrapped > DirectMemory.left() / 4) {
      unwrapped = 0;
      System.gc();
    }
  }

  private static void housekeep() {
    housekept = System.nanoTime();
    collectUnwrapped();
    unwrapped = 0;
    Storage.settle();
    NativeOps.housekeep();
    if (ModuleLayer.boot().findModule("java.management").isPresent()) {
      MemoryBean.registerIfJmxRuns();
    }
  }
}
