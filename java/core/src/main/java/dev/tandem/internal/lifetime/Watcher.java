package dev.tandem.internal.lifetime;

import dev.tandem.internal.Abi;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Hears of each buffer's owner that its thread makes, and of each use of such an owner's handle. No
 * element can be reached without one, so it misses nothing that a function does to tensors.
 */
public abstract class Watcher {
  /** Null while there are none, which is all that other code pays for. */
  private static volatile Watcher @Nullable [] running;

  /** How many have started. Not volatile: a thread that is given work after a start sees it. */
  static int started;

  private final Thread thread = Thread.currentThread();
  private int number;

  /** Only its own thread touches this. */
  private boolean paused;

  /** The latest that watches this thread now. */
  protected static @Nullable Watcher ofThisThread() {
    Watcher[] all = running;
    for (int i = all == null ? -1 : all.length - 1; all != null && i >= 0; i--) {
      if (all[i].thread == Thread.currentThread() && !all[i].paused) {
        return all[i];
      }
    }
    return null;
  }

  protected final void start() {
    synchronized (Watcher.class) {
      Watcher[] all = running;
      Watcher[] more = all == null ? new Watcher[1] : Arrays.copyOf(all, all.length + 1);
      more[more.length - 1] = this;
      number = ++started;
      running = more;
    }
  }

  protected final void stop() {
    paused = true;
    synchronized (Watcher.class) {
      Watcher[] all = running;
      if (all == null || all.length == 1) {
        running = null;
        return;
      }
      Watcher[] fewer = new Watcher[all.length - 1];
      int count = 0;
      for (Watcher other : all) {
        if (other != this) {
          fewer[count++] = other;
        }
      }
      running = fewer;
    }
  }

  protected final void setPaused(boolean paused) {
    this.paused = paused;
  }

  /** Whether any thread has made the owner's storage since this started. */
  protected final boolean isNew(Owner owner) {
    Storage storage = owner.storageIfOpen();
    return storage != null && storage.watchersBefore - number >= 0;
  }

  /** {@code base} is the owner that it was shared from, unless it is its storage's first. */
  protected abstract void onMade(Owner owner, @Nullable Owner base);

  /** It may throw, to prevent the use. */
  protected abstract void onUse(Owner owner, String use);

  /** Called by another thread, which uses or shares {@code owner}. */
  protected abstract void onOtherThread(Owner owner);

  static Owner made(Owner owner, @Nullable Owner base) {
    Watcher[] all = running;
    if (all != null) {
      tell(all, owner, base, null);
    }
    return owner;
  }

  static void used(Owner owner, String use) {
    Watcher[] all = running;
    if (all != null) {
      tell(all, owner, owner, use);
    }
  }

  private static void tell(Watcher[] all, Owner owner, @Nullable Owner base, @Nullable String use) {
    if (Handles.kind(owner.identity()) != Abi.HandleKind.BUFFER) {
      return;
    }
    for (Watcher watcher : all) {
      if (watcher.thread != Thread.currentThread()) {
        if (base != null) {
          watcher.onOtherThread(base);
        }
      } else if (!watcher.paused && use == null) {
        watcher.onMade(owner, base);
      } else if (!watcher.paused && use != null) {
        watcher.onUse(owner, use);
      }
    }
  }
}
