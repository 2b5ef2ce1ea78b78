package dev.tandem.internal.exchange;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Buffers;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Cleanables;
import dev.tandem.internal.lifetime.Receipts;
import dev.tandem.internal.trace.Trace;
import dev.tandem.memory.MemorySpace;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;

/** One of DLPack's structs, by its address. {@code legacy} says that it has no version. */
public final class DlPackTensor {
  // Where `dlDescribe` puts each field. The shape follows, and then the strides if there are any.
  private static final int FIRST_ELEMENT = 0;
  private static final int READ_ONLY = 1;
  private static final int DEVICE_TYPE = 2;
  private static final int DEVICE_ID = 3;
  private static final int CODE = 4;
  private static final int BITS = 5;
  private static final int LANES = 6;
  private static final int RANK = 7;
  private static final int SHAPE = 8;

  private DlPackTensor() {}

  public static long export(Tensor tensor, boolean legacy) {
    Trace.refuse("export", "hands out memory that later calls would not use");
    long handle = Internals.owner(tensor).handle("export");
    boolean readOnly = tensor.isReadOnly();
    if (readOnly && legacy) {
      throw new IllegalArgumentException(
          "exportLegacy: the tensor is read-only, which only export can say; dup() is writable");
    } else if (!readOnly) {
      Bulk.beginWrite("export", tensor);
    }
    int dtype = tensor.dtype().code();
    int device = tensor.device().id();
    long[] layout = Internals.layout(tensor).toWords();
    long[] codes = DlPackCodes.of(tensor.device(), tensor.dtype());
    // All memory is freed with the class loader, and the consumer may outlive the application.
    Runnable unpin = Cleanables.pinLoader();
    try {
      return Receipts.lend(
          unpin,
          receipt ->
              NativeOps.dlExport(handle, dtype, layout, device, codes, readOnly, legacy, receipt));
    } catch (RuntimeException | Error e) {
      unpin.run();
      throw e;
    } finally {
      Reference.reachabilityFence(tensor);
    }
  }

  public static Tensor adopt(long address, boolean legacy) {
    // A failure can come before or after the backend has taken the memory.
    AtomicBoolean deleted = new AtomicBoolean();
    Runnable release =
        () -> {
          if (!deleted.getAndSet(true)) {
            delete(address, legacy);
          }
        };
    try {
      return over(NativeOps.dlDescribe(address, legacy), release);
    } catch (RuntimeException | Error e) {
      release.run();
      throw e;
    }
  }

  public static void delete(long address, boolean legacy) {
    NativeOps.dlDelete(address, legacy);
    // The deleter may have been Tandem's own, which calls no Java.
    NativeOps.deliverPostponed();
  }

  private static Tensor over(long[] words, Runnable release) {
    DType dtype = DlPackCodes.dtypeOf(words[CODE], words[BITS], words[LANES]);
    MemorySpace space = DlPackCodes.spaceOf((int) words[DEVICE_TYPE], (int) words[DEVICE_ID]);
    Layout layout = layoutOf(words);
    long lowest = words[FIRST_ELEMENT] - layout.offset() * dtype.byteSize();
    NativeOps.dlWait(Buffers.deviceOf(space).id());
    long address = layout.length() == 0 ? 0 : lowest;
    return Buffers.adopt(space, address, release, dtype, layout, words[READ_ONLY] != 0);
  }

  /** Its offset counts from the element with the lowest address. */
  private static Layout layoutOf(long[] words) {
    int rank = (int) words[RANK];
    long[] shape = Arrays.copyOfRange(words, SHAPE, SHAPE + rank);
    Layout dense = Layout.dense(shape, Order.C);
    if (words.length == SHAPE + rank || dense.length() == 0) {
      return dense;
    }
    long[] strides = Arrays.copyOfRange(words, SHAPE + rank, words.length);
    long offset = 0;
    long span = 1;
    try {
      for (int axis = 0; axis < rank; axis++) {
        // Producers put any number where the stride is never used.
        strides[axis] = shape[axis] == 1 ? dense.strides()[axis] : strides[axis];
        long reach = Math.multiplyExact(shape[axis] - 1, Math.absExact(strides[axis]));
        span = Math.addExact(span, reach);
        offset += strides[axis] < 0 ? reach : 0;
      }
    } catch (ArithmeticException overflow) {
      throw new ShapeException(
          "adopt: shape %s with strides %s reaches past every address"
              .formatted(Arrays.toString(shape), Arrays.toString(strides)));
    }
    return new Layout(shape, strides, offset);
  }
}
