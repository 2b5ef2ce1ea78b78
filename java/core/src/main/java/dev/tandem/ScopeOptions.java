package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.memory.Budget;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Limits and defaults for the calls made in a {@link Scope}, and in the scopes inside it.
 * Immutable.
 */
public final class ScopeOptions {
  private static final ScopeOptions DEFAULTS = new ScopeOptions(null, Integer.MAX_VALUE, null);

  private final @Nullable Owner policy;
  private final int threadCap;
  private final @Nullable Device device;

  private ScopeOptions(@Nullable Owner policy, int threadCap, @Nullable Device device) {
    this.policy = policy;
    this.threadCap = threadCap;
    this.device = device;
  }

  /** {@return options that keep those of the scope around} */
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
    Owner limit = Internals.policy(Objects.requireNonNull(budget, "budget"));
    return new ScopeOptions(limit, threadCap, device);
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
    return new ScopeOptions(policy, threads, device);
  }

  /**
   * {@return these options with a device for new tensors}
   *
   * @param device where {@link Tensors} and {@link dev.tandem.random.Rng} create; an op still runs
   *     on its operands' device, and files and wrapped memory stay on the CPU
   */
  public ScopeOptions withDevice(Device device) {
    return new ScopeOptions(policy, threadCap, Objects.requireNonNull(device, "device"));
  }

  @Nullable Device device() {
    return device;
  }

  @Nullable Owner policy() {
    return policy;
  }

  int threadCap() {
    return threadCap;
  }
}
