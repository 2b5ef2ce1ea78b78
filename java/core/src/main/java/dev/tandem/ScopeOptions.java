package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.memory.Budget;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Limits on the calls made in a {@link Scope}, and in the scopes inside it. Immutable. */
public final class ScopeOptions {
  private static final ScopeOptions DEFAULTS = new ScopeOptions(null, Integer.MAX_VALUE);

  private final @Nullable Owner policy;
  private final int threadCap;

  private ScopeOptions(@Nullable Owner policy, int threadCap) {
    this.policy = policy;
    this.threadCap = threadCap;
  }

  /** {@return options that keep the limits of the scope around} */
  public static ScopeOptions defaults() {
    return DEFAULTS;
  }

  /**
   * {@return these options with a budget}
   *
   * @param budget what storage made in the scope counts against, for as long as it lives; it takes
   *     the place of an outer scope's budget, so make it a child of that to count against both
   */
  public ScopeOptions withBudget(Budget budget) {
    return new ScopeOptions(Internals.policy(Objects.requireNonNull(budget, "budget")), threadCap);
  }

  /**
   * {@return these options with a cap on threads}
   *
   * @param threads the most that one op may use, the caller's included
   */
  public ScopeOptions withThreads(int threads) {
    if (threads < 1) {
      throw new IllegalArgumentException("a scope needs at least 1 thread, not " + threads);
    }
    return new ScopeOptions(policy, threads);
  }

  @Nullable Owner policy() {
    return policy;
  }

  int threadCap() {
    return threadCap;
  }
}
