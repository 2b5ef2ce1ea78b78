package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.internal.trace.Trace;
import java.lang.ref.Reference;

/**
 * Closes, at its own close, every tensor, buffer and lease that its thread made inside it.
 *
 * <pre>{@code
 * try (Scope scope = Scope.open()) {
 *   return a.mmul(b).exp().keep(); // the product is freed here, the result lives on
 * }
 * }</pre>
 *
 * <p>A new owner joins the thread's innermost open scope, never its operands'. A scope is used by
 * one thread at a time; the tensors in it can be shared freely.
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

  private Scope(ScopeOptions options, Kind kind) {
    if (options.policy() != null || options.threadCap() != Integer.MAX_VALUE) {
      Trace.giveUp("opens a scope with a budget or a cap on threads");
    }
    region =
        switch (kind) {
          case BOUND -> Scopes.open(options.policy(), options.threadCap(), options.device());
          case UNBOUND ->
              Scopes.create(this, options.policy(), options.threadCap(), options.device());
          case SHARED ->
              Scopes.createShared(this, options.policy(), options.threadCap(), options.device());
        };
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
   * {@return a scope for a coroutine or a task} It is inside no other, and has no effect until a
   * thread {@linkplain #enter enters} it.
   */
  public static Scope create() {
    return create(ScopeOptions.defaults());
  }

  /**
   * {@return a scope for a coroutine or a task}
   *
   * @param options limits on the calls made in it
   */
  public static Scope create(ScopeOptions options) {
    return new Scope(options, Kind.UNBOUND);
  }

  /**
   * Binds a scope from {@link #create} to this thread, until the result is closed. Scopes that are
   * still open inside it come along.
   *
   * @return the binding
   * @throws IllegalStateException if another thread has it
   */
  public Binding enter() {
    return new Binding(Scopes.enter(region, this));
  }

  /** {@return whether it, or a scope around it, was closed} */
  public boolean isClosed() {
    return region.isClosed();
  }

  /**
   * Closes the scopes still open inside it, and then its owners. Closing twice is fine.
   *
   * @throws IllegalStateException if another thread has it
   */
  @Override
  public void close() {
    region.close();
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
