package dev.tandem.backend;

import dev.tandem.DTypeException;
import dev.tandem.DeviceException;
import dev.tandem.RawAddress;
import dev.tandem.Tensor;
import dev.tandem.internal.exchange.DlPackTensor;

/**
 * Shares tensors with other libraries in the process through DLPack, without a copy, on the CPU or
 * a GPU. An address is that of a {@code DLManagedTensorVersioned}, or for the {@code Legacy}
 * methods of a {@code DLManagedTensor}. Nothing in a struct tells the two apart.
 *
 * <p>Each library sees the other's writes. On a GPU, a call here or of an export's deleter waits
 * for all of the context's streams; in between, work on another stream than Tandem's is the
 * caller's to order.
 */
public final class DlPack {
  private DlPack() {}

  /**
   * Lends a tensor's memory on its device. The memory stays valid, even if the tensor is closed,
   * until the struct's deleter is called, which any thread may do, once.
   *
   * @param tensor any view; if it is read-only, the struct says so
   * @return the address of a new struct
   * @throws IllegalStateException if the tensor's memory is shared on the other side of the bus
   */
  @RawAddress
  public static long export(Tensor tensor) {
    return DlPackTensor.export(tensor, false);
  }

  /**
   * {@return what {@link #export} does, for a consumer from before DLPack 1.0}
   *
   * @throws IllegalArgumentException if the tensor is read-only, which this struct cannot say
   */
  @RawAddress
  public static long exportLegacy(Tensor tensor) {
    return DlPackTensor.export(tensor, true);
  }

  /**
   * Takes a struct over. Its deleter is called exactly once: when the tensor and its views have
   * ended, or before this throws.
   *
   * @param address of a struct of version 1.x, whose data is aligned to the size of an element
   * @return a tensor over its memory, with its strides, device and read-only flag
   * @throws DTypeException if no dtype is that of its elements
   * @throws DeviceException if its device is neither the CPU nor a usable GPU
   */
  @RawAddress
  public static Tensor adopt(long address) {
    return DlPackTensor.adopt(address, false);
  }

  /** {@return what {@link #adopt} does, for a producer from before DLPack 1.0} */
  @RawAddress
  public static Tensor adoptLegacy(long address) {
    return DlPackTensor.adopt(address, true);
  }

  /** Calls the deleter of a struct that no consumer has taken. */
  @RawAddress
  public static void delete(long address) {
    DlPackTensor.delete(address, false);
  }

  /** Does what {@link #delete} does, for a struct without a version. */
  @RawAddress
  public static void deleteLegacy(long address) {
    DlPackTensor.delete(address, true);
  }
}
