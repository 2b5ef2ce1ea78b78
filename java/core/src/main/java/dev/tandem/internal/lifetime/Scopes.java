package dev.tandem.internal.lifetime;

import dev.tandem.internal.Failures;
import java.lang.ref.WeakReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One thread's scopes: its own chain, under those of the unbound scopes that it has entered. */
public final class Scopes {
  private static final ThreadLocal<WeakReference<Scopes>> CURRENT = new ThreadLocal<>();

  private Entry top;

  /**
   * An entered chain. {@code scope} stays reachable meanwhile, so it does not count as abandoned.
   */
  public static final class Entry {
    private final Chain chain;
    private final boolean acquired;
    private final @Nullable Entry below;

    private final @Nullable Object scope;

    /** The scope around the chain, if this is a stay in one that threads share. */
    private final @Nullable Region shared;

    private boolean left;

    private Entry(
        Chain chain, @Nullable Entry below, @Nullable Object scope, @Nullable Region shared) {
      this.chain = chain;
      this.acquired = chain.acquire();
      this.below = below;
      this.scope = scope;
      this.shared = shared;
    }

    /** Leaves this entry, and any that the thread made after it. */
    public void leave() {
      if (!leaveIfHere() && !left) {
        throw new IllegalStateException("a scope must be left by the thread that entered it");
      }
    }

    /** As {@link #leave}, but returns false if this thread is not in it. */
    public boolean leaveIfHere() {
      Scopes scopes = current();
      Entry entry = scopes.top;
      while (entry != null && entry != this) {
        entry = entry.below;
      }
      if (entry == null) {
        return false;
      }
      for (entry = scopes.top; !left && entry.below != null; entry = scopes.top) {
        scopes.top = entry.below;
        entry.left = true;
        if (entry.shared != null && entry.scope != null && entry.chain.innermost != null) {
          // The stay's own chain ends here, with scopes open that may never be closed.
          Cleanables.watch(entry.scope, entry.chain);
        }
        if (entry.acquired) {
          entry.chain.release();
        }
      }
      return true;
    }

    /** A coroutine's caller can go on before the thread has left the scope that just closed. */
    private @Nullable Region sharedOrBelow() {
      if (shared == null || !shared.closed) {
        return shared;
      }
      leave();
      return innermost();
    }
  }

  private Scopes() {
    top = new Entry(new Chain(), null, null, null);
  }

  /** Whether its thread is in a scope from {@link #create}. */
  boolean hasEntered() {
    return top.below != null;
  }

  private static @Nullable Scopes existing() {
    WeakReference<Scopes> scopes = CURRENT.get();
    return scopes == null ? null : scopes.get();
  }

  private static Scopes current() {
    Scopes scopes = existing();
    if (scopes == null) {
      scopes = new Scopes();
      // A thread can end with scopes open.
      CURRENT.set(Cleanables.forThread(scopes, scopes.top.chain));
    }
    return scopes;
  }

  public static @Nullable Region innermost() {
    Scopes scopes = existing();
    if (scopes == null) {
      return null;
    }
    Region own = scopes.top.chain.current();
    return own != null || scopes.top.shared == null ? own : scopes.top.sharedOrBelow();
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

  /** The {@code Device} that a scope has chosen for new tensors here, if any has. */
  public static @Nullable Object device() {
    Region region = innermost();
    return region == null ? null : region.device;
  }

  public static Region open(@Nullable Owner budget, int threads, @Nullable Object device) {
    Region outer = innermost();
    return push(current().top.chain, outer, budget, threads, device);
  }

  /** A scope that no thread has yet. It counts as abandoned once {@code scope} is unreachable. */
  public static Region create(
      Object scope, @Nullable Owner budget, int threads, @Nullable Object device) {
    return push(watchedChain(scope), null, budget, threads, device);
  }

  /** A scope that nobody enters, for {@link Owner#share(String, Region)}. Its maker closes it. */
  public static Region createApart() {
    return push(new Chain(), null, null, Integer.MAX_VALUE, null);
  }

  /** As {@link #create}, but inside the innermost scope, and for {@link #enterShared}. */
  public static Region createShared(
      Object scope, @Nullable Owner budget, int threads, @Nullable Object device) {
    Region region = push(watchedChain(scope), innermost(), budget, threads, device);
    region.share();
    return region;
  }

  private static Chain watchedChain(Object scope) {
    Chain chain = new Chain();
    Cleanables.watch(scope, chain);
    return chain;
  }

  public static Entry enter(Region region, Object scope) {
    Scopes scopes = current();
    Entry entry = new Entry(region.chain, scopes.top, scope, null);
    scopes.top = entry;
    if (region.closed) {
      entry.leave();
      throw Failures.unchecked(Failures.CLOSED, "enter: the scope is closed");
    }
    return entry;
  }

  /**
   * Begins a stay that holds nothing, so that any number of threads may have one and the close
   * waits for none of them. It has a chain of its own, for the scopes that are opened during it.
   */
  public static Entry enterShared(Region region, Object scope) {
    Scopes scopes = current();
    scopes.top = new Entry(new Chain(), scopes.top, scope, region);
    return scopes.top;
  }

  /** Runs {@code work} in the scopes that the thread had before its latest stays in shared ones. */
  public static <T> T outsideShared(Supplier<T> work) {
    Scopes scopes = current();
    Entry before = scopes.top;
    while (before.shared != null && before.below != null) {
      before = before.below;
    }
    Entry aside = new Entry(before.chain, scopes.top, null, null);
    scopes.top = aside;
    try {
      return work.get();
    } finally {
      aside.leave();
    }
  }

  private static Region push(
      Chain chain,
      @Nullable Region outer,
      @Nullable Owner budget,
      int threads,
      @Nullable Object device) {
    Region region = new Region(chain, outer, budget, threads, device);
    chain.innermost = region;
    return region;
  }
}
