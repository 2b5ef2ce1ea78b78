package dev.tandem.examples;

import dev.tandem.NativeMemoryException;
import dev.tandem.memory.Block;
import dev.tandem.memory.ManagerContext;
import dev.tandem.memory.MemoryManager;
import org.jspecify.annotations.Nullable;

/**
 * An example of a {@link MemoryManager}: it takes one block from the system, hands out slices by
 * moving a mark forward, and starts over whenever all of them have come back. That suits work that
 * frees everything between requests.
 */
public final class ArenaManager implements MemoryManager {
  private final long capacity;
  private @Nullable Block arena;
  private long mark;
  private int inUse;

  /** Makes a manager that takes {@code capacity} bytes when it is first asked for memory. */
  public ArenaManager(long capacity) {
    this.capacity = capacity;
  }

  @Override
  public synchronized Block alloc(ManagerContext context, long bytes, boolean userLock) {
    if (bytes > capacity - mark) {
      throw new NativeMemoryException(bytes + " bytes do not fit the " + printInfo());
    }
    if (arena == null) {
      arena = context.nativeAlloc(capacity);
    }
    Block slice = arena.slice(mark, bytes);
    mark += (bytes + Block.ALIGNMENT - 1) / Block.ALIGNMENT * Block.ALIGNMENT;
    inUse++;
    return slice;
  }

  @Override
  public synchronized void unlock(ManagerContext context, Block block, boolean userUnlock) {
    if (--inUse == 0) {
      mark = 0;
    }
  }

  @Override
  public synchronized void signalMemoryCleanup(ManagerContext context) {
    if (arena != null && inUse == 0) {
      context.nativeFree(arena);
      arena = null;
    }
  }

  @Override
  public synchronized void shutdown(ManagerContext context) {
    signalMemoryCleanup(context);
  }

  @Override
  public synchronized String printInfo() {
    return "arena with " + mark + " of " + capacity + " bytes handed out";
  }
}
