package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Settings;
import dev.tandem.memory.Budget;
import java.time.Duration;
import java.util.Objects;

/**
 * Limits and defaults for the calls made in a {@link Scope}, and in the scopes inside it.
 * Immutable.
 */
public final class ScopeOptions {
  private static final ScopeOptions DEFAULTS = new ScopeOptions(Settings.NONE);

  private final Settings settings;

  private ScopeOptions(Settings settings) {
    this.settings = settings;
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
    return new ScopeOptions(
        new Settings(limit, settings.threads(), settings.device(), settings.timeAllowed()));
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
    return new ScopeOptions(
        new Settings(settings.budget(), threads, settings.device(), settings.timeAllowed()));
  }

  /**
   * {@return these options with a device for new tensors}
   *
   * @param device where {@link Tensors} and {@link dev.tandem.random.Rng} create; an op still runs
   *     on its operands' device, and files and wrapped memory stay on the CPU
   */
  public ScopeOptions withDevice(Device device) {
    Objects.requireNonNull(device, "device");
    return new ScopeOptions(
        new Settings(settings.budget(), settings.threads(), device, settings.timeAllowed()));
  }

  /**
   * {@return these options with a deadline} After it a long op ends, and only copies, reads, saves,
   * loads and writes such as {@code addi} begin. The others throw {@link DeadlineException}.
   *
   * @param time from when the scope is opened or created; an outer scope's deadline still holds
   */
  public ScopeOptions withDeadlineAfter(Duration time) {
    Objects.requireNonNull(time, "time");
    return new ScopeOptions(
        new Settings(settings.budget(), settings.threads(), settings.device(), time));
  }

  Settings settings() {
    return settings;
  }
}
