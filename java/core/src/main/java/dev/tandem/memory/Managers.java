package dev.tandem.memory;

import dev.tandem.Device;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The managers that users have installed. */
final class Managers implements Internals.ManagersAccess {
  private static final Map<Integer, Installation> CURRENT = new ConcurrentHashMap<>();

  /** Also those that were replaced, but still have blocks in use. */
  private static final Set<Installation> RUNNING = ConcurrentHashMap.newKeySet();

  static void set(MemorySpace space, @Nullable MemoryManager manager) {
    Objects.requireNonNull(space, "space");
    CallbackGuard.checkOutside();
    Installation next = manager == null ? null : new Installation(space, manager);
    if (next != null) {
      next.start();
      RUNNING.add(next);
    }
    Installation previous;
    synchronized (CURRENT) {
      previous = next == null ? CURRENT.remove(space.id()) : CURRENT.put(space.id(), next);
      NativeOps.setManaged(space.id(), next != null);
    }
    if (previous != null) {
      previous.retire();
    }
  }

  static void forget(Installation installation) {
    RUNNING.remove(installation);
  }

  /** Visits each manager that has not shut down, and holds off its shutdown meanwhile. */
  static void each(Consumer<Installation> visit) {
    for (Installation installation : RUNNING) {
      if (installation.retain()) {
        try {
          visit.accept(installation);
        } finally {
          installation.release();
        }
      }
    }
  }

  static double defaultPressure() {
    return Math.min(1, (double) NativeOps.memoryTaken() / Math.max(1, Memory.limit()));
  }

  static boolean defaultJitPressure(long bytes) {
    long limit = Memory.limit();
    long inUse = Memory.stats().liveBytes();
    return bytes > limit / 10 || (inUse >= limit / 4 && bytes > inUse / 2);
  }

  @Override
  public long[] allocate(int space, long bytes, boolean userLocked) {
    Installation installation = retainCurrent(space);
    if (installation == null) {
      return new long[0];
    }
    try {
      return installation.allocate(bytes, userLocked);
    } finally {
      installation.release();
    }
  }

  @Override
  public boolean isUnderJitPressure(Device device, long bytes) {
    MemorySpace space =
        device == Device.cpu() ? MemorySpace.unpinnedHost() : MemorySpace.device(device);
    Installation current = retainCurrent(space.id());
    if (current == null) {
      return defaultJitPressure(bytes);
    }
    try {
      return CallbackGuard.call(
          () -> current.manager.jitTreeExceedsMemoryPressure(current.context, bytes));
    } finally {
      current.release();
    }
  }

  private static @Nullable Installation retainCurrent(int space) {
    Installation installation = CURRENT.get(space);
    while (installation != null && !installation.retain()) {
      installation = CURRENT.get(space);
    }
    return installation;
  }
}
