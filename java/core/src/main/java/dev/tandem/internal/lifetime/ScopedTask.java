package dev.tandem.internal.lifetime;

import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** A task that runs in a scope, and holds up the scope's close from when it is submitted. */
public final class ScopedTask implements Runnable {
  final Runnable task;
  private final Visitors.Visit visit;
  private Scopes.@Nullable Entry stay;

  public ScopedTask(Visitors visitors, Runnable task) {
    this.task = Objects.requireNonNull(task, "task");
    Visitors.Visit admitted = visitors.admit();
    if (admitted == null) {
      throw new RejectedExecutionException("the executor's scope is closed");
    }
    visit = admitted;
  }

  public void submitTo(Executor executor) {
    try {
      executor.execute(this);
    } catch (RuntimeException | Error e) {
      withdraw();
      throw e;
    }
  }

  @Override
  public void run() {
    Scopes.Entry entry = visit.begin();
    if (entry != null) {
      stay = entry;
      try {
        task.run();
      } finally {
        entry.leaveIfHere();
      }
    }
  }

  /** Leaves the scope before the task has returned, if this is its thread. */
  void leave() {
    Scopes.Entry entry = stay;
    if (entry != null) {
      entry.leaveIfHere();
    }
  }

  /** Unless it has begun, it will not run, and no longer holds up a close. */
  void withdraw() {
    visit.withdraw();
  }
}
