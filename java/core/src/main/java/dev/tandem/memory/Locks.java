package dev.tandem.memory;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.internal.Holds;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Owner;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;

/** Users' locks. Neither a scope nor the garbage collector ends one: an address may be in use. */
final class Locks {
  /** The holds on each locked buffer. */
  private static final Map<Long, Map<Holds, Long>> HELD = new ConcurrentHashMap<>();

  private Locks() {}

  static void lock(Tensor tensor) {
    hold(tensor, Holds.LOCK, "lock");
  }

  static long devicePointer(Tensor tensor) {
    Holds kind = Holds.DEVICE_POINTER;
    if (tensor.device() == Device.cpu()) {
      kind = tensor.isReadOnly() ? Holds.LEASE : Holds.WRITABLE_LEASE;
    }
    long base = NativeOps.holdAddress(hold(tensor, kind, "devicePointer"));
    return base + tensor.offset() * tensor.dtype().byteSize();
  }

  /** A new hold each time, because opening one is what syncs. It replaces one of its kind. */
  private static long hold(Tensor tensor, Holds kind, String use) {
    Owner owner = Internals.owner(tensor);
    Long older;
    boolean first;
    long hold = kind.open(owner, use);
    synchronized (HELD) {
      first = !HELD.containsKey(owner.identity());
      older =
          HELD.computeIfAbsent(owner.identity(), key -> new ConcurrentHashMap<>()).put(kind, hold);
    }
    if (older != null) {
      NativeOps.release(older);
    }
    if (first) {
      eachManagedBlock(hold, MemoryManager::userLock);
    }
    return hold;
  }

  static void unlock(Tensor tensor) {
    Map<Holds, Long> held;
    synchronized (HELD) {
      held = HELD.remove(Internals.owner(tensor).identity());
    }
    if (held != null) {
      try {
        eachManagedBlock(held.values().iterator().next(), MemoryManager::userUnlock);
      } finally {
        held.values().forEach(NativeOps::release);
      }
    }
  }

  static boolean isLocked(Tensor tensor) {
    Owner owner = Internals.owner(tensor);
    if (HELD.containsKey(owner.identity())) {
      return true;
    } else if (owner.isClosed()) {
      return false;
    }
    List<Boolean> answers = new ArrayList<>();
    long hold = Holds.LOCK.open(owner, "isLocked");
    try {
      eachManagedBlock(hold, (manager, block) -> answers.add(manager.isUserLocked(block)));
    } finally {
      NativeOps.release(hold);
    }
    return answers.contains(true);
  }

  private static void eachManagedBlock(long hold, BiConsumer<MemoryManager, Block> callback) {
    long[] blocks = NativeOps.holdBlocks(hold);
    Managers.each(
        installation -> {
          for (int i = 0; i < blocks.length; i += 2) {
            Block block = installation.heap.lentAt(blocks[i + 1]);
            if (block != null && installation.context.space().id() == blocks[i]) {
              CallbackGuard.run(() -> callback.accept(installation.manager, block));
            }
          }
        });
  }
}
