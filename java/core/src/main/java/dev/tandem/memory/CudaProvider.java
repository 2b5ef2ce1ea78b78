package dev.tandem.memory;

import dev.tandem.Device;
import dev.tandem.RawAddress;
import dev.tandem.internal.NativeOps;

/** How a GPU's memory is allocated, for {@link Memory#setProvider}. It never changes. */
public final class CudaProvider {
  /** What the driver is asked for. */
  public enum MemoryType {
    /**
     * Pinned host memory. Its flags are a sum of 1 (portable), 2 (device map) and 4
     * (write-combined, which the host reads very slowly).
     */
    HOST,
    /** The GPU's own memory. It takes no flags. */
    DEVICE,
    /**
     * Managed memory, which the host reads where it lies. Its flag is 1 (attach global), which 0
     * means too, or 2 (attach host).
     */
    SHARED
  }

  private final Device device;
  private final MemoryType memoryType;
  private final int flags;
  private final long context;

  @SuppressWarnings("EnumOrdinal")
  private CudaProvider(Device device, MemoryType memoryType, int flags, long context) {
    if (!device.isCuda()) {
      throw new IllegalArgumentException("a CudaProvider needs a GPU, not " + device);
    }
    this.device = device;
    this.memoryType = memoryType;
    this.flags = NativeOps.cudaCheckFlags(memoryType.ordinal(), flags);
    this.context = context;
  }

  /**
   * {@return a provider with no flags, in the context that the GPU runs in} That is its primary
   * context, unless another was lent.
   *
   * @param device a GPU
   * @param memoryType what to allocate
   */
  public static CudaProvider of(Device device, MemoryType memoryType) {
    return new CudaProvider(device, memoryType, 0, 0);
  }

  /**
   * {@return this with other flags}
   *
   * @param flags the driver's, as {@link MemoryType} lists them
   * @throws IllegalArgumentException if the memory type does not take them
   */
  public CudaProvider withFlags(int flags) {
    return new CudaProvider(device, memoryType, flags, context);
  }

  /**
   * {@return this with a context of the caller's} All of the GPU's work then runs in that context,
   * so the provider must be set before the GPU is first used. Tandem never destroys the context.
   *
   * @param context a {@code CUcontext} of the same GPU, which lives as long as Tandem is used
   */
  @RawAddress
  public CudaProvider withContext(long context) {
    if (context == 0) {
      throw new IllegalArgumentException("a lent context cannot be 0");
    }
    return new CudaProvider(device, memoryType, flags, context);
  }

  /** {@return its GPU} */
  public Device device() {
    return device;
  }

  /** {@return what it allocates} */
  public MemoryType memoryType() {
    return memoryType;
  }

  /** {@return the flags that the driver gets} */
  public int flags() {
    return flags;
  }

  /** {@return the lent context, or 0} */
  @RawAddress
  public long context() {
    return context;
  }

  @SuppressWarnings("EnumOrdinal")
  void install(MemorySpace space) {
    NativeOps.cudaSetProvider(space.id(), device.id(), context, memoryType.ordinal(), flags);
  }

  @Override
  public String toString() {
    return "CudaProvider(" + device + ", " + memoryType + ", flags=" + flags + ")";
  }
}
