package dev.tandem.internal.lifetime;

import dev.tandem.internal.Failures;
import java.lang.ref.WeakReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One thread's scopes: its own chain, under those of the unbound scopes that it has entered. */
public final class Scopes {
  private static final ThreadLocal<WeakReference<Scopes>> CURRENT = new ThreadLocal<>();

  private Entry top;

  /** The coroutine that a thread runs. */
  public interface Coroutine {
    /** Null unless it is cancelled. */
    @Nullable RuntimeException cancellation();
  }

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

    /** Its place among the visitors of a scope from {@link #create}. */
    private Visitors.@Nullable Visit visit;

    /** Set for a coroutine's stay. */
    private @Nullable Coroutine coroutine;

    private boolean left;

    /** The thread has the chain, and gives it up on leaving if it was {@code acquired} for this. */
    private Entry(
        Chain chain,
        boolean acquired,
        @Nullable Entry below,
        @Nullable Object scope,
        @Nullable Region shared) {
      this.chain = chain;
      this.acquired = acquired;
      this.below = below;
      this.scope = scope;
      this.shared = shared;
    }

    private static Entry acquiring(
        Chain chain, @Nullable Entry below, @Nullable Object scope, @Nullable Region shared) {
      return new Entry(chain, chain.acquire(), below, scope, shared);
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
        if (entry.coroutine != null && entry.scope != null && entry.chain.innermost != null) {
          // The stay's own chain ends here, with scopes open that may never be closed.
          Cleanables.watch(entry.scope, entry.chain);
        }
        if (entry.acquired) {
          entry.chain.release();
        }
        if (entry.visit != null) {
          entry.visit.end();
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
    top = Entry.acquiring(new Chain(), null, null, null);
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

  /** The deadline in force. It closes and leaves nothing, so it may run in the midst of an op. */
  public static @Nullable Deadline deadline() {
    Scopes scopes = existing();
    if (scopes == null) {
      return null;
    }
    Region own = scopes.top.chain.innermost;
    return Region.deadlineOf(own != null ? own : scopes.top.shared);
  }

  /** What to throw if this thread runs a coroutine that has a scope, and was cancelled. */
  public static @Nullable RuntimeException coroutineCancellation() {
    Scopes scopes = existing();
    Entry entry = scopes == null ? null : scopes.top;
    while (entry != null && entry.visit != null) {
      entry = entry.below;
    }
    return entry == null || entry.coroutine == null ? null : entry.coroutine.cancellation();
  }

  public static Region open(Settings settings) {
    Region outer = innermost();
    return push(current().top.chain, outer, settings, false);
  }

  /** A scope for {@link Visitors}. It counts as abandoned once {@code scope} is unreachable. */
  public static Region create(Object scope, Settings settings) {
    return push(watchedChain(scope), null, settings, true);
  }

  /** A scope that nobody enters, for {@link Owner#share(String, Region)}. Its maker closes it. */
  public static Region createApart() {
    return push(new Chain(), null, Settings.NONE, false);
  }

  /** As {@link #create}, but inside the innermost scope, and for {@link #enterShared}. */
  public static Region createShared(Object scope, Settings settings) {
    Region region = push(watchedChain(scope), innermost(), settings, true);
    region.expectGuests();
    return region;
  }

  static Chain watchedChain(Object scope) {
    Chain chain = new Chain();
    Cleanables.watch(scope, chain);
    return chain;
  }

  /** Returns to the chain of a scope from {@link #open}. */
  public static Entry enter(Region region, Object scope) {
    Scopes scopes = current();
    Entry entry = Entry.acquiring(region.chain, scopes.top, scope, null);
    scopes.top = entry;
    if (region.closed) {
      entry.leave();
      throw closedToEntry();
    }
    return entry;
  }

  static RuntimeException closedToEntry() {
    return Failures.unchecked(Failures.CLOSED, "enter: the scope is closed");
  }

  /** Whether this thread is in {@code scope}, which is from {@link #create}. */
  static boolean isVisiting(Object scope) {
    Entry entry = current().top;
    while (entry != null && entry.scope != scope) {
      entry = entry.below;
    }
    return entry != null;
  }

  /** Begins a visit on its {@code chain}, which is the scope's own or else lies inside that. */
  static Entry enter(Visitors.Visit visit, Chain chain, Region region, Object scope) {
    Scopes scopes = current();
    Entry entry = new Entry(chain, false, scopes.top, scope, chain == region.chain ? null : region);
    entry.visit = visit;
    scopes.top = entry;
    return entry;
  }

  /**
   * Begins a coroutine's stay. It holds nothing, so that any number of threads may have one and the
   * close waits for none of them. It has a chain of its own, for the scopes that are opened during
   * it.
   */
  public static Entry enterShared(Region region, Object scope, Coroutine coroutine) {
    Scopes scopes = current();
    Entry entry = Entry.acquiring(new Chain(), scopes.top, scope, region);
    entry.coroutine = coroutine;
    scopes.top = entry;
    return entry;
  }

  /** Runs {@code work} in the scopes that the thread had before its latest coroutines' stays. */
  public static <T> T outsideShared(Supplier<T> work) {
    Scopes scopes = current();
    Entry before = scopes.top;
    while (before.coroutine != null && before.below != null) {
      before = before.below;
    }
    Entry aside = Entry.acquiring(before.chain, scopes.top, null, before.shared);
    scopes.top = aside;
    try {
      return work.get();
    } finally {
      aside.leave();
    }
  }

  private static Region push(
      Chain chain, @Nullable Region outer, Settings settings, boolean shared) {
    Region region = new Region(chain, outer, settings, shared);
    chain.innermost = region;
    return region;
  }
}
