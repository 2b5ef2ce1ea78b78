package dev.tandem.memory;

import dev.tandem.NativeMemoryException;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.internal.lifetime.Receipts;
import java.util.concurrent.atomic.AtomicInteger;

/** One manager on one space, from its {@code initialize} to its {@code shutdown}. */
final class Installation {
  final MemoryManager manager;
  final ManagerContext context;
  final ManagerHeap heap = new ManagerHeap();

  /** One for being installed, and one for each block in use and each callback that runs. */
  private final AtomicInteger uses = new AtomicInteger(1);

  Installation(MemorySpace space, MemoryManager manager) {
    this.manager = manager;
    this.context = new ManagerContext(space, heap);
  }

  void start() {
    try {
      CallbackGuard.run(
          () -> {
            manager.initialize(context);
            manager.addMemoryManagement(context.activeDevice());
          });
    } catch (RuntimeException e) {
      heap.shut();
      throw e;
    }
  }

  void retire() {
    try {
      CallbackGuard.run(() -> manager.removeMemoryManagement(context.activeDevice()));
    } finally {
      release();
    }
  }

  /** Holds off the shutdown, unless it has begun. */
  boolean retain() {
    return uses.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  void release() {
    if (uses.decrementAndGet() == 0) {
      try {
        CallbackGuard.run(() -> manager.shutdown(context));
      } finally {
        heap.shut();
        Managers.forget(this);
      }
    }
  }

  /** The heap's handle, an offset and a receipt. The caller has retained this installation. */
  long[] allocate(long bytes, boolean userLock) {
    if (CallbackGuard.call(() -> manager.getMemoryPressure(context))
        >= context.pressureThreshold()) {
      cleanUp();
    }
    Block block;
    try {
      block = ask(bytes, userLock);
    } catch (NativeMemoryException first) {
      if (bytes > context.maxMemorySize()) {
        throw first;
      }
      // The first collection may be another thread's, or only free a scope's owners for the next.
      for (int round = 0; round < 2; round++) {
        if (!Collector.relieve(Collector.MANAGER)) {
          break;
        }
      }
      cleanUp();
      block = ask(bytes, userLock);
    }
    Block lent = block;
    retain();
    long receipt = Receipts.issue(() -> CallbackGuard.whenOutside(() -> giveBack(lent, userLock)));
    return new long[] {lent.root.handle, lent.offset, receipt};
  }

  void cleanUp() {
    CallbackGuard.run(() -> manager.signalMemoryCleanup(context));
  }

  private Block ask(long bytes, boolean userLock) {
    return heap.lend(CallbackGuard.call(() -> manager.alloc(context, bytes, userLock)), bytes);
  }

  private void giveBack(Block block, boolean userLock) {
    heap.takeBack(block);
    try {
      CallbackGuard.run(() -> manager.unlock(context, block, userLock));
    } finally {
      release();
    }
  }
}
