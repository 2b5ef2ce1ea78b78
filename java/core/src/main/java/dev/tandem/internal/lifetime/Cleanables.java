package dev.tandem.internal.lifetime;

import dev.tandem.internal.Events;
import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.WeakReference;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Ends the handles that nobody closed. An entry lies at its handle's index, which no other open
 * handle has, so adding and removing one take no lock: a {@code Cleaner} costs more than a small
 * op.
 */
public final class Cleanables {
  private static final int PAGE_BITS = 14;
  private static final int PAGE_SIZE = 1 << PAGE_BITS;

  /** Pages by the upper bits of the index, then by kind, so that those in use are the first few. */
  private static final AtomicReferenceArray<AtomicReferenceArray<@Nullable Entry>> PAGES =
      new AtomicReferenceArray<>(Handles.KINDS << (Handles.INDEX_BITS - PAGE_BITS));

  /** The entries whose index may be another handle's by now. */
  private static final Set<Entry> LOOSE = ConcurrentHashMap.newKeySet();

  private static final Set<Watch> WATCHES = ConcurrentHashMap.newKeySet();

  /** How many catches are being freed right now. */
  static final AtomicInteger IN_FLIGHT = new AtomicInteger();

  /** How many catches have given memory back, or have left a scope's owners to the collector. */
  static final AtomicLong FREED = new AtomicLong();

  /** Whether an entry that keeps memory was added since the last collection. */
  public static volatile boolean grown;

  private Cleanables() {}

  /** Something to do, once, after an object has become unreachable. */
  abstract static class Catch extends PhantomReference<Object> {
    Catch(Object referent) {
      super(referent, Reaper.QUEUE);
    }

    abstract void free();

    final void landIfFound() {
      if (refersTo(null)) {
        land();
      }
    }

    final void land() {
      IN_FLIGHT.incrementAndGet();
      try {
        free();
      } catch (RuntimeException | AssertionError e) {
        Events.warn("A callback failed while abandoned memory was released", e);
      } finally {
        IN_FLIGHT.decrementAndGet();
      }
    }
  }

  static final class Entry extends Catch {
    private final long handle;

    /** Null for a loose one. */
    private final @Nullable AtomicReferenceArray<@Nullable Entry> page;

    Entry(Object referent, long handle) {
      super(referent);
      this.handle = handle;
      this.page = Handles.mayEndEarly(handle) ? null : pageOf(handle);
    }

    int position() {
      return Cleanables.position(handle);
    }

    @Override
    void free() {
      if (page == null ? LOOSE.remove(this) : page.compareAndSet(position(), this, null)) {
        Handles.release(handle);
        if (Handles.keepsMemory(handle)) {
          FREED.incrementAndGet();
        }
      }
    }
  }

  private static final class Watch extends Catch {
    private final Chain chain;

    /** Those of the thread whose chain it is, which nothing else keeps. */
    private @Nullable Scopes scopes;

    Watch(Object referent, Chain chain, @Nullable Scopes scopes) {
      super(referent);
      this.chain = chain;
      this.scopes = scopes;
    }

    @Override
    void free() {
      if (!WATCHES.remove(this)) {
        return;
      }
      // What it lets go of here goes in the next collection, even if the queue still has the watch.
      boolean hadEntered = scopes != null && scopes.hasEntered();
      scopes = null;
      if (chain.abandon() || hadEntered) {
        grown = true;
        FREED.incrementAndGet();
      }
    }
  }

  /** Its thread starts at the first use, which most programs never make. */
  private static final class Pins {
    static final Cleaner CLEANER = Cleaner.create();
  }

  /** Ends {@code handle} when {@code referent} is unreachable, and no sooner. */
  public static void tie(Object referent, long handle) {
    try {
      add(referent, handle);
    } catch (OutOfMemoryError e) {
      Handles.release(handle);
      throw e;
    }
    if (!keepsOurLoader(referent.getClass())) {
      // All handles end with our class loader, which an action of ours keeps until it has run.
      Pins.CLEANER.register(referent, () -> {});
    }
  }

  /** Keeps our class loader, and so all memory, until the result runs. */
  public static Runnable pinLoader() {
    return Pins.CLEANER.register(Cleanables.class, () -> {})::clean;
  }

  private static boolean keepsOurLoader(Class<?> type) {
    ClassLoader ours = Cleanables.class.getClassLoader();
    ClassLoader loader = type.getClassLoader();
    while (loader != null && loader != ours) {
      loader = loader.getParent();
    }
    return loader == ours;
  }

  static Entry add(Object referent, long handle) {
    Entry entry = new Entry(referent, handle);
    if (entry.page == null) {
      LOOSE.add(entry);
    } else {
      entry.page.lazySet(entry.position(), entry);
    }
    if (!grown && Handles.keepsMemory(handle)) {
      grown = true;
    }
    return entry;
  }

  /** Call it before the handle ends, while the index is still this entry's. */
  static void remove(Entry entry) {
    if (entry.page == null) {
      LOOSE.remove(entry);
    } else if (entry.page.getPlain(entry.position()) == entry) {
      entry.page.lazySet(entry.position(), null);
    }
  }

  /** Abandons {@code chain} when {@code referent} is unreachable. */
  static void watch(Object referent, Chain chain) {
    WATCHES.add(new Watch(referent, chain, null));
  }

  /**
   * A reference for a thread-local, which has {@code scopes} until the thread ends, and then
   * abandons {@code chain}. With a strong one, a server's thread would keep the class loader.
   */
  static WeakReference<Scopes> forThread(Scopes scopes, Chain chain) {
    WeakReference<Scopes> reference = new WeakReference<>(scopes);
    WATCHES.add(new Watch(reference, chain, scopes));
    return reference;
  }

  static boolean mayHaveAbandonedScopes() {
    boolean any = false;
    for (Watch watch : WATCHES) {
      any |= watch.chain.mayBeAbandoned();
    }
    return any;
  }

  /** Frees what the collector has found, without waiting for it to be queued. */
  static void sweep() {
    for (Watch watch : WATCHES) {
      watch.landIfFound();
    }
    for (Entry entry : LOOSE) {
      entry.landIfFound();
    }
    anyEntry(
        entry -> {
          entry.landIfFound();
          return false;
        });
  }

  /** Whether the garbage collector may end a {@code wanted} handle, other than a TAD pack's. */
  static boolean hasAny(LongPredicate wanted) {
    return anyEntry(entry -> wanted.test(entry.handle));
  }

  /** Whether the garbage collector may end this handle, which is not a TAD pack's. */
  public static boolean has(long handle) {
    Entry entry = pageOf(handle).get(position(handle));
    return entry != null && entry.handle == handle;
  }

  private static boolean anyEntry(Predicate<Entry> test) {
    for (int i = 0; i < PAGES.length(); i++) {
      AtomicReferenceArray<@Nullable Entry> page = PAGES.get(i);
      for (int position = 0; page != null && position < PAGE_SIZE; position++) {
        Entry entry = page.get(position);
        if (entry != null && test.test(entry)) {
          return true;
        }
      }
    }
    return false;
  }

  private static int position(long handle) {
    return Handles.index(handle) & (PAGE_SIZE - 1);
  }

  private static AtomicReferenceArray<@Nullable Entry> pageOf(long handle) {
    int i = (Handles.index(handle) >>> PAGE_BITS) * Handles.KINDS + Handles.kind(handle);
    AtomicReferenceArray<@Nullable Entry> page = PAGES.get(i);
    if (page != null) {
      return page;
    }
    PAGES.compareAndSet(i, null, new AtomicReferenceArray<>(PAGE_SIZE));
    return PAGES.get(i);
  }
}
