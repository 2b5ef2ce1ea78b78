package dev.tandem.internal;

import org.jspecify.annotations.Nullable;

/** One thread's scopes: its own chain, under those of the unbound scopes that it has entered. */
public final class Scopes {
  private static final ThreadLocal<Scopes> CURRENT = new ThreadLocal<>();

  private Entry top;

  /**
   * An entered chain. {@code scope} stays reachable meanwhile, so it does not count as abandoned.
   */
  public static final class Entry {
    private final Chain chain;
    private final boolean acquired;
    private final @Nullable Entry below;

    @SuppressWarnings("UnusedVariable")
    private final @Nullable Object scope;

    private boolean left;

    private Entry(Chain chain, @Nullable Entry below, @Nullable Object scope) {
      this.chain = chain;
      this.acquired = chain.acquire();
      this.below = below;
      this.scope = scope;
    }

    /** Leaves this entry, and any that the thread made after it. */
    public void leave() {
      Scopes scopes = current();
      Entry entry = scopes.top;
      while (entry != null && entry != this) {
        entry = entry.below;
      }
      if (entry == null && !left) {
        throw new IllegalStateException("a scope must be left by the thread that entered it");
      }
      for (entry = scopes.top; !left && entry.below != null; entry = scopes.top) {
        scopes.top = entry.below;
        entry.left = true;
        if (entry.acquired) {
          entry.chain.release();
        }
      }
    }
  }

  private Scopes() {
    top = new Entry(new Chain(), null, null);
  }

  private static Scopes current() {
    Scopes scopes = CURRENT.get();
    if (scopes == null) {
      scopes = new Scopes();
      CURRENT.set(scopes);
      // A thread can end with scopes open.
      Net.watch(scopes, scopes.top.chain);
    }
    return scopes;
  }

  public static @Nullable Region innermost() {
    Scopes scopes = CURRENT.get();
    return scopes == null ? null : scopes.top.chain.current();
  }

  /** The native handle of the budget and thread cap in force, for a call that allocates. */
  public static long policy() {
    return Region.policyOf(innermost());
  }

  /** The most threads that an op may use here. */
  public static int threadCap() {
    Region region = innermost();
    return region == null ? Integer.MAX_VALUE : region.threads;
  }

  public static Region open(@Nullable Owner budget, int threads) {
    return push(current().top.chain, budget, threads);
  }

  /** A scope that no thread has yet. It counts as abandoned once {@code scope} is unreachable. */
  public static Region create(Object scope, @Nullable Owner budget, int threads) {
    Chain chain = new Chain();
    Net.watch(scope, chain);
    return push(chain, budget, threads);
  }

  public static Entry enter(Region region, Object scope) {
    Scopes scopes = current();
    Entry entry = new Entry(region.chain, scopes.top, scope);
    scopes.top = entry;
    if (region.closed) {
      entry.leave();
      throw Failures.unchecked(Failures.CLOSED, "enter: the scope is closed");
    }
    return entry;
  }

  private static Region push(Chain chain, @Nullable Owner budget, int threads) {
    Region region = new Region(chain, chain.current(), budget, threads);
    chain.innermost = region;
    return region;
  }
}
