package dev.tandem.internal;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/** A native handle, and the count of its open owners. Only they refer to it. */
final class Storage {
  private static final AtomicIntegerFieldUpdater<Storage> SHARERS =
      AtomicIntegerFieldUpdater.newUpdater(Storage.class, "sharers");
  private static final AtomicReferenceFieldUpdater<Storage, Net.Entry> ENTRY =
      AtomicReferenceFieldUpdater.newUpdater(Storage.class, Net.Entry.class, "entry");

  final long handle;

  /** One less than the owners, so that a new storage needs no volatile write. */
  private volatile int sharers;

  /** Null while only scopes have held it. */
  private volatile Net.@Nullable Entry entry;

  /** {@code abandonable} says that its first owner is in no scope. */
  Storage(long handle, boolean abandonable) {
    this.handle = handle;
    Tracing.remember(handle);
    if (abandonable) {
      ENTRY.lazySet(this, Net.add(this, handle));
    }
  }

  int owners() {
    return sharers + 1;
  }

  /** Adds an owner, unless the last one has just gone. */
  boolean retain() {
    for (int seen = sharers; seen >= 0; seen = sharers) {
      if (SHARERS.compareAndSet(this, seen, seen + 1)) {
        return true;
      }
    }
    return false;
  }

  void release() {
    if (SHARERS.getAndDecrement(this) == 0) {
      if (entry != null) {
        Net.remove(entry);
      }
      Handles.release(handle);
    }
  }

  /** Lets the garbage collector end it. The caller holds it as an owner meanwhile. */
  void makeAbandonable() {
    if (entry == null) {
      synchronized (this) {
        if (entry == null) {
          entry = Net.add(this, handle);
        }
      }
    }
  }
}
