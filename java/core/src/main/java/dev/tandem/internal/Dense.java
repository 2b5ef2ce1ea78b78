package dev.tandem.internal;

import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Runs elementwise ops and matrix products, by a short way with primitives alone when the operands
 * are small and contiguous, and broadcast simply or not at all. An operand is a tensor, a {@code
 * Double} or a {@code Long}.
 */
public final class Dense {
  private Dense() {}

  public static Tensor unary(Op op, Tensor a) {
    Layout layout = Internals.layout(a);
    if (suits(a, layout)) {
      Region region = Scopes.innermost();
      long handle =
          NativeOps.execDenseUnary(
              op.id(), handle(op, a), layout.offset(), layout.length(), Region.policyOf(region));
      Reference.reachabilityFence(a);
      if (handle != 0) {
        return result(op, handle, region, layout);
      }
    }
    return Call.of(op).input(a).run();
  }

  /** At least one operand is a tensor. */
  public static Tensor binary(Op op, Object a, Object b) {
    Layout layout = Internals.layout((Tensor) (a instanceof Tensor ? a : b));
    if (suits(a, layout) && suits(b, layout)) {
      Region region = Scopes.innermost();
      long handle =
          NativeOps.execDenseBinary(
              op.id(),
              handle(op, a),
              word(a),
              handle(op, b),
              word(b),
              layout.length(),
              Region.policyOf(region));
      Reference.reachabilityFence(a);
      Reference.reachabilityFence(b);
      if (handle != 0) {
        return result(op, handle, region, layout);
      }
    }
    Tensor result = a instanceof Tensor x && b instanceof Tensor y ? broadcast(op, x, y) : null;
    return result != null ? result : Call.of(op).operand(a).operand(b).run();
  }

  /** The short way if {@code b} repeats along the first axes of {@code a}, or along its last. */
  private static @Nullable Tensor broadcast(Op op, Tensor a, Tensor b) {
    Layout whole = Internals.layout(a);
    Layout part = Internals.layout(b);
    int lead = whole.rank() - part.rank();
    if (lead < 0
        || a.dtype() != b.dtype()
        || whole.length() * a.dtype().byteSize() > SmallShape.LARGEST
        || !suits(a, whole)
        || !suits(b, part)) {
      return null;
    }
    boolean repeats = false;
    boolean varies = false;
    boolean isRow = true;
    boolean isColumn = true;
    for (int axis = 0; axis < whole.rank(); axis++) {
      long size = axis < lead ? 1 : part.shape()[axis - lead];
      if (size != whole.shape()[axis]) {
        if (size != 1) {
          return null;
        }
        repeats = true;
        isRow &= !varies;
      } else if (size != 1) {
        varies = true;
        isColumn &= !repeats;
      }
    }
    if ((!isRow && !isColumn) || (!repeats && lead == 0)) {
      return null;
    }
    long times = whole.length() / part.length();
    Region region = Scopes.innermost();
    long handle =
        NativeOps.execDenseBroadcast(
            op.id(),
            handle(op, a),
            whole.offset(),
            handle(op, b),
            part.offset(),
            isColumn ? part.length() : times,
            isColumn ? times : part.length(),
            !isColumn,
            Region.policyOf(region));
    Reference.reachabilityFence(a);
    Reference.reachabilityFence(b);
    return handle == 0 ? null : result(op, handle, region, whole);
  }

  public static Tensor into(Op op, Object a, Object b, Tensor out) {
    Layout layout = Internals.layout(out);
    if (!layout.isSealed() && suits(out, layout) && suits(a, layout) && suits(b, layout)) {
      long written =
          NativeOps.execDenseInto(
              op.id(),
              handle(op, a),
              word(a),
              handle(op, b),
              word(b),
              handle(op, out),
              layout.offset(),
              layout.length());
      Reference.reachabilityFence(a);
      Reference.reachabilityFence(b);
      Reference.reachabilityFence(out);
      if (written != 0) {
        Call.announce(op);
        return out;
      }
    }
    return Call.of(op).operand(a).operand(b).into(out);
  }

  /** The matrix product {@code op}. */
  public static Tensor product(Op op, Tensor a, Tensor b) {
    long sizes = productSizes(a, b);
    if (sizes != 0) {
      Region region = Scopes.innermost();
      long handle =
          NativeOps.execDenseProduct(
              handle(op, a), a.offset(), handle(op, b), b.offset(), sizes, Region.policyOf(region));
      Reference.reachabilityFence(a);
      Reference.reachabilityFence(b);
      if (handle != 0) {
        return result(op, handle, region, Layout.dense(new long[] {a.size(0), b.size(1)}, Order.C));
      }
    }
    return Call.of(op).input(a).input(b).run();
  }

  public static Tensor product(Op op, Tensor a, Tensor b, Tensor out) {
    long sizes = productSizes(a, b);
    if (sizes != 0
        && key(out) == SmallShape.ofMatrix(sizes >>> 32, sizes & 0xffff)
        && !Internals.layout(out).isSealed()) {
      long written =
          NativeOps.execDenseProductInto(
              handle(op, a),
              a.offset(),
              handle(op, b),
              b.offset(),
              sizes,
              handle(op, out),
              out.offset());
      Reference.reachabilityFence(a);
      Reference.reachabilityFence(b);
      Reference.reachabilityFence(out);
      if (written != 0) {
        Call.announce(op);
        return out;
      }
    }
    return Call.of(op).input(a).input(b).into(out);
  }

  /** The rows, terms and columns as the backend takes them, or 0 if the product does not suit. */
  private static long productSizes(Tensor a, Tensor b) {
    long left = key(a);
    long right = key(b);
    boolean suits =
        SmallShape.isMatrix(left)
            && SmallShape.isMatrix(right)
            && SmallShape.columns(left) == SmallShape.rows(right);
    return suits
        ? SmallShape.rows(left) << 32 | SmallShape.rows(right) << 16 | SmallShape.columns(right)
        : 0;
  }

  private static long key(Tensor tensor) {
    return tensor.device() == Device.cpu()
        ? Internals.layout(tensor).smallShape()
        : SmallShape.NONE;
  }

  private static boolean suits(Object operand, Layout like) {
    if (operand instanceof Tensor tensor) {
      long key = key(tensor);
      return key != SmallShape.NONE && key == like.smallShape();
    }
    return operand != null;
  }

  private static long handle(Op op, Object operand) {
    if (operand instanceof Tensor tensor) {
      return Internals.owner(tensor).handle(op.name());
    }
    return operand instanceof Double ? Call.DOUBLE_TAG : Call.LONG_TAG;
  }

  /** A tensor's offset, or a number's bits. */
  private static long word(Object operand) {
    if (operand instanceof Tensor tensor) {
      return tensor.offset();
    }
    return operand instanceof Double number ? Double.doubleToRawLongBits(number) : (Long) operand;
  }

  private static Tensor result(Op op, long handle, @Nullable Region region, Layout like) {
    Call.announce(op);
    return Internals.tensor(Owner.of(handle, region), like.at(0), Device.cpu(), false);
  }
}
