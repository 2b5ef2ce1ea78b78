package dev.tandem;

import dev.tandem.internal.Bulk;
import dev.tandem.internal.HeldFiles;
import dev.tandem.internal.Holds;
import dev.tandem.internal.Internals;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.exchange.Segments;
import dev.tandem.internal.lifetime.Cleanables;
import dev.tandem.internal.lifetime.Owner;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Direct access to a tensor's elements on the host. It is an owner of their storage, and joins a
 * scope as a tensor does.
 *
 * <p>Opening a lease brings the host side up to date, and closing a writable one marks that side as
 * written. Meanwhile no device may write the buffer, or, if the lease is writable, read it.
 */
public final class Lease implements AutoCloseable {
  private final Owner hold;
  private final Owner storage;
  private final boolean writable;
  private final long offset;
  private final long length;
  private final DType dtype;

  /**
   * What a leased buffer and its views refer to. Being of our class loader, it also keeps the
   * memory for a buffer that outlives its application.
   */
  private static final class Anchor {}

  Lease(Tensor tensor, boolean writable) {
    if (writable) {
      Bulk.requireWritable("leaseWritable", tensor);
      Bulk.beginWrite("leaseWritable", tensor);
    }
    if (!tensor.isContiguous()) {
      throw new ShapeException(
          "lease: shape %s with strides %s is not C-contiguous; lease its dup()"
              .formatted(Arrays.toString(tensor.shape()), Arrays.toString(tensor.strides())));
    }
    this.writable = writable;
    this.length = tensor.length();
    this.offset = length == 0 ? 0 : tensor.offset();
    this.dtype = tensor.dtype();
    this.storage = Internals.owner(tensor).share("lease");
    try {
      this.hold = Owner.of((writable ? Holds.WRITABLE_LEASE : Holds.LEASE).open(storage, "lease"));
    } catch (RuntimeException e) {
      storage.close();
      throw e;
    }
  }

  /**
   * The elements as bytes. The memory is not reused until the buffer, and every view of it, has
   * been garbage collected, so it is safe to touch even after everything is closed. Until then it
   * counts against the limit and its budget, and a full one prompts a collection. In a hot loop,
   * reuse one leased tensor.
   *
   * @return a direct buffer in native order, which is read-only unless the lease is writable
   * @throws IllegalStateException if the elements take 2 GiB or more
   */
  public ByteBuffer bytes() {
    return firstBytes("bytes", length);
  }

  /**
   * The elements as a {@code java.lang.foreign.MemorySegment} of any size, on JDK 22 or later. Any
   * thread may use it, and it keeps the memory as {@link #bytes} does.
   *
   * @param <S> {@code MemorySegment}, which a library for Java 17 cannot name
   * @param type {@code MemorySegment.class}
   * @return a native segment, which is read-only unless the lease is writable
   * @throws UnsupportedOperationException on an earlier JDK
   */
  public <S> S segment(Class<S> type) {
    Segments.check("segment", type);
    long bytes = length * dtype.byteSize();
    ByteBuffer start = firstBytes("segment", bytes > Bulk.LONGEST_ARRAY ? 1 : length);
    return type.cast(Segments.over(start, bytes));
  }

  private ByteBuffer firstBytes(String use, long elements) {
    Anchor anchor = new Anchor();
    ByteBuffer bytes =
        hold.call(
            use, handle -> NativeOps.holdBytes(handle, dtype.code(), offset, elements, anchor));
    long exposed = hold.call(use, NativeOps::holdExpose);
    Cleanables.tie(anchor, exposed);
    HeldFiles.share(exposed, storage.identity());
    return (writable ? bytes : bytes.asReadOnlyBuffer()).order(ByteOrder.nativeOrder());
  }

  /**
   * {@return the address of the first element, which is valid while this lease is open and
   * reachable}
   */
  @RawAddress
  public long address() {
    return hold.call("address", NativeOps::holdAddress) + offset * dtype.byteSize();
  }

  /** {@return whether it, or its scope, was closed} */
  public boolean isClosed() {
    return hold.isClosed();
  }

  /**
   * Lets it outlive this thread's innermost scope, as {@link Tensor#keep()} does.
   *
   * @return this lease
   */
  public Lease keep() {
    hold.keep();
    storage.keep();
    return this;
  }

  /**
   * {@return this lease, which lives until {@code scope} closes} See {@link Tensor#keep(Scope)}.
   */
  public Lease keep(Scope scope) {
    Internals.keep(hold, scope);
    Internals.keep(storage, scope);
    return this;
  }

  /**
   * Takes it out of all scopes.
   *
   * @return this lease
   */
  public Lease detach() {
    hold.detach();
    storage.detach();
    return this;
  }

  /**
   * Ends the lease. Closing twice is fine.
   *
   * @throws IllegalStateException if the elements are in a mapped file that was truncated or whose
   *     disk failed, so that reads may have been wrong and writes lost
   */
  @Override
  public void close() {
    try {
      hold.close();
    } finally {
      storage.close();
    }
  }
}
