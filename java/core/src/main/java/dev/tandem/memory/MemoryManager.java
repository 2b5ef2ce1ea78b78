package dev.tandem.memory;

import dev.tandem.Device;

/**
 * A user's own allocator for one {@link MemorySpace}. The callbacks are ArrayFire's. Each has a
 * default, and together the defaults take every block from the system and give it straight back.
 *
 * <p>Callbacks run on the Java threads that use tensors and on Tandem's cleaner thread, possibly at
 * once, and with none of the allocator's locks held. A callback must not make tensors in a managed
 * space or change managers: that throws. So does returning a block that is another manager's,
 * freed, in use or too small. An exception from a callback reaches the caller, except that one from
 * {@link #unlock} is logged when the caller has a result to receive.
 */
public interface MemoryManager {
  /**
   * Runs once, before any other callback.
   *
   * @param context this installation's context
   */
  default void initialize(ManagerContext context) {}

  /**
   * Runs once, after the manager is unset and its last block has come back. Blocks that it leaves
   * allocated are then freed for it.
   *
   * @param context this installation's context
   */
  default void shutdown(ManagerContext context) {}

  /**
   * Gives memory for a tensor, for scratch space, or for {@link Memory#allocate}. If it throws
   * {@link dev.tandem.NativeMemoryException}, it is asked to clean up and then asked again.
   *
   * @param context this installation's context
   * @param bytes more than 0
   * @param userLock whether it is for {@link Memory#allocate}
   * @return a block of at least that size, none of which is in use
   */
  default Block alloc(ManagerContext context, long bytes, boolean userLock) {
    return context.nativeAlloc(bytes);
  }

  /**
   * {@return the bytes that a block in use takes up, for {@link Memory#info}}
   *
   * @param block one that {@link #alloc} gave
   */
  default long allocated(Block block) {
    return block.size();
  }

  /**
   * Takes back a block that nothing uses any more, also after another manager has taken over.
   *
   * @param context this installation's context
   * @param block the very object that {@link #alloc} gave
   * @param userUnlock whether it was for {@link Memory#allocate}
   */
  default void unlock(ManagerContext context, Block block, boolean userUnlock) {
    context.nativeFree(block);
  }

  /**
   * Frees what it has cached. It runs on {@link Memory#gc}, past the pressure threshold, and when
   * memory runs out.
   *
   * @param context this installation's context
   */
  default void signalMemoryCleanup(ManagerContext context) {}

  /** {@return its part of {@link Memory#report}} */
  default String printInfo() {
    return toString();
  }

  /**
   * Hears of {@link Memory#lock}. The block stays in use until it is unlocked.
   *
   * @param block one that {@link #alloc} gave
   */
  default void userLock(Block block) {}

  /**
   * Hears of {@link Memory#unlock}.
   *
   * @param block one that {@link #alloc} gave
   */
  default void userUnlock(Block block) {}

  /**
   * {@return whether {@link Memory#isLocked} should say yes, though nobody locked the tensor}
   *
   * @param block one that {@link #alloc} gave
   */
  default boolean isUserLocked(Block block) {
    return false;
  }

  /**
   * {@return how full it is, from 0 to 1} At the threshold or above, it is asked to clean up before
   * each allocation. By default it is the share of the process limit that is taken.
   *
   * @param context this installation's context
   */
  default double getMemoryPressure(ManagerContext context) {
    return Managers.defaultPressure();
  }

  /**
   * {@return whether a fused expression should take a slower plan that uses less memory} By default
   * that is past a tenth of the limit, or past half the bytes in use once a quarter of the limit
   * is.
   *
   * @param context this installation's context
   * @param bytes what the faster plan would hold in intermediates
   */
  default boolean jitTreeExceedsMemoryPressure(ManagerContext context, long bytes) {
    return Managers.defaultJitPressure(bytes);
  }

  /**
   * Hears that it now serves a device. It runs after {@link #initialize}.
   *
   * @param device the device of its space
   */
  default void addMemoryManagement(Device device) {}

  /**
   * Hears that it will get no more requests for a device. It runs when the manager is unset.
   *
   * @param device the device of its space
   */
  default void removeMemoryManagement(Device device) {}
}
