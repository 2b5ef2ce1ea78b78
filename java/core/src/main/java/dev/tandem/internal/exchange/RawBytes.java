package dev.tandem.internal.exchange;

import dev.tandem.DType;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Buffers;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Reshaping;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.internal.trace.Trace;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Copies the bits of elements from and to Java's bytes. What must be swapped, or is neither a plain
 * array nor worth wrapping, passes through a chunk on the heap.
 */
public final class RawBytes {
  /** It stays in the cache between its two copies. */
  private static final int CHUNK_BYTES = 32 << 10;

  private RawBytes() {}

  /** The remaining bytes, which are in the buffer's order. Its position stays. */
  public static Tensor tensorOf(ByteBuffer source, DType dtype, long[] shape) {
    ByteBuffer bytes = source.slice().order(source.order());
    int length = bytes.capacity();
    long[] sizes = Reshaping.ofBytes("copyOf", length, dtype, shape);
    if (isWorthWrapping(bytes, dtype)) {
      try (Cancellation.Shield shield = Cancellation.shield();
          Tensor wrapped = Buffers.wrap(bytes, dtype, sizes)) {
        return wrapped.dup();
      }
    }
    Tensor tensor = Zeros.onHost(dtype, sizes);
    try {
      if (isPlain(bytes, dtype) && dtype != DType.BOOL) {
        move(tensor, 0, bytes, length, false);
        return tensor;
      }
      ByteBuffer chunk = chunkFor(tensor);
      for (int done = 0, count; done < length; done += count) {
        count = Math.min(chunk.capacity(), length - done);
        reorder(bytes.slice(done, count).order(bytes.order()), chunk.clear(), dtype);
        if (dtype == DType.BOOL) {
          makeZeroOrOne(chunk);
        }
        move(tensor, done, chunk, count, false);
      }
      return tensor;
    } catch (RuntimeException | Error e) {
      tensor.close();
      throw e;
    }
  }

  /** The elements in C order, little-endian. */
  public static byte[] toArray(Tensor tensor) {
    String op = "toRawBytes";
    int size = tensor.dtype().byteSize();
    if (tensor.length() > Bulk.LONGEST_ARRAY / size) {
      throw new ShapeException(
          "%s: %d elements of %s are more bytes than a Java array holds"
              .formatted(op, tensor.length(), tensor.dtype().numpyName()));
    }
    byte[] array = new byte[(int) tensor.length() * size];
    read(op, tensor, ByteBuffer.wrap(array).order(ByteOrder.LITTLE_ENDIAN));
    return array;
  }

  /** Puts the elements at the target's position, in its byte order, and moves that past them. */
  public static void read(String op, Tensor tensor, ByteBuffer target) {
    DType dtype = tensor.dtype();
    ByteBuffer bytes = target.slice().order(target.order());
    if (bytes.isReadOnly()) {
      throw new IllegalArgumentException(op + ": the buffer is read-only");
    } else if (tensor.length() > bytes.capacity() / dtype.byteSize()) {
      throw new ShapeException(
          "%s: the buffer has room for %d bytes, which is too few for %d elements of %s"
              .formatted(op, bytes.capacity(), tensor.length(), dtype.numpyName()));
    }
    int length = (int) tensor.length() * dtype.byteSize();
    Bulk.readDense(op, tensor, dtype, dense -> copyOut(dense, bytes, length));
    target.position(target.position() + length);
  }

  private static void copyOut(Tensor dense, ByteBuffer bytes, int length) {
    if (isPlain(bytes, dense.dtype())) {
      move(dense, 0, bytes, length, true);
      return;
    }
    ByteBuffer chunk = chunkFor(dense);
    // The buffer may be over the tensor's own memory, which is then copied as memmove would.
    boolean backwards = length > chunk.capacity() && liesAfter(bytes, dense);
    for (int done = 0, count; done < length; done += count) {
      count = Math.min(chunk.capacity(), length - done);
      int at = backwards ? length - done - count : done;
      move(dense, at, chunk, count, true);
      reorder(chunk.clear().limit(count), bytes.position(at), dense.dtype());
    }
  }

  /** Whether the buffer begins inside the tensor's elements. */
  private static boolean liesAfter(ByteBuffer bytes, Tensor dense) {
    if (!bytes.isDirect()) {
      return false;
    }
    int size = dense.dtype().byteSize();
    long base = Internals.owner(dense).ask("copyRawBytesTo", NativeOps::dbPrimaryBuffer);
    long distance = NativeOps.addressOf(bytes) - (base + dense.offset() * size);
    return distance > 0 && distance < dense.length() * size;
  }

  /** Room for a whole number of the tensor's elements, in native order. */
  static ByteBuffer chunkFor(Tensor tensor) {
    int size = tensor.dtype().byteSize();
    int elements = (int) Math.min(Math.max(tensor.length(), 1), CHUNK_BYTES / size);
    return ByteBuffer.allocate(elements * size).order(ByteOrder.nativeOrder());
  }

  /**
   * Copies between a heap buffer's first bytes and a contiguous tensor's bytes from {@code skipped}
   * on.
   */
  static void move(Tensor tensor, long skipped, ByteBuffer heap, int length, boolean toArray) {
    long handle = Internals.owner(tensor).handle(toArray ? "copyRawBytesTo" : "copyOf");
    long offset = Pairs.offsetOf(tensor) + skipped / tensor.dtype().realType().byteSize();
    NativeOps.dbCopyBits(handle, offset, heap.array(), heap.arrayOffset(), length, toArray);
    Reference.reachabilityFence(tensor);
  }

  /** A kernel copies once, on several threads. A trace takes no wrapped memory. */
  private static boolean isWorthWrapping(ByteBuffer bytes, DType dtype) {
    return bytes.capacity() > 2 * CHUNK_BYTES
        && bytes.isDirect()
        && isNative(bytes, dtype)
        && bytes.alignmentOffset(0, dtype.byteSize()) == 0
        && dtype != DType.BOOL
        && Trace.current() == null;
  }

  private static boolean isPlain(ByteBuffer bytes, DType dtype) {
    return bytes.hasArray() && isNative(bytes, dtype);
  }

  private static boolean isNative(ByteBuffer bytes, DType dtype) {
    return dtype.byteSize() == 1 || bytes.order() == ByteOrder.nativeOrder();
  }

  /**
   * Copies what remains of {@code from}. The views swap each number's bytes if the orders differ.
   */
  private static void reorder(ByteBuffer from, ByteBuffer to, DType dtype) {
    switch (from.order() == to.order() ? 1 : dtype.realType().byteSize()) {
      case 1 -> to.put(from);
      case 2 -> to.asShortBuffer().put(from.asShortBuffer());
      case 4 -> to.asIntBuffer().put(from.asIntBuffer());
      default -> to.asLongBuffer().put(from.asLongBuffer());
    }
  }

  private static void makeZeroOrOne(ByteBuffer heap) {
    byte[] truths = heap.array();
    for (int i = heap.arrayOffset(); i < truths.length; i++) {
      truths[i] = (byte) (((truths[i] & 0xff) + 0xff) >> 8);
    }
  }
}
