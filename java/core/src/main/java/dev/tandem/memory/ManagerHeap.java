package dev.tandem.memory;

import dev.tandem.internal.NativeOps;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What one manager has taken from the system, and which parts of that are in use. Its lock is never
 * held across a callback or a native call.
 */
final class ManagerHeap {
  /** One native allocation. */
  static final class Root {
    final long handle;
    final long address;
    final long size;

    Root(long handle, long size) {
      this.handle = handle;
      this.address = NativeOps.managedAddress(handle);
      this.size = size;
    }
  }

  private final Set<Root> roots = new HashSet<>();

  /** The blocks in use, by address. */
  private final TreeMap<Long, Block> lent = new TreeMap<>();

  private boolean shut;

  Block allocate(MemorySpace space, long bytes) {
    Root root = new Root(NativeOps.managedAllocate(space.id(), bytes), bytes);
    synchronized (this) {
      if (!shut) {
        roots.add(root);
        return new Block(root, 0, bytes);
      }
    }
    NativeOps.release(root.handle);
    throw new IllegalStateException("nativeAlloc: the manager has been shut down");
  }

  void free(Block block) {
    synchronized (this) {
      if (!roots.contains(block.root) || block.size() != block.root.size) {
        throw new IllegalArgumentException(
            "nativeFree: " + block + " is a slice, another manager's, or freed already");
      }
      if (overlapsLent(block)) {
        throw new IllegalStateException("nativeFree: a part of " + block + " is in use");
      }
      roots.remove(block.root);
    }
    NativeOps.release(block.root.handle);
  }

  /** Checks what a manager gave for a request, and marks it as in use. */
  synchronized Block lend(@Nullable Block given, long bytes) {
    String fault = given == null ? "no block" : faultOf(given, bytes);
    if (fault != null) {
      throw new IllegalStateException("asked for " + bytes + " bytes, the manager gave " + fault);
    }
    Block block = Objects.requireNonNull(given);
    lent.put(addressOf(block), block);
    return block;
  }

  private @Nullable String faultOf(Block block, long bytes) {
    if (!roots.contains(block.root)) {
      return "a block that is foreign or freed";
    } else if (block.size() < bytes) {
      return "a block that is too small: " + block;
    }
    return overlapsLent(block) ? "a block that is in use: " + block : null;
  }

  synchronized void takeBack(Block block) {
    lent.remove(addressOf(block));
  }

  synchronized @Nullable Block lentAt(long address) {
    return lent.get(address);
  }

  synchronized List<Block> lent() {
    return List.copyOf(lent.values());
  }

  synchronized List<Root> roots() {
    return List.copyOf(roots);
  }

  /** Frees whatever is left, once nothing is in use. */
  void shut() {
    List<Root> left;
    synchronized (this) {
      shut = true;
      left = List.copyOf(roots);
      roots.clear();
    }
    left.forEach(root -> NativeOps.release(root.handle));
  }

  private boolean overlapsLent(Block block) {
    long start = addressOf(block);
    Map.Entry<Long, Block> last = lent.lowerEntry(start + block.size());
    return last != null && last.getKey() + last.getValue().size() > start;
  }

  private static long addressOf(Block block) {
    return block.root.address + block.offset;
  }
}
