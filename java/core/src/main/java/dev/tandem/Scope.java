package dev.tandem;

import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Internals;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.ScopedExecutorService;
import dev.tandem.internal.lifetime.ScopedTask;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.internal.lifetime.Settings;
import dev.tandem.internal.lifetime.Visitors;
import dev.tandem.internal.trace.Trace;
import java.lang.ref.Reference;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;

/**
 * Closes, at its own close, every tensor, buffer and lease that its thread made inside it.
 *
 * <pre>{@code
 * try (Scope scope = Scope.open()) {
 *   return a.mmul(b).exp().keep(); // the product is freed here, the result lives on
 * }
 * }</pre>
 *
 * <p>A new owner joins the thread's innermost open scope, never its operands'. A scope from {@link
 * #open} belongs to its thread, and one from {@link #create} takes any number of threads. The
 * tensors in either can be shared freely.
 */
public final class Scope implements AutoCloseable {
  static {
    Internals.install(
        Internals.ScopeAccess.class,
        new Internals.ScopeAccess() {
          @Override
          public Region region(Scope scope) {
            return scope.region;
          }

          @Override
          public Scope shared(ScopeOptions options) {
            return new Scope(options, Kind.SHARED);
          }
        });
  }

  private enum Kind {
    BOUND,
    UNBOUND,
    SHARED
  }

  private final Region region;

  /** Null unless it is from {@link #create}. */
  private final @Nullable Visitors visitors;

  private Scope(ScopeOptions options, Kind kind) {
    Settings settings = options.settings();
    if (settings.limits()) {
      Trace.giveUp("opens a scope with a budget, a deadline or a cap on threads");
    }
    region =
        switch (kind) {
          case BOUND -> Scopes.open(settings);
          case UNBOUND -> Scopes.create(this, settings);
          case SHARED -> Scopes.createShared(this, settings);
        };
    visitors = kind == Kind.UNBOUND ? new Visitors(region, this) : null;
  }

  /** {@return a new scope on this thread, inside the innermost open one} */
  public static Scope open() {
    return open(ScopeOptions.defaults());
  }

  /**
   * {@return a new scope on this thread, inside the innermost open one}
   *
   * @param options limits on the calls made in it
   */
  public static Scope open(ScopeOptions options) {
    return new Scope(options, Kind.BOUND);
  }

  /**
   * {@return a scope for the threads of a request or a task} It is inside no other, and has no
   * effect until a thread {@linkplain #enter enters} it.
   */
  public static Scope create() {
    return create(ScopeOptions.defaults());
  }

  /**
   * {@return a scope for the threads of a request or a task}
   *
   * @param options limits on the calls made in it
   */
  public static Scope create(ScopeOptions options) {
    return new Scope(options, Kind.UNBOUND);
  }

  /**
   * Puts this thread in a scope from {@link #create}, until the result is closed. Any number of
   * threads may be in it at once. A scope that was left open inside comes along to the thread that
   * left it, or to any that enters while nobody is in. On a thread that is in it already, this
   * passes by all the scopes inside.
   *
   * @return the binding
   * @throws ClosedException if it is closed
   * @throws IllegalStateException if it is another thread's, from {@link #open}
   */
  public Binding enter() {
    return new Binding(visitors != null ? visitors.enter() : Scopes.enter(region, this));
  }

  /**
   * {@return an executor whose tasks run in this scope, under its options} A task counts as in the
   * scope from when it is submitted. Once the scope is closed, new ones are rejected.
   *
   * @param executor what runs the tasks
   * @throws IllegalStateException unless the scope is from {@link #create}
   */
  public Executor wrap(Executor executor) {
    Visitors all = visitorsFor(executor);
    return task -> new ScopedTask(all, task).submitTo(executor);
  }

  /**
   * {@return a service whose tasks run in this scope} It is as {@link #wrap(Executor)}.
   *
   * @param executor what runs the tasks; shutting the result down shuts this down
   * @throws IllegalStateException unless the scope is from {@link #create}
   */
  public ExecutorService wrap(ExecutorService executor) {
    return new ScopedExecutorService(visitorsFor(executor), executor);
  }

  private Visitors visitorsFor(Executor executor) {
    Objects.requireNonNull(executor, "executor");
    if (visitors == null) {
      throw new IllegalStateException(
          "wrap: a scope from Scope.open() belongs to its thread; use Scope.create()");
    }
    return visitors;
  }

  /**
   * Throws what a long op on this thread would be ended with, if anything. Call it in a loop whose
   * ops are all short, or all writes.
   *
   * @throws DeadlineException if the deadline of this thread's scopes has passed
   * @throws java.util.concurrent.CancellationException if the thread is interrupted, or runs a
   *     cancelled coroutine that has a scope
   */
  public static void checkCancelled() {
    if (Cancellation.isRequested()) {
      throw Cancellation.exception("the work was ended");
    }
  }

  /** {@return whether it, or a scope around it, was closed} */
  public boolean isClosed() {
    return visitors != null ? visitors.isClosed() : region.isClosed();
  }

  /**
   * Closes the scopes still open inside it, and then its owners. Closing twice is fine.
   *
   * <p>If other threads or tasks are in it, this returns at once and lets no more in. They go on
   * using its tensors, which the last to leave closes.
   *
   * @throws IllegalStateException if it is another thread's, from {@link #open}
   */
  @Override
  public void close() {
    if (visitors != null) {
      visitors.close();
    } else {
      region.close();
    }
    Reference.reachabilityFence(this);
  }

  /** A thread's stay in a scope. */
  public static final class Binding implements AutoCloseable {
    private final Scopes.Entry entry;

    private Binding(Scopes.Entry entry) {
      this.entry = entry;
    }

    /** Returns the thread to the scopes that it had before. The scope stays open. */
    @Override
    public void close() {
      entry.leave();
    }
  }
}
