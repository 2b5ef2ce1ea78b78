package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Receipts;
import dev.tandem.internal.lifetime.Region;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.memory.MemorySpace;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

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
    Layout layout = Layout.dense(shape.clone(), Order.C);
    long handle =
        Receipts.lend(
            release,
            receipt ->
                NativeOps.dbCreateExternalDataBuffer(
                    layout.length(), dtype.code(), space.id(), address, receipt));
    return Internals.tensor(Owner.of(handle), layout, deviceOf(space), false);
  }

  public static Tensor wrap(ByteBuffer direct, DType dtype, long[] shape) {
    if (!direct.isDirect()) {
      throw new IllegalArgumentException(
          "wrap: the buffer is not direct; Tensors.of copies an array");
    }
    if (dtype.byteSize() > 1 && direct.order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException(
          "wrap: the buffer is " + direct.order() + "; give it order(ByteOrder.nativeOrder())");
    }
    ByteBuffer bytes = direct.slice();
    long elements = bytes.capacity() / dtype.byteSize();
    Layout layout =
        Layout.dense(shape.length == 0 ? new long[] {elements} : shape.clone(), Order.C);
    if (layout.length() != elements || bytes.capacity() % dtype.byteSize() != 0) {
      throw new ShapeException(
          "wrap: "
              + bytes.capacity()
              + " bytes are not "
              + dtype.numpyName()
              + Arrays.toString(layout.shape()));
    }
    boolean mapped = BufferOwners.isMapped(direct);
    Runnable release = BufferOwners.hold(direct);
    long handle;
    try {
      handle =
          Receipts.lend(
              release,
              receipt ->
                  NativeOps.dbWrap(bytes, dtype.code(), bytes.isReadOnly(), mapped, receipt));
    } catch (RuntimeException | Error e) {
      release.run();
      throw e;
    }
    return Internals.tensor(handle, layout);
  }

  /** The device whose ops address {@code space} directly. */
  private static Device deviceOf(MemorySpace space) {
    return space.kind().equals("device") ? space.devices().get(0) : Device.cpu();
  }
}
