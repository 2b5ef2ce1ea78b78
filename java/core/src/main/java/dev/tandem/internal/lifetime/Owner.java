package dev.tandem.internal.lifetime;

import dev.tandem.internal.Failures;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One claim on a native handle: a tensor's, a buffer's, a lease's. It ends by {@link #close}, by
 * its scope, or by the garbage collector. Whoever passes its handle to the backend keeps it
 * reachable until the call returns.
 */
public final class Owner {
  private static final AtomicIntegerFieldUpdater<Owner> CLOSED =
      AtomicIntegerFieldUpdater.newUpdater(Owner.class, "closed");

  // How it was closed.
  private static final int BY_ITSELF = 1;
  private static final int WITH_SCOPE = 2;

  private static final String SCOPE_ADVICE =
      ". Its scope closed it: keep() what must outlive a scope. A static final field, a Kotlin"
          + " object and a lazy value are set at their first use, so a tensor in one dies with the"
          + " scope that was open then, such as the first request's: detach() it where it is made";

  private final long handle;

  private volatile int closed;

  /** Null once closed, so that a closed tensor keeps no abandoned view's memory alive. */
  private @Nullable Storage storage;

  /** The scope that lists this owner and will close it, or null for none. */
  @Nullable Region region;

  /** Where that list has it. */
  int position;

  private @Nullable Throwable closedAt;

  /** If this throws, no scope lists it. */
  private Owner(Storage storage, @Nullable Region region) {
    this.handle = storage.handle;
    this.region = region;
    this.storage = storage;
    if (region != null && !region.add(this)) {
      storage.makeAbandonable();
      this.region = null;
    }
  }

  /** The first owner of a new handle, in the thread's innermost scope. */
  public static Owner of(long handle) {
    Region region;
    try {
      region = Scopes.innermost();
    } catch (RuntimeException | Error e) {
      // Closing an overdue scope can fail. The garbage collector then ends the handle.
      unscoped(handle);
      throw e;
    }
    return of(handle, region);
  }

  /** The first owner of a new handle, in no scope. */
  public static Owner unscoped(long handle) {
    return Watcher.made(first(handle, null), null);
  }

  public static Owner of(long handle, @Nullable Region region) {
    return OwnerLog.note(Watcher.made(first(handle, region), null));
  }

  private static Owner first(long handle, @Nullable Region region) {
    try {
      return new Owner(new Storage(handle, region == null), region);
    } catch (OutOfMemoryError e) {
      Handles.release(handle);
      throw e;
    }
  }

  /** Another owner of the same handle, in the thread's innermost scope. */
  public Owner share(String use) {
    return OwnerLog.note(share(use, Scopes.innermost()));
  }

  /** Another owner of the same handle, in a scope that this thread has, or in none. */
  public Owner share(String use, @Nullable Region home) {
    return Watcher.made(another(use, home), this);
  }

  private Owner another(String use, @Nullable Region home) {
    Storage shared = storageIfOpen();
    if (shared == null || !shared.retain()) {
      throw closed(use);
    }
    try {
      if (home == null) {
        shared.makeAbandonable();
      }
      return new Owner(shared, home);
    } catch (OutOfMemoryError e) {
      shared.release();
      throw e;
    } catch (StackOverflowError e) {
      synchronized (Storage.OWED_LOCK) {
        Storage.owed = new Object[] {shared, Storage.owed};
      }
      throw e;
    }
  }

  /** The handle, for the op or method that errors call {@code use}. A trace refuses that. */
  public long handle(String use) {
    checkOpen(use);
    Watcher.used(this, use);
    return handle;
  }

  public void checkOpen(String use) {
    if (closed != 0) {
      throw closed(use);
    }
  }

  /** Makes a native call that neither reads nor writes elements, and so is fine in a trace. */
  public <T> T ask(String use, LongFunction<T> call) {
    try {
      checkOpen(use);
      return call.apply(handle);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Counts a write to the elements, before it is made. */
  public void noteWrite() {
    Storage open = storage;
    if (open != null) {
      open.version++;
    }
  }

  /** Differs after a {@link #noteWrite} by any owner of the storage. */
  public int writeVersion(String use) {
    Storage open = storageIfOpen();
    if (open == null) {
      throw closed(use);
    }
    return open.version;
  }

  /** What the gradient tapes know of the storage: null for nothing, or if this owner has ended. */
  public Object @Nullable [] marks() {
    Storage open = storage;
    return open == null ? null : open.marks;
  }

  /** Replaces the storage's marks if they are still {@code seen}, and says whether it did. */
  public boolean replaceMarks(String use, Object @Nullable [] seen, Object[] next) {
    Storage open = storageIfOpen();
    if (open == null) {
      throw closed(use);
    }
    return Storage.MARKS.compareAndSet(open, seen, next);
  }

  /** Names the handle for good, also after it has ended. */
  public long identity() {
    return handle;
  }

  /** Makes a native call on the handle. */
  public <T> T call(String use, LongFunction<T> call) {
    try {
      return call.apply(handle(use));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Makes a native call on the handle. */
  public void run(String use, LongConsumer call) {
    try {
      call.accept(handle(use));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  public int owners(String use) {
    Storage shared = storageIfOpen();
    if (shared == null) {
      throw closed(use);
    }
    return shared.owners();
  }

  public boolean isClosed() {
    return closed != 0;
  }

  /** If the thread's innermost scope owns it, moves it to the scope around that. */
  public void keep() {
    checkOpen("keep");
    Region own = region;
    if (own == null || own != Scopes.innermost()) {
      return;
    }
    for (Region outer = own.outer; outer != null; outer = outer.outer) {
      if (moveTo(outer)) {
        return;
      }
    }
    leaveScopes();
  }

  /** Moves it to {@code target}, unless it is sure to live that long where it is. */
  public void keep(Region target) {
    checkOpen("keep");
    Region own = region;
    if (target.closed || (own != null && !target.liesIn(own) && !moveTo(target))) {
      throw Failures.unchecked(Failures.CLOSED, "keep: the scope to keep it in is closed");
    }
  }

  /** Takes it out of all scopes. */
  public void detach() {
    checkOpen("detach");
    leaveScopes();
  }

  /** Returns false, and leaves it where it is, if {@code target} has closed. */
  private boolean moveTo(Region target) {
    Region old = region;
    int place = position;
    boolean moved = target.takeOver(this);
    if (moved && old != null) {
      old.forget(this, place);
    }
    return moved;
  }

  void leaveScopes() {
    Storage shared = storageIfOpen();
    if (shared != null && shared.retain()) {
      try {
        shared.makeAbandonable();
        shared.release();
      } catch (OutOfMemoryError e) {
        shared.release();
        throw e;
      } catch (StackOverflowError e) {
        synchronized (Storage.OWED_LOCK) {
          Storage.owed = new Object[] {shared, Storage.owed};
        }
        throw e;
      }
    }
    Region old = region;
    region = null;
    if (old != null) {
      old.forget(this, position);
    }
  }

  public void close() {
    close(BY_ITSELF);
  }

  void closeWithScope() {
    close(WITH_SCOPE);
  }

  private void close(int how) {
    Storage released = storage;
    if (released != null && CLOSED.getAndSet(this, how) == 0) {
      storage = null;
      try {
        if (Tracing.isOn()) {
          closedAt = new Throwable("closed here", Tracing.origin(handle));
        }
        released.release();
      } catch (StackOverflowError e) {
        synchronized (Storage.OWED_LOCK) {
          Storage.owed = new Object[] {released, Storage.owed};
        }
        throw e;
      }
      Reference.reachabilityFence(released);
    }
  }

  @Nullable Storage storageIfOpen() {
    return closed == 0 ? storage : null;
  }

  private RuntimeException closed(String use) {
    Throwable at = closedAt;
    String where = at == null ? "; -Dtandem.trace=true shows where" : " at " + Tracing.site(at);
    String message = use + ": used after it, or its scope, was closed" + where;
    if (closed == WITH_SCOPE) {
      Throwable origin = at == null ? null : at.getCause();
      message += SCOPE_ADVICE + (origin == null ? "" : ", at " + Tracing.site(origin));
    }
    RuntimeException exception = Failures.unchecked(Failures.CLOSED, message);
    exception.initCause(at);
    return exception;
  }
}
