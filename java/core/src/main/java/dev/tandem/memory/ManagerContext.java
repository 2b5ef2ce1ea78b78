package dev.tandem.memory;

import dev.tandem.Device;

/** What Tandem offers a {@link MemoryManager}. Any thread may use it. */
public final class ManagerContext {
  private final MemorySpace space;
  private final ManagerHeap heap;

  ManagerContext(MemorySpace space, ManagerHeap heap) {
    this.space = space;
    this.heap = heap;
  }

  /**
   * {@return a block straight from the system} It counts against the process limit.
   *
   * @param bytes its size
   */
  public Block nativeAlloc(long bytes) {
    return heap.allocate(space, bytes);
  }

  /**
   * Gives a block back to the system.
   *
   * @param block a whole one from {@link #nativeAlloc}
   * @throws IllegalStateException while any part of it is in use
   */
  public void nativeFree(Block block) {
    heap.free(block);
  }

  /** {@return the space that the manager serves} */
  public MemorySpace space() {
    return space;
  }

  /** {@return the device of that space: the CPU for unpinned memory} */
  public Device activeDevice() {
    return space.owner();
  }

  /** {@return the most bytes that the space can hold} */
  public long maxMemorySize() {
    return Memory.limit(
        space() == MemorySpace.device(activeDevice()) ? activeDevice() : Device.cpu());
  }

  /** {@return {@link Memory#pressureThreshold}} */
  public double pressureThreshold() {
    return Memory.pressureThreshold();
  }

  /**
   * Does {@link Memory#setPressureThreshold}.
   *
   * @param share from 0 to 1
   */
  public void setPressureThreshold(double share) {
    Memory.setPressureThreshold(share);
  }
}
