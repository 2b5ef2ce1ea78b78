package dev.tandem.internal.lifetime;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs each task on another service, in a scope. */
public final class ScopedExecutorService extends AbstractExecutorService {
  private final Visitors visitors;
  private final ExecutorService service;

  public ScopedExecutorService(Visitors visitors, ExecutorService service) {
    this.visitors = visitors;
    this.service = service;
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

  /** It waits on a queue. Only a wait without a timeout tells a ForkJoinPool by itself. */
  @Override
  public <T> T invokeAny(Collection<? extends Callable<T>> tasks, long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    return ManagedWait.of(() -> super.invokeAny(tasks, timeout, unit));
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
