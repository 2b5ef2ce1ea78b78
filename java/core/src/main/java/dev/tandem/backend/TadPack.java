package dev.tandem.backend;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.lifetime.Tracing;

/**
 * The shape info and the offsets of an array's tensors along dimensions (TADs).
 *
 * <p>Packs come from a bounded cache. A registry keeps each open pack alive after the cache has
 * dropped it. A pack joins a scope as a tensor does.
 */
public final class TadPack implements AutoCloseable {
  private static final String USE = "TadPack";

  private final Owner owner;
  private final Throwable origin = new Throwable();

  private TadPack(Owner owner) {
    this.owner = owner;
  }

  /**
   * {@return the pack of an array}
   *
   * @param parent the array's shape info
   * @param dims the axes that each sub-tensor keeps; negative values count from the end, and none
   *     means the whole array
   */
  public static TadPack of(ShapeInfo parent, int... dims) {
    return new TadPack(
        Owner.of(NativeOps.tadOnlyShapeInfo(parent.toLongArray(), Layout.widen(dims))));
  }

  /** Empties the cache. Open packs live on. */
  public static void clearCache() {
    NativeOps.clearTadCache();
  }

  /** Closes every open pack. */
  public static void clearRegistry() {
    NativeOps.clearTadPackRegistry();
  }

  /** {@return how many sub-tensors there are} */
  public long numberOfTads() {
    return owner.call(USE, NativeOps::getNumberOfTads);
  }

  /** {@return the length of {@link #primaryShapeInfo}} */
  public int shapeInfoLength() {
    return primaryShapeInfo().length;
  }

  /** {@return the shape info of each sub-tensor, which has its parent's strides} */
  public long[] primaryShapeInfo() {
    return owner.call(USE, NativeOps::getPrimaryShapeInfo);
  }

  /**
   * {@return where each sub-tensor starts, in elements, with the last of the other axes fastest}
   */
  public long[] primaryOffsets() {
    long[] offsets = new long[Bulk.arrayLength(numberOfTads())];
    owner.run(USE, pack -> NativeOps.getPrimaryOffsets(pack, 0, offsets));
    return offsets;
  }

  /**
   * {@return a new owner of {@link #primaryShapeInfo} as a read-only INT64 buffer}
   *
   * @param device where it is current; it counts in that device's constant bytes
   */
  public InteropDataBuffer specialShapeInfo(Device device) {
    return buffer(owner.call(USE, pack -> NativeOps.getSpecialShapeInfo(pack, device.id())));
  }

  /**
   * {@return a new owner of {@link #primaryOffsets} as a read-only INT64 buffer}
   *
   * @param device where it is current; it counts in that device's constant bytes
   */
  public InteropDataBuffer specialOffsets(Device device) {
    return buffer(owner.call(USE, pack -> NativeOps.getSpecialOffsets(pack, device.id())));
  }

  private static InteropDataBuffer buffer(long handle) {
    return Internals.buffer(Owner.of(handle));
  }

  /** {@return the stack that asked for this pack} */
  public String stackTrace() {
    owner.run(USE, NativeOps::getNumberOfTads);
    return Tracing.lines(origin);
  }

  /** {@return whether it, or its scope, was closed} */
  public boolean isClosed() {
    return owner.isClosed();
  }

  /**
   * Lets it outlive this thread's innermost scope, as {@link Tensor#keep()} does.
   *
   * @return this pack
   */
  public TadPack keep() {
    owner.keep();
    return this;
  }

  /** {@return this pack, which lives until {@code scope} closes} See {@link Tensor#keep(Scope)}. */
  public TadPack keep(Scope scope) {
    Internals.keep(owner, scope);
    return this;
  }

  /**
   * Takes it out of all scopes.
   *
   * @return this pack
   */
  public TadPack detach() {
    owner.detach();
    return this;
  }

  /** Takes it out of the registry. Closing twice is fine. */
  @Override
  public void close() {
    owner.close();
  }
}
