package dev.tandem.memory;

import dev.tandem.RawAddress;
import dev.tandem.internal.NativeOps;

/**
 * Host memory by address, straight from the system. It counts as live and against the process
 * limit, and its contents start unspecified.
 */
public final class HostMemory {
  private HostMemory() {}

  /**
   * {@return the address of a new block, aligned to 64 bytes}
   *
   * @param bytes its size
   */
  @RawAddress
  public static long malloc(long bytes) {
    return alignedMalloc(bytes, Block.ALIGNMENT);
  }

  /**
   * {@return the address of a new block}
   *
   * @param bytes its size
   * @param alignment a power of two from 8 to 2^30
   */
  @RawAddress
  public static long alignedMalloc(long bytes, long alignment) {
    return NativeOps.rawMalloc(bytes, alignment);
  }

  /**
   * Moves a block's contents to a block of another size. If that fails, the old block stays.
   *
   * @param address a block's address, or 0 for none
   * @param bytes the new size
   * @return the new address, aligned to 64 bytes
   */
  @RawAddress
  public static long realloc(long address, long bytes) {
    return address == 0 ? malloc(bytes) : NativeOps.rawRealloc(address, bytes);
  }

  /**
   * Frees a block.
   *
   * @param address a block's address, or 0 for none
   * @throws IllegalArgumentException if the address is unknown, or was freed already
   */
  @RawAddress
  public static void free(long address) {
    if (address != 0) {
      Memory.free(MemorySpace.unpinnedHost(), address);
    }
  }

  /**
   * {@return the bytes that may be used at an address}
   *
   * @param address a block's address
   */
  @RawAddress
  public static long allocatedSize(long address) {
    return NativeOps.rawSize(MemorySpace.unpinnedHost().id(), address);
  }

  /** Gives all cached and free memory back to the system, so that resident memory falls. */
  public static void releaseToSystem() {
    NativeOps.releaseCaches();
  }

  /**
   * {@return the bytes that the machine, or its container if that has less, can still give} Where
   * the system does not say, it is {@code Long.MAX_VALUE}.
   */
  public static long availableRam() {
    return NativeOps.availableRam();
  }
}
