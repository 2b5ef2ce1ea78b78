package dev.tandem.internal.lifetime;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs each task on another service, in a scope. */
public final class ScopedExecutorService extends AbstractExecutorService {
  private final Visitors visitors;
  private final ExecutorService service;

  public ScopedExecutorService(Visitors visitors, ExecutorService service) {
    this.visitors = visitors;
    this.service = service;
  }

  /** It leaves the scope before it completes, so a close that follows its {@code get} is prompt. */
  private static final class ScopedFuture<T> extends FutureTask<T> {
    private volatile @Nullable ScopedTask around;

    ScopedFuture(Callable<T> task) {
      super(task);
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

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Callable<T> task) {
    return new ScopedFuture<>(task);
  }

  @Override
  protected <T> RunnableFuture<T> newTaskFor(Runnable task, T result) {
    return new ScopedFuture<>(Executors.callable(task, result));
  }

  @Override
  public void execute(Runnable task) {
    ScopedTask scoped = new ScopedTask(visitors, task);
    if (task instanceof ScopedFuture<?> future && future.around == null) {
      future.around = scoped;
    }
    scoped.submitTo(service);
  }

  @Override
  public void shutdown() {
    service.shutdown();
  }

  @Override
  public List<Runnable> shutdownNow() {
    List<Runnable> waiting = new ArrayList<>();
    for (Runnable task : service.shutdownNow()) {
      while (task instanceof ScopedTask scoped) {
        scoped.withdraw();
        task = scoped.task;
      }
      waiting.add(task);
    }
    return waiting;
  }

  /** From Java 19 on this replaces a default, which would wait for ever for the common pool. */
  @SuppressWarnings("MissingOverride")
  public void close() {
    try {
      ((AutoCloseable) service).close();
    } catch (Exception e) {
      throw e instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(e);
    }
  }

  @Override
  public boolean isShutdown() {
    return service.isShutdown();
  }

  @Override
  public boolean isTerminated() {
    return service.isTerminated();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return service.awaitTermination(timeout, unit);
  }
}
