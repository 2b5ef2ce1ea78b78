package dev.tandem.memory;

import dev.tandem.internal.Events;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Supplier;

/**
 * Keeps a thread from entering a manager while it is inside one, whose state may be half changed.
 */
final class CallbackGuard {
  /** Present while the thread is in a callback: the work that waits for it to end. */
  private static final ThreadLocal<Queue<Runnable>> WAITING = new ThreadLocal<>();

  private CallbackGuard() {}

  static void checkOutside() {
    if (WAITING.get() != null) {
      throw new IllegalStateException(
          "a memory manager's callback re-entered the memory managers; use its context instead");
    }
  }

  static <T> T call(Supplier<T> callback) {
    checkOutside();
    Queue<Runnable> waiting = new ArrayDeque<>(0);
    try {
      WAITING.set(waiting);
      return callback.get();
    } finally {
      WAITING.remove();
      for (Runnable work : waiting) {
        try {
          work.run();
        } catch (RuntimeException e) {
          Events.warn("A memory manager failed to take a block back", e);
        }
      }
    }
  }

  static void run(Runnable callback) {
    call(
        () -> {
          callback.run();
          return true;
        });
  }

  /** A block can come back during a callback, as when {@code nativeAlloc} runs the collector. */
  static void whenOutside(Runnable work) {
    Queue<Runnable> waiting = WAITING.get();
    if (waiting == null) {
      work.run();
    } else {
      waiting.add(work);
    }
  }
}
