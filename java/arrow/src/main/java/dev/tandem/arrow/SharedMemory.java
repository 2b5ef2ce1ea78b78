package dev.tandem.arrow;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Lease;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import java.lang.ref.Reference;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.BufferLedger;
import org.apache.arrow.memory.ForeignAllocation;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/** Lets each library hold the other's memory. */
final class SharedMemory {
  /** Arrow has no public way to tell such memory. */
  private static final String FOREIGN = "org.apache.arrow.memory.ForeignAllocationManager";

  private SharedMemory() {}

  /** Some elements of a buffer, as a vector. A copy is read-only, so that no write is lost. */
  static Tensor tensorOver(ArrowBuf data, DType dtype, long start, long end) {
    long length = end - start;
    long offset = start * dtype.byteSize();
    if (length == 0
        || (data.memoryAddress() + offset) % dtype.byteSize() != 0
        || !(data.getReferenceManager() instanceof BufferLedger ledger)) {
      Tensor copy = copyOf(data, offset, dtype, length);
      return length == 0 ? copy : readOnly(copy);
    }
    ArrowBuf held = ledger.retain(data, new Holder(ledger.getAllocator()));
    Tensor tensor;
    try {
      long address = held.memoryAddress() + offset;
      tensor = Memory.adopt(MemorySpace.unpinnedHost(), address, held::close, dtype, length);
    } catch (RuntimeException | Error e) {
      held.close();
      throw e;
    }
    // What came through the C data interface is immutable, and may be a read-only mapping.
    boolean isForeign = ledger.getAllocationManager().getClass().getName().equals(FOREIGN);
    return isForeign ? readOnly(tensor) : tensor;
  }

  /**
   * A buffer with the elements of a vector: its own if Arrow may hold them, and else a copy's.
   *
   * @param elements a view of {@code source}, or a copy that nobody else has
   */
  static ArrowBuf bufferOver(Tensor elements, Tensor source, BufferAllocator allocator) {
    if (elements.length() == 0) {
      return allocator.getEmpty();
    }
    Owner hold = holdIfShareable(elements);
    if (hold == null) {
      Tensor copy = elements.dup(Device.cpu());
      return lend(copy, hold(copy), allocator);
    }
    try {
      if (Internals.owner(elements).identity() == Internals.owner(source).identity()) {
        Bulk.beginWrite("toVector", elements);
      }
    } catch (RuntimeException | Error e) {
      hold.close();
      throw e;
    }
    return lend(elements, hold, allocator);
  }

  private static @Nullable Owner holdIfShareable(Tensor elements) {
    // A trace's refusal is an IllegalStateException too, so it must come first.
    Internals.owner(elements).handle("toVector");
    // Sharing a device's tensor would make each of its later ops copy it there and back.
    if (!elements.isContiguous() || elements.isReadOnly() || elements.device() != Device.cpu()) {
      return null;
    }
    try {
      return hold(elements);
    } catch (IllegalStateException isMappedOrOnDevice) {
      return null;
    }
  }

  static Tensor readOnly(Tensor tensor) {
    return Internals.view(tensor, Internals.layout(tensor).sealed());
  }

  private static Tensor copyOf(ArrowBuf data, long offset, DType dtype, long length) {
    Tensor copy = Tensors.zeros(MemorySpace.unpinnedHost(), dtype, length);
    if (length > 0) {
      long bytes = length * dtype.byteSize();
      try (Lease lease = copy.leaseWritable()) {
        over(lease, bytes).setBytes(0, data, offset, bytes);
        Reference.reachabilityFence(lease);
      }
    }
    return copy;
  }

  /** Unlike a leased {@code ByteBuffer}, this leaves nothing for the garbage collector to free. */
  static ArrowBuf over(Lease lease, long bytes) {
    return new ArrowBuf(ReferenceManager.NO_OP, null, bytes, lease.address());
  }

  private static Owner hold(Tensor tensor) {
    return Owner.unscoped(Internals.owner(tensor).call("toVector", NativeOps::dbShare));
  }

  private static ArrowBuf lend(Tensor elements, Owner hold, BufferAllocator allocator) {
    try {
      int size = elements.dtype().byteSize();
      long address = hold.call("toVector", NativeOps::holdAddress) + elements.offset() * size;
      return allocator.wrapForeignAllocation(
          new ForeignAllocation(elements.length() * size, address) {
            @Override
            protected void release0() {
              hold.close();
            }
          });
    } catch (RuntimeException | Error e) {
      hold.close();
      throw e;
    }
  }

  /**
   * Holds a buffer for a tensor. Arrow moves a buffer's bytes to another of its holders when its
   * allocator lets go, so that allocator can then close, even if it is the root. Holders must name
   * the same root, but this one counts the bytes by itself.
   */
  private static final class Holder extends RootAllocator {
    private final BufferAllocator sharedRoot;

    Holder(BufferAllocator source) {
      // The listener has heard of the allocation, and must hear of the release.
      super(source.getListener(), Long.MAX_VALUE);
      sharedRoot = source.getRoot();
    }

    @Override
    public BufferAllocator getRoot() {
      return sharedRoot;
    }
  }
}
