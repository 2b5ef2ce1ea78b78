package dev.tandem.internal.lifetime;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** It leaves the scope before it completes, so a close that follows its {@code get} is prompt. */
final class ScopedFuture<T> extends FutureTask<T> {
  volatile @Nullable ScopedTask around;

  /** Guards the two fields below. */
  private final Object lock = new Object();

  private @Nullable Thread runner;

  /** Whether {@link #cancel} set the runner's flag. */
  private boolean hasInterrupted;

  ScopedFuture(Callable<T> task) {
    super(task);
  }

  /** A ForkJoinPool may not clear the flag, which would then end the ops of its next tasks. */
  @Override
  public void run() {
    synchronized (lock) {
      if (runner != null) {
        return;
      }
      runner = Thread.currentThread();
    }
    try {
      super.run();
    } finally {
      synchronized (lock) {
        runner = null;
        if (hasInterrupted) {
          hasInterrupted = false;
          Thread.interrupted();
        }
      }
    }
  }

  @Override
  public boolean cancel(boolean mayInterrupt) {
    if (!super.cancel(false)) {
      return false;
    }
    synchronized (lock) {
      if (mayInterrupt && runner != null && !runner.isInterrupted()) {
        hasInterrupted = true;
        runner.interrupt();
      }
    }
    return true;
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    try {
      return isDone() ? super.get() : ManagedWait.of(super::get);
    } catch (TimeoutException e) {
      throw new AssertionError("the wait had no timeout", e);
    }
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    return isDone() ? super.get(timeout, unit) : ManagedWait.of(() -> super.get(timeout, unit));
  }

  @Override
  protected void set(T result) {
    try {
      leave();
    } finally {
      super.set(result);
    }
  }

  @Override
  protected void setException(Throwable failure) {
    try {
      leave();
    } finally {
      super.setException(failure);
    }
  }

  private void leave() {
    ScopedTask task = around;
    if (task != null) {
      task.leave();
    }
  }

  /** One that is cancelled may lie in a queue for long. */
  @Override
  protected void done() {
    ScopedTask task = around;
    around = null;
    if (task != null) {
      task.withdraw();
    }
  }
}
