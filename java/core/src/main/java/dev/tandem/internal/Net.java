package dev.tandem.internal;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Ends the handles that nobody closed. An entry lies at its handle's index, which no other open
 * handle has, so adding and removing one take no lock: a {@code Cleaner} costs more than a small
 * op.
 */
public final class Net {
  private static final int PAGE_BITS = 14;
  private static final int PAGE_SIZE = 1 << PAGE_BITS;

  /** Pages by the upper bits of the index, then by kind, so that those in use are the first few. */
  private static final AtomicReferenceArray<AtomicReferenceArray<@Nullable Entry>> PAGES =
      new AtomicReferenceArray<>(Handles.KINDS << (Handles.INDEX_BITS - PAGE_BITS));

  /** The entries whose index may be another handle's by now. */
  private static final Set<Entry> LOOSE = ConcurrentHashMap.newKeySet();

  private static final Set<Watch> WATCHES = ConcurrentHashMap.newKeySet();
  static final ReferenceQueue<Object> QUEUE = new ReferenceQueue<>();

  /** How many catches are being freed right now. */
  static final AtomicInteger IN_FLIGHT = new AtomicInteger();

  /** Whether an entry that keeps memory was added since the last collection. */
  static volatile boolean grown;

  private Net() {}

  /** Something to do, once, after an object has become unreachable. */
  abstract static class Catch extends PhantomReference<Object> {
    Catch(Object referent) {
      super(referent, QUEUE);
    }

    abstract void free();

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
      return Handles.index(handle) & (PAGE_SIZE - 1);
    }

    @Override
    void free() {
      if (page == null ? LOOSE.remove(this) : page.compareAndSet(position(), this, null)) {
        Handles.release(handle);
      }
    }
  }

  private static final class Watch extends Catch {
    private final Chain chain;

    Watch(Object referent, Chain chain) {
      super(referent);
      this.chain = chain;
    }

    @Override
    void free() {
      if (WATCHES.remove(this)) {
        chain.abandon();
      }
    }
  }

  /** Ends {@code handle} when {@code referent} is unreachable. */
  public static void tie(Object referent, long handle) {
    add(referent, handle);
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
    WATCHES.add(new Watch(referent, chain));
  }

  static boolean mayHaveAbandonedScopes() {
    boolean any = false;
    for (Watch watch : WATCHES) {
      any |= watch.chain.mayBeAbandoned();
    }
    return any;
  }

  /**
   * Frees what the collector has found, without waiting for it to be queued. Returns whether an
   * entry that keeps memory is left.
   */
  static boolean sweep() {
    for (Watch watch : WATCHES) {
      if (watch.refersTo(null)) {
        watch.land();
      }
    }
    for (Entry entry : LOOSE) {
      if (entry.refersTo(null)) {
        entry.land();
      }
    }
    boolean left = false;
    for (int i = 0; i < PAGES.length(); i++) {
      AtomicReferenceArray<@Nullable Entry> page = PAGES.get(i);
      for (int position = 0; page != null && position < PAGE_SIZE; position++) {
        Entry entry = page.get(position);
        if (entry != null && entry.refersTo(null)) {
          entry.land();
        } else if (entry != null) {
          left |= Handles.keepsMemory(entry.handle);
        }
      }
    }
    return left;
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
