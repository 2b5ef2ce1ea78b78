package dev.tandem.internal.lifetime;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A wait that a {@link ForkJoinPool} knows of, so that another thread runs the awaited task. */
final class ManagedWait<T> implements ForkJoinPool.ManagedBlocker {
  private final Callable<T> wait;
  private @Nullable T result;
  private @Nullable Exception failure;

  private ManagedWait(Callable<T> wait) {
    this.wait = wait;
  }

  @SuppressWarnings("NullAway") // It is null only if the wait gave null.
  static <T> T of(Callable<T> wait)
      throws InterruptedException, ExecutionException, TimeoutException {
    ManagedWait<T> managed = new ManagedWait<>(wait);
    ForkJoinPool.managedBlock(managed);
    if (managed.failure instanceof InterruptedException interrupt) {
      throw interrupt;
    } else if (managed.failure instanceof ExecutionException ofTask) {
      throw ofTask;
    } else if (managed.failure instanceof TimeoutException timeout) {
      throw timeout;
    } else if (managed.failure != null) {
      throw (RuntimeException) managed.failure;
    }
    return managed.result;
  }

  @Override
  public boolean block() {
    try {
      result = wait.call();
    } catch (Exception e) {
      failure = e;
    }
    return true;
  }

  @Override
  public boolean isReleasable() {
    return false;
  }
}
