package dev.tandem.memory;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.RawAddress;
import dev.tandem.Tensor;
import dev.tandem.internal.Buffers;
import dev.tandem.internal.Holders;
import dev.tandem.internal.Internals;
import dev.tandem.internal.MemoryBean;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.internal.lifetime.Tracing;
import java.util.Objects;

/** Sees, bounds and controls all of Tandem's native memory. */
public final class Memory {
  static {
    Internals.install(Internals.ManagersAccess.class, new Managers());
  }

  private Memory() {}

  /** {@return the counters, now} */
  public static MemoryStats stats() {
    return new MemoryStats(NativeOps.memoryStats());
  }

  /** Starts {@link MemoryStats#peakBytes} again from what is live now. */
  public static void resetPeak() {
    NativeOps.resetPeak();
  }

  /**
   * {@return what a space's allocator holds, now}
   *
   * @param space the space
   */
  public static MemoryInfo info(MemorySpace space) {
    return Reports.info(space);
  }

  /**
   * {@return the bytes of constant buffers and of TAD packs' special sides}
   *
   * @param device where they lie
   */
  public static long cachedConstantBytes(Device device) {
    return NativeOps.getCachedMemory(device.id());
  }

  /** {@return the counters, a table of blocks and, when tracing, the leak report, for people} */
  public static String report() {
    return Reports.report();
  }

  /** {@return the open storages, a line for each place that made some; empty if there are none} */
  public static String leakReport() {
    return Holders.bySite();
  }

  /**
   * Records where each storage is made and each owner is closed, for {@link #leakReport} and for
   * error messages. It costs microseconds a tensor. {@code -Dtandem.trace=true} turns it on at
   * start.
   *
   * @param tracing whether to record from now on
   */
  public static void setTracing(boolean tracing) {
    Tracing.setOn(tracing);
  }

  /**
   * Registers the {@link TandemMemoryMXBean} now. Otherwise that happens within seconds of JMX
   * starting, as when a console attaches.
   */
  public static void registerMBean() {
    MemoryBean.register();
  }

  /** Frees abandoned storage and every cached block, so that resident memory falls. */
  public static void gc() {
    Collector.collectAll();
    Managers.each(Installation::cleanUp);
    NativeOps.releaseCaches();
  }

  /** {@return the bytes that requests are rounded up to a multiple of; 64 by default} */
  public static long stepSize() {
    return NativeOps.stepSize();
  }

  /**
   * Sets the step size. A larger one lets more tensors of similar sizes reuse each other's blocks.
   *
   * @param bytes more than 0
   */
  public static void setStepSize(long bytes) {
    NativeOps.setStepSize(bytes);
  }

  /**
   * {@return the most bytes that may be held from the system} By default it is what the Java heap
   * and the JVM leave of the machine's or the container's memory. A block under 124 KiB counts 512
   * bytes more than its size, for what keeps track of it.
   */
  public static long limit() {
    return NativeOps.memoryLimit();
  }

  /**
   * {@return the most bytes that may be held of a device's own memory} A GPU has a limit of its
   * own, by default all of its memory. Other devices have the process limit.
   *
   * @param device the device
   */
  public static long limit(Device device) {
    return NativeOps.getDeviceLimit(device.id());
  }

  /**
   * Sets the process limit, as {@code -Dtandem.memory.limit} does. What is in use stays valid.
   *
   * @param bytes the new limit
   */
  public static void setLimit(long bytes) {
    NativeOps.setMemoryLimit(bytes);
  }

  /**
   * Sets what {@link #limit(Device)} gives. What is in use stays valid.
   *
   * @param device a GPU; any other device means the process
   * @param bytes the new limit
   */
  public static void setLimit(Device device, long bytes) {
    NativeOps.setDeviceLimit(device.id(), bytes);
  }

  /** {@return the share of the limit past which caches are emptied; 0.75 by default} */
  public static double pressureThreshold() {
    return NativeOps.pressureThreshold();
  }

  /**
   * Sets the share of the limit past which caches are emptied before more is taken from the system.
   *
   * @param share from 0 to 1
   */
  public static void setPressureThreshold(double share) {
    NativeOps.setPressureThreshold(share);
  }

  /**
   * {@return the address of a block with unspecified contents, which only {@link #free} frees}
   *
   * @param space whose cache or manager gives it
   * @param bytes its size
   */
  @RawAddress
  public static long allocate(MemorySpace space, long bytes) {
    return NativeOps.rawAllocate(space.id(), bytes, Scopes.policy());
  }

  /**
   * Frees a block from {@link #allocate}.
   *
   * @param space where it was allocated
   * @param address its address
   * @throws IllegalArgumentException if the address is unknown there, or was freed already
   */
  @RawAddress
  public static void free(MemorySpace space, long address) {
    NativeOps.rawFree(space.id(), address);
  }

  /**
   * Makes a C-ordered tensor over the caller's memory, without a copy.
   *
   * @param space where the memory is; in a device's own space, ops run on that device
   * @param address aligned for the dtype
   * @param release runs exactly once, when Tandem has let the memory go; never if this call throws,
   *     or if Tandem's class loader is collected first
   * @param dtype the type of the elements
   * @param shape none for rank 0
   * @return the tensor
   */
  @RawAddress
  public static Tensor adopt(
      MemorySpace space, long address, Runnable release, DType dtype, long... shape) {
    return Buffers.adopt(space, address, Objects.requireNonNull(release, "release"), dtype, shape);
  }

  /**
   * Keeps a tensor's storage allocated and in place until {@link #unlock}, even if it is closed.
   * Locking twice is the same as once.
   *
   * @param tensor any owner of the storage
   */
  public static void lock(Tensor tensor) {
    Locks.lock(tensor);
  }

  /**
   * Ends a lock, if there is one.
   *
   * @param tensor any owner of the storage, open or closed
   */
  public static void unlock(Tensor tensor) {
    Locks.unlock(tensor);
  }

  /**
   * {@return whether a tensor's storage is locked}
   *
   * @param tensor any owner of the storage, open or closed
   */
  public static boolean isLocked(Tensor tensor) {
    return Locks.isLocked(tensor);
  }

  /**
   * Syncs a tensor to its device, and locks it. At {@link #unlock} that side counts as written.
   *
   * @param tensor the tensor; for one on the CPU, the side is the host's
   * @return the address of its first element
   */
  @RawAddress
  public static long devicePointer(Tensor tensor) {
    return Locks.devicePointer(tensor);
  }

  /**
   * Sends a space's allocations to a manager. Blocks in use go back to whoever made them.
   *
   * @param space the space
   * @param manager it replaces the caching allocator, or the manager before it
   */
  public static void setManager(MemorySpace space, MemoryManager manager) {
    Managers.set(space, Objects.requireNonNull(manager, "manager"));
  }

  /**
   * Has a provider make a GPU's new blocks. Those in use stay as they are.
   *
   * @param space the GPU's pinned space for host memory, or its own for device and shared memory
   * @param provider how to allocate
   * @throws IllegalArgumentException if the provider does not serve that space
   * @throws IllegalStateException if it lends a context, and the GPU runs in another already
   */
  public static void setProvider(MemorySpace space, CudaProvider provider) {
    provider.install(space);
  }

  /**
   * Returns a space to the caching allocator.
   *
   * @param space the space
   */
  public static void unsetManager(MemorySpace space) {
    Managers.set(space, null);
  }
}
