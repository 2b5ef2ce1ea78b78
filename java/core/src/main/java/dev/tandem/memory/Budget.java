package dev.tandem.memory;

import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Owner;
import java.util.Objects;

/**
 * A named limit on bytes in use, for a request or a task. Storage counts against it if it was made
 * in a scope opened with {@link dev.tandem.ScopeOptions#withBudget}, and until it is freed, which
 * for leased bytes is when they are collected. What counts against a child counts against its
 * ancestors too. A budget needs no closing.
 */
public final class Budget {
  private static final int DEEPEST = 64;

  static {
    Internals.install(Internals.BudgetAccess.class, budget -> budget.policy);
  }

  private final Owner policy;
  private final String name;
  private final long limit;
  private final int depth;

  private Budget(long parent, int depth, String name, long limit) {
    if (depth > DEEPEST) {
      throw new IllegalStateException("budgets nest at most " + DEEPEST + " deep");
    }
    this.name = Objects.requireNonNull(name, "name");
    this.limit = limit;
    this.depth = depth;
    this.policy = Owner.unscoped(NativeOps.budgetCreate(parent, name, limit));
  }

  /**
   * {@return a new budget, under the process limit alone}
   *
   * @param name what errors call it
   * @param bytes its limit
   */
  public static Budget of(String name, long bytes) {
    return new Budget(0, 1, name, bytes);
  }

  /**
   * {@return a new budget under this one}
   *
   * @param name what errors call it
   * @param bytes its limit
   */
  public Budget child(String name, long bytes) {
    return policy.call("child", parent -> new Budget(parent, depth + 1, name, bytes));
  }

  /** {@return what errors call it} */
  public String name() {
    return name;
  }

  /** {@return the most bytes that may count against it} */
  public long limit() {
    return limit;
  }

  /** {@return the bytes that count against it now} */
  public long usedBytes() {
    return policy.call("usedBytes", handle -> NativeOps.budgetUsed(handle, false));
  }

  /** {@return the most that {@link #usedBytes} has been} */
  public long peakBytes() {
    return policy.call("peakBytes", handle -> NativeOps.budgetUsed(handle, true));
  }

  @Override
  public String toString() {
    return "Budget(" + name + ": " + usedBytes() + " of " + limit + " bytes)";
  }
}
