package dev.tandem;

import dev.tandem.backend.InteropDataBuffer;
import dev.tandem.backend.Locality;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Framework;
import dev.tandem.internal.HtmlTable;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.NeedsTensorSerializer;
import dev.tandem.internal.Printer;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.trace.Trace;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.lang.ref.Reference;

/**
 * An n-dimensional array in native memory. Its methods have NumPy's meaning, and are grouped in the
 * interfaces that it implements.
 *
 * <p>Every call returns a new owner of some storage, except the in-place and {@code out} forms,
 * {@code assign}, {@code keep} and {@link #detach}. Storage lives while any owner does. An owner
 * ends by {@link #close}, by its {@link Scope}, or at last by the garbage collector.
 *
 * <p>Threads may share a tensor. A race on its elements gives unspecified values, never a crash.
 * {@code equals} is identity.
 */
public final class Tensor
    implements AutoCloseable,
        Serializable,
        AlongDimensions,
        Arithmetic<Tensor>,
        ArithmeticInPlace,
        ArrayAccess,
        Comparisons<Tensor>,
        ComparisonsInto,
        ComplexViews,
        Copies,
        ElementAccess,
        Equality,
        Formulas,
        Functions<Tensor>,
        FunctionsInPlace,
        Indexing,
        Logic<Tensor>,
        LogicInPlace,
        NanReductions<Tensor>,
        Products,
        Reductions<Tensor>,
        Scans,
        Series,
        Shaping,
        Sorting,
        SpecialFunctions<Tensor>,
        SpecialFunctionsInPlace,
        Statistics<Tensor>,
        Summaries,
        Views {

  static {
    Internals.install(
        Internals.TensorAccess.class,
        new Internals.TensorAccess() {
          @Override
          public Tensor make(
              Owner owner, int dtypeCode, Layout layout, Device device, boolean view) {
            return new Tensor(owner, dtypeCode, layout, device, view);
          }

          @Override
          public int dtypeCode(Tensor tensor) {
            return tensor.dtypeCode;
          }

          @Override
          public Owner owner(Tensor tensor) {
            return tensor.owner;
          }

          @Override
          public Layout layout(Tensor tensor) {
            return tensor.layout;
          }
        });
  }

  private static final String RAW = "hands out memory that later calls would not use";

  private static final long serialVersionUID = 1;

  private final transient Owner owner;
  private final transient Layout layout;
  private final transient Device device;
  private final transient boolean view;

  /** It is that of the storage, unless one of the two is complex and the other is its parts'. */
  private final transient byte dtypeCode;

  /** For code that walks fields. Kryo goes by name, and must meet this one before any other. */
  @SuppressWarnings("UnusedVariable")
  private final NeedsTensorSerializer barrier;

  private Tensor(Owner owner, int dtypeCode, Layout layout, Device device, boolean view) {
    this.owner = owner;
    this.dtypeCode = (byte) dtypeCode;
    this.layout = layout;
    this.device = device;
    this.view = view;
    this.barrier = Framework.PRESENT.barrierOf(this);
  }

  /** {@return the type of the elements} */
  public DType dtype() {
    return DTypes.ofCode(dtypeCode);
  }

  /** {@return the size of each axis} */
  public long[] shape() {
    return layout.shape().clone();
  }

  /** {@return the step along each axis, in elements} */
  public long[] strides() {
    return layout.strides().clone();
  }

  /** {@return where the first element lies in {@link #buffer}, in elements of this dtype} */
  public long offset() {
    return layout.offset();
  }

  /** {@return the number of axes} */
  public int rank() {
    return layout.rank();
  }

  /**
   * {@return the size of one axis}
   *
   * @param axis negative values count from the end
   */
  public long size(int axis) {
    return layout.shape()[Layout.axis("size", axis, layout.rank())];
  }

  /** {@return the number of elements} */
  public long length() {
    return layout.length();
  }

  /** {@return whether it was made as a view of another tensor or of a buffer} */
  public boolean isView() {
    return view;
  }

  /** {@return whether the elements are adjacent in C order} */
  public boolean isContiguous() {
    return layout.isContiguous();
  }

  /**
   * {@return whether writes are refused} That is so for read-only and constant memory, and for a
   * broadcast, sliding windows, and their views.
   */
  public boolean isReadOnly() {
    return owner.ask("isReadOnly", NativeOps::dbIsReadOnly) || layout.isReadOnly();
  }

  /** {@return where its ops run} */
  public Device device() {
    return device;
  }

  /** {@return which sides of its buffer hold the current data} */
  public Locality locality() {
    return Locality.ofCode(owner.call("locality", NativeOps::dbLocality));
  }

  /** {@return whether it, or its scope, was closed} */
  public boolean isClosed() {
    return owner.isClosed();
  }

  /**
   * Another owner of the same buffer, whose ops run on {@code target}. Nothing is copied now: the
   * whole buffer moves when a stale side is read. Wrapped, adopted, mapped and shared memory moves
   * in each op instead, and {@link #dup(Device)} makes a copy that stays.
   *
   * @param target where ops are to run
   * @return the new owner
   * @throws DeviceException if the buffer's special side is on another device; use {@link
   *     #dup(Device)} then
   */
  public Tensor to(Device target) {
    if (target != Device.cpu()) {
      owner.checkOpen("to");
      NativeOps.dbAttach(owner.identity(), target.id());
      Reference.reachabilityFence(this);
    }
    return Internals.share("to", this, layout, target, view);
  }

  /** {@return a new owner of its whole buffer} That keeps its dtype under {@link ComplexViews}. */
  public InteropDataBuffer buffer() {
    Trace.refuse("buffer", RAW);
    return Internals.buffer(owner.share("buffer"));
  }

  /** {@return an expression that reads it, on which ops are recorded and later run in one pass} */
  public Expr lazy() {
    return Expr.leaf(this);
  }

  /**
   * Opens the elements for reading on the host, without a copy.
   *
   * @return the lease, which is an owner too
   * @throws ShapeException if the tensor is not C-contiguous
   */
  public Lease lease() {
    Trace.refuse("lease", RAW);
    return new Lease(this, false);
  }

  /**
   * Opens the elements for writing on the host, without a copy.
   *
   * @return the lease, which is an owner too
   * @throws ShapeException if the tensor is not C-contiguous
   */
  public Lease leaseWritable() {
    Trace.refuse("leaseWritable", RAW);
    return new Lease(this, true);
  }

  /**
   * Lets it outlive this thread's innermost scope. If that scope owns it, it moves to the one
   * around that, or out of all scopes if there is none. Any other tensor stays where it is, so it
   * is safe to keep a result that may be an argument, as that of {@code x.addi(1)} is.
   *
   * @return this tensor
   */
  public Tensor keep() {
    owner.keep();
    return this;
  }

  /**
   * Lets it live until {@code scope} closes. It moves there, unless it is in no scope or in one
   * around that.
   *
   * @param scope any open scope, also another thread's
   * @return this tensor
   * @throws ClosedException if that scope is closed
   */
  public Tensor keep(Scope scope) {
    Internals.keep(owner, scope);
    return this;
  }

  /**
   * Takes it out of all scopes, for a cache or a loop's state.
   *
   * @return this tensor
   */
  public Tensor detach() {
    owner.detach();
    Framework.PRESENT.detached(this);
    return this;
  }

  /** Serializes the dtype, shape and elements. They come back in C order, on the CPU. */
  private Object writeReplace() {
    return new SerialTensor(this);
  }

  @SuppressWarnings("UnusedVariable")
  private void readObject(ObjectInputStream in) throws InvalidObjectException {
    throw new InvalidObjectException("a tensor is read only through its serialized form");
  }

  /** Ends this owner. Views and other owners are not affected, and closing twice is fine. */
  @Override
  public void close() {
    if (!Framework.PRESENT.isDroppingCache()) {
      owner.close();
    }
  }

  /** {@return the tensor as text, by {@link Tandem#printOptions}} */
  @Override
  public String toString() {
    return toString(Tandem.printOptions());
  }

  /** {@return the tensor as NumPy's {@code repr} writes an array, with its shape and dtype} */
  public String toString(PrintOptions options) {
    return Printer.print(this, options);
  }

  /** {@return the tensor as HTML, by {@link Tandem#printOptions}} Notebooks show this. */
  public String toHtml() {
    return toHtml(Tandem.printOptions());
  }

  /** {@return a table of the elements that the text shows, as an element for a web page} */
  public String toHtml(PrintOptions options) {
    return HtmlTable.of(this, options);
  }
}
