package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Receipts;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.internal.ops.Reshaping;
import dev.tandem.memory.MemorySpace;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Makes tensors over new buffers. */
public final class Buffers {
  private Buffers() {}

  public static Tensor zeros(MemorySpace space, DType dtype, long[] shape) {
    Layout layout = Layout.dense(shape.clone(), Order.C);
    Region region = Scopes.innermost();
    long handle =
        NativeOps.allocateDataBuffer(
            layout.length(), dtype.code(), space.id(), Region.policyOf(region));
    return Internals.tensor(Owner.of(handle, region), layout, deviceOf(space), false);
  }

  public static Tensor adopt(
      MemorySpace space, long address, Runnable release, DType dtype, long[] shape) {
    return adopt(space, address, release, dtype, Layout.dense(shape.clone(), Order.C), false);
  }

  /** {@code address} is that of offset 0. */
  public static Tensor adopt(
      MemorySpace space,
      long address,
      Runnable release,
      DType dtype,
      Layout layout,
      boolean readOnly) {
    long elements = layout.length() == 0 ? 0 : layout.highest() + 1;
    long handle =
        Receipts.lend(
            release,
            receipt ->
                NativeOps.dbCreateExternalDataBuffer(
                    elements, dtype.code(), space.id(), address, readOnly, false, receipt));
    return Internals.tensor(Owner.of(handle), layout, deviceOf(space), false);
  }

  public static Tensor wrap(ByteBuffer direct, DType dtype, long[] shape) {
    if (!direct.isDirect()) {
      throw new IllegalArgumentException(
          "wrap: the buffer is not direct; Tensors.copyOf copies any buffer");
    }
    if (dtype.byteSize() > 1 && direct.order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException(
          "wrap: the buffer is " + direct.order() + "; give it order(ByteOrder.nativeOrder())");
    }
    ByteBuffer bytes = direct.slice();
    return wrap("wrap", direct, NativeOps.addressOf(bytes), bytes.capacity(), dtype, shape);
  }

  /** A tensor over memory that lives as long as that of {@code owner}, and is as writable. */
  public static Tensor wrap(
      String op, ByteBuffer owner, long address, long bytes, DType dtype, long[] shape) {
    Layout layout = Layout.dense(Reshaping.ofBytes(op, bytes, dtype, shape), Order.C);
    int host = MemorySpace.unpinnedHost().id();
    long first = bytes == 0 ? 0 : address;
    boolean readOnly = owner.isReadOnly();
    boolean mapped = BufferOwners.isMapped(owner);
    Runnable release = BufferOwners.hold(owner);
    long handle;
    try {
      handle =
          Receipts.lend(
              release,
              receipt ->
                  NativeOps.dbCreateExternalDataBuffer(
                      layout.length(), dtype.code(), host, first, readOnly, mapped, receipt));
    } catch (RuntimeException | Error e) {
      release.run();
      throw e;
    }
    return Internals.tensor(handle, layout);
  }

  /** The device whose ops address {@code space} directly. */
  public static Device deviceOf(MemorySpace space) {
    return space.kind().equals("device") ? space.devices().get(0) : Device.cpu();
  }
}
