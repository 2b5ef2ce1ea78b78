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
  /**
   * The short way declines more, so asking would only cost a call. For a broadcast it counts bytes.
   */
  private static final long LARGEST = 4096;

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
        || part.length() == 0
        || a.dtype() != b.dtype()
        || whole.length() * a.dtype().byteSize() > LARGEST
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

  /** The matrix product {@code op}, into {@code out} unless that is null. */
  public static Tensor product(Op op, Tensor a, Tensor b, @Nullable Tensor out) {
    Layout x = Internals.layout(a);
    Layout y = Internals.layout(b);
    if (x.rank() == 2
        && y.rank() == 2
        && x.shape()[1] == y.shape()[0]
        && suits(a, x)
        && suits(b, y)) {
      long m = x.shape()[0];
      long n = y.shape()[1];
      if (out == null || takesMatrix(out, m, n)) {
        Region region = Scopes.innermost();
        long handle =
            NativeOps.execDenseProduct(
                handle(op, a),
                x.offset(),
                handle(op, b),
                y.offset(),
                out == null ? 0 : handle(op, out),
                out == null ? 0 : out.offset(),
                m,
                x.shape()[1],
                n,
                Region.policyOf(region));
        Reference.reachabilityFence(a);
        Reference.reachabilityFence(b);
        Reference.reachabilityFence(out);
        if (handle != 0 && out == null) {
          return result(op, handle, region, Layout.dense(new long[] {m, n}, Order.C));
        } else if (handle != 0 && out != null) {
          Call.announce(op);
          return out;
        }
      }
    }
    Call call = Call.of(op).input(a).input(b);
    return out == null ? call.run() : call.into(out);
  }

  private static boolean takesMatrix(Tensor out, long rows, long columns) {
    Layout layout = Internals.layout(out);
    return layout.rank() == 2
        && layout.shape()[0] == rows
        && layout.shape()[1] == columns
        && !layout.isSealed()
        && suits(out, layout);
  }

  private static boolean suits(Object operand, Layout like) {
    if (operand instanceof Tensor tensor) {
      Layout layout = Internals.layout(tensor);
      return layout.isContiguous()
          && layout.length() <= LARGEST
          && tensor.device() == Device.cpu()
          && (layout == like || layout.hasShapeOf(like));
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
