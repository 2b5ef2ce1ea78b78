package dev.tandem.backend;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.RawAddress;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Scopes;
import dev.tandem.internal.lifetime.Tracing;
import dev.tandem.internal.ops.Reshaping;
import dev.tandem.memory.MemorySpace;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Elements with a primary (host) and a special (device) side, kept in step by ticks.
 *
 * <p>A side is current when it was read or written after the other side's last write. A sync copies
 * only to a stale side. Tensors sync and tick by themselves; the sync and tick methods here are for
 * code that uses the addresses.
 *
 * <p>Ticks cannot see what another owner does. So if one side is wrapped, adopted, mapped, external
 * or shared, ops always read and write that side, and a sync from it always copies.
 *
 * <p>A buffer is an owner of its storage, and joins a scope as a tensor does. Views share the
 * storage and its ticks. The methods that replace memory throw {@link IllegalStateException} while
 * the storage is in use by a call, leased or locked, and on a mapped file.
 */
public final class InteropDataBuffer implements AutoCloseable {
  /** The length of a buffer that is not a view, and so follows its storage's. */
  private static final long WHOLE = -1;

  /** The owners that were marked constant, which stay open for good. */
  private static final Set<Owner> CONSTANTS = ConcurrentHashMap.newKeySet();

  static {
    Internals.install(
        Internals.BufferAccess.class, owner -> new InteropDataBuffer(owner, 0, WHOLE));
  }

  private final Owner owner;
  private final long start;
  private final long window;

  private InteropDataBuffer(Owner owner, long start, long window) {
    this.owner = owner;
    this.start = start;
    this.window = window;
  }

  /**
   * {@return a buffer of zeros, whose special side is on the best GPU, or else on virtual device 0}
   *
   * @param elements how many
   * @param dtype their type
   * @param allocateBoth false leaves the special side until it is needed
   */
  public static InteropDataBuffer allocate(long elements, DType dtype, boolean allocateBoth) {
    return allocate(elements, dtype, accelerator(), allocateBoth);
  }

  /**
   * {@return a buffer of zeros}
   *
   * @param elements how many
   * @param dtype their type
   * @param device where the special side is; the CPU for none
   * @param allocateBoth false leaves the special side until it is needed
   */
  public static InteropDataBuffer allocate(
      long elements, DType dtype, Device device, boolean allocateBoth) {
    int host = MemorySpace.unpinnedHost().id();
    return finish(
        NativeOps.allocateDataBuffer(elements, dtype.code(), host, Scopes.policy()),
        buffer -> {
          buffer.owner.run("allocate", handle -> NativeOps.dbAttach(handle, device.id()));
          if (allocateBoth && device != Device.cpu()) {
            // The new side is zeros too, so it is current without a copy.
            buffer.tickDeviceRead();
          }
        });
  }

  /**
   * A buffer over the caller's memory, which Tandem never frees. Each side that is given is
   * current. If only one is given, every op uses it. If both are, the caller ticks its own writes.
   *
   * @param elements how many
   * @param dtype their type
   * @param primary an address on the host, or 0
   * @param special an address on the best GPU, or else on virtual device 0; or 0
   * @return the buffer
   */
  @RawAddress
  public static InteropDataBuffer external(long elements, DType dtype, long primary, long special) {
    boolean deviceOnly = primary == 0 && special != 0;
    MemorySpace space = deviceOnly ? MemorySpace.device(accelerator()) : MemorySpace.unpinnedHost();
    return finish(
        NativeOps.dbCreateExternalDataBuffer(
            elements, dtype.code(), space.id(), deviceOnly ? special : primary, false, false, 0),
        buffer -> {
          buffer.owner.run("external", handle -> NativeOps.dbAttach(handle, accelerator().id()));
          if (primary != 0 && special != 0) {
            buffer.setSpecial(special, elements);
            buffer.tickHostRead();
          }
        });
  }

  private static Device accelerator() {
    return Device.best() == Device.cpu() ? Device.virtual(0) : Device.best();
  }

  private static InteropDataBuffer finish(long handle, Consumer<InteropDataBuffer> setUp) {
    InteropDataBuffer buffer = new InteropDataBuffer(Owner.of(handle), 0, WHOLE);
    try {
      setUp.accept(buffer);
      return buffer;
    } catch (RuntimeException e) {
      buffer.close();
      throw e;
    }
  }

  /**
   * {@return a new owner of some of the elements}
   *
   * @param offset the first element
   * @param length how many
   */
  public InteropDataBuffer view(long offset, long length) {
    Objects.checkFromIndexSize(offset, length, length());
    return new InteropDataBuffer(owner.share("view"), start + offset, length);
  }

  /**
   * {@return a C-ordered tensor on the CPU, over the first elements}
   *
   * @param shape none for a vector of all the elements; with a size of -1, it takes all of them too
   */
  public Tensor asTensor(long... shape) {
    boolean takesAll = shape.length == 0 || Arrays.stream(shape).anyMatch(size -> size == -1);
    long[] sizes = takesAll ? Reshaping.ofData("asTensor", length(), shape) : shape.clone();
    return tensor(Layout.dense(sizes, Order.C));
  }

  /**
   * {@return a tensor on the CPU, over some of the elements}
   *
   * @param info its shape and strides; the dtype must be this buffer's
   * @param offset its first element
   */
  public Tensor asTensor(ShapeInfo info, long offset) {
    if (info.dtype() != dtype()) {
      throw new DTypeException(
          "asTensor: a buffer of " + dtype().numpyName() + " cannot be " + info);
    }
    return tensor(new Layout(info.shape(), info.strides(), offset));
  }

  private Tensor tensor(Layout layout) {
    NativeOps.checkLayout(layout.toWords(), length());
    Layout placed = layout.at(start + layout.offset());
    return Internals.tensor(owner.share("asTensor"), placed, Device.cpu(), true);
  }

  /** {@return the number of elements} */
  public long length() {
    long whole = owner.call("length", NativeOps::dbBufferLength);
    return window == WHOLE ? whole : window;
  }

  /** {@return the type of the elements} */
  public DType dtype() {
    return DTypes.ofHandle(owner.identity());
  }

  /** {@return how many open buffers, tensors and leases own the storage} */
  public int useCount() {
    return owner.owners("useCount");
  }

  /** {@return which sides are current} */
  public Locality locality() {
    return Locality.ofCode(owner.call("locality", NativeOps::dbLocality));
  }

  /**
   * {@return the {@linkplain Device#id id} of the special side's device, or the CPU's if it has
   * none}
   */
  public int deviceId() {
    return owner.call("deviceId", NativeOps::dbDeviceId);
  }

  /**
   * Moves the special side to another device, with its data.
   *
   * @param id a {@linkplain Device#id device's id}; the CPU's brings the data home and drops that
   *     side
   */
  public void setDeviceId(int id) {
    owner.run("setDeviceId", handle -> NativeOps.dbSetDeviceId(handle, Device.byId(id).id()));
  }

  /** Allocates the primary side if it is missing. That does not make it current. */
  public void allocatePrimary() {
    owner.run("allocatePrimary", NativeOps::dbAllocatePrimaryBuffer);
  }

  /** Allocates the special side if it is missing. That does not make it current. */
  public void allocateSpecial() {
    owner.run("allocateSpecial", NativeOps::dbAllocateSpecialBuffer);
  }

  /**
   * Grows the buffer, keeping its contents and adding zeros. Its views and tensors stay valid, but
   * its addresses change.
   *
   * @param elements the new length; a smaller one changes nothing
   * @throws IllegalStateException on a view, or on mapped, wrapped or external memory
   */
  public void expand(long elements) {
    whole("expand").run("expand", handle -> NativeOps.dbExpand(handle, elements));
  }

  /** Copies to the primary side if it is stale, and ticks a read of it. */
  public void syncToPrimary() {
    owner.run("syncToPrimary", NativeOps::dbSyncToPrimary);
  }

  /** Copies to the special side if it is stale, and ticks a read of it. */
  public void syncToSpecial() {
    owner.run("syncToSpecial", NativeOps::dbSyncToSpecial);
  }

  /** Declares the primary side current without a copy, even if it was stale. */
  public void tickHostRead() {
    owner.run("tickHostRead", NativeOps::dbTickHostRead);
  }

  /** Declares that only the primary side is current, even if it was stale. */
  public void tickHostWrite() {
    owner.run("tickHostWrite", NativeOps::dbTickHostWrite);
  }

  /** Declares the special side current without a copy, even if it was stale. */
  public void tickDeviceRead() {
    owner.run("tickDeviceRead", NativeOps::dbTickDeviceRead);
  }

  /** Declares that only the special side is current, even if it was stale. */
  public void tickDeviceWrite() {
    owner.run("tickDeviceWrite", NativeOps::dbTickDeviceWrite);
  }

  /** {@return the first element's address on the primary side, or 0 if that is not allocated} */
  @RawAddress
  public long primaryAddress() {
    return address(owner.call("primaryAddress", NativeOps::dbPrimaryBuffer));
  }

  /**
   * Makes the caller's memory the primary side, and the only current one. Tandem never frees it.
   *
   * @param address aligned for the dtype
   * @param elements how many are there, which becomes the buffer's length
   */
  @RawAddress
  public void setPrimary(long address, long elements) {
    whole("setPrimary")
        .run("setPrimary", handle -> NativeOps.dbSetPrimaryBuffer(handle, address, elements));
  }

  /** {@return the first element's address on the special side, or 0 if that is not allocated} */
  @RawAddress
  public long specialAddress() {
    return address(owner.call("specialAddress", NativeOps::dbSpecialBuffer));
  }

  /**
   * Makes the caller's memory the special side, and the only current one. Tandem never frees it.
   *
   * @param address aligned for the dtype
   * @param elements how many are there, which becomes the buffer's length
   */
  @RawAddress
  public void setSpecial(long address, long elements) {
    whole("setSpecial")
        .run("setSpecial", handle -> NativeOps.dbSetSpecialBuffer(handle, address, elements));
  }

  private long address(long base) {
    return base == 0 ? 0 : base + start * dtype().byteSize();
  }

  private Owner whole(String use) {
    if (window != WHOLE) {
      throw new IllegalStateException(use + ": a view cannot replace the memory of its buffer");
    }
    return owner;
  }

  /**
   * Makes the storage read-only, and keeps it for the life of the process: this object ignores
   * {@link #close} and scopes from now on. The storage counts in {@code
   * Memory.cachedConstantBytes}, and no longer as live.
   */
  public void markConstant() {
    owner.run("markConstant", NativeOps::dbMarkConstant);
    owner.detach();
    CONSTANTS.add(owner);
  }

  /** {@return the stack that made the storage, if {@code Memory.setTracing} was on then} */
  public String allocationTrace() {
    Throwable origin = Tracing.origin(owner.handle("allocationTrace"));
    return origin == null
        ? "not traced; turn on Memory.setTracing or -Dtandem.trace=true"
        : Tracing.lines(origin);
  }

  /** {@return whether it, or its scope, was closed} */
  public boolean isClosed() {
    return owner.isClosed();
  }

  /**
   * Lets it outlive this thread's innermost scope, as {@link Tensor#keep()} does.
   *
   * @return this buffer
   */
  public InteropDataBuffer keep() {
    owner.keep();
    return this;
  }

  /**
   * {@return this buffer, which lives until {@code scope} closes} See {@link Tensor#keep(Scope)}.
   */
  public InteropDataBuffer keep(Scope scope) {
    Internals.keep(owner, scope);
    return this;
  }

  /**
   * Takes it out of all scopes.
   *
   * @return this buffer
   */
  public InteropDataBuffer detach() {
    owner.detach();
    return this;
  }

  /** Ends this owner, unless it is constant. Closing twice is fine. */
  @Override
  public void close() {
    if (!CONSTANTS.contains(owner)) {
      owner.close();
    }
  }

  @Override
  public String toString() {
    String facts = isClosed() ? "closed" : length() + " elements, " + locality();
    return "InteropDataBuffer(" + dtype().numpyName() + ", " + facts + ")";
  }
}
