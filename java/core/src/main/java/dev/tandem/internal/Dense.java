package dev.tandem.internal;

import dev.tandem.Device;
import dev.tandem.Order;
import dev.tandem.Tensor;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Runs elementwise ops and matrix products, by a short way with primitives alone when the operands
 * are small, contiguous and of one shape. An operand is a tensor, a {@code Double} or a {@code
 * Long}.
 */
public final class Dense {
  /** The short way declines more, so asking would only cost a call. */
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
    return Call.of(op).operand(a).operand(b).run();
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
