package dev.tandem.internal.ops;

import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Reductions of complex numbers, as those of their parts. They so share the real kernels' accuracy
 * and threads, on every device, and their gradients.
 */
public final class ComplexReductions {
  private static final Set<Op> TOTALS = Set.of(Ops.SUM, Ops.MEAN, Ops.NAN_SUM, Ops.NAN_MEAN);
  private static final Set<Op> PRODUCTS = Set.of(Ops.PROD, Ops.NAN_PROD);
  private static final Set<Op> VARIANCES = Set.of(Ops.VARIANCE, Ops.NAN_VARIANCE);
  private static final Set<Op> DEVIATIONS = Set.of(Ops.STD, Ops.NAN_STD);
  private static final Set<Op> NORMS = Set.of(Ops.NORM1, Ops.NORM2, Ops.NORM_MAX);
  private static final Set<Op> SKIPPING =
      Set.of(Ops.NAN_SUM, Ops.NAN_MEAN, Ops.NAN_VARIANCE, Ops.NAN_STD);

  private ComplexReductions() {}

  /** Whether the tensor is complex and this has the op. The backend takes or refuses the others. */
  public static boolean serves(Op op, Tensor input) {
    return DTypes.isComplex(Internals.dtypeCode(input))
        && (givesComplex(op)
            || VARIANCES.contains(op)
            || DEVIATIONS.contains(op)
            || NORMS.contains(op));
  }

  public static boolean givesComplex(Op op) {
    return TOTALS.contains(op) || PRODUCTS.contains(op);
  }

  public static Tensor run(Op op, Tensor input, boolean keepDims, int[] axes, double[] floats) {
    int[] reduced = resolved(op, input.rank(), axes);
    long[] shape = new long[keepDims ? input.rank() : input.rank() - reduced.length];
    for (int axis = 0, at = 0; axis < input.rank(); axis++) {
      boolean isKept = Arrays.binarySearch(reduced, axis) < 0;
      if (isKept || keepDims) {
        shape[at++] = isKept ? input.size(axis) : 1;
      }
    }
    Internals.owner(input).checkOpen(op.name());
    try (Scope scope = Scope.open()) {
      // To a kernel no axes mean all, which would include that of the pairs. At the highest rank
      // there is no room for that axis.
      Tensor result =
          input.rank() == 0
              ? reduce(op, input.reshape(1), new int[] {0}, floats)
              : input.rank() == Layout.MAX_RANK
                  ? reduce(op, rows(input, reduced), new int[] {1}, floats)
                  : reduce(op, input, reduced, floats);
      Layout layout = Internals.layout(result.reshape(shape));
      return Internals.share(op.name(), result, layout, result.device(), false).keep();
    }
  }

  /** In ascending order. */
  private static int[] resolved(Op op, int rank, int[] axes) {
    int[] reduced = new int[axes.length == 0 ? rank : axes.length];
    Arrays.setAll(reduced, i -> axes.length == 0 ? i : Layout.axis(op.name(), axes[i], rank));
    Arrays.sort(reduced);
    for (int i = 1; i < reduced.length; i++) {
      if (reduced[i] == reduced[i - 1]) {
        throw new ShapeException(op.name() + ": axes " + Arrays.toString(axes) + " repeat an axis");
      }
    }
    return reduced;
  }

  /** The result is contiguous, without the reduced axes. */
  private static Tensor reduce(Op op, Tensor z, int[] axes, double[] floats) {
    if (PRODUCTS.contains(op)) {
      return product(op.equals(Ops.PROD) ? Ops.CUMPROD : Ops.NAN_CUMPROD, z, axes);
    } else if (op.equals(Ops.NORM1)) {
      return z.lazy().abs().sum(axes).eval();
    } else if (op.equals(Ops.NORM_MAX)) {
      return z.lazy().abs().normMax(axes).eval();
    }
    Tensor pairs = z.viewAsReal();
    if (op.equals(Ops.NORM2)) {
      int[] withPairs = Arrays.copyOf(axes, axes.length + 1);
      withPairs[axes.length] = z.rank();
      return pairs.norm2(withPairs);
    } else if (SKIPPING.contains(op)) {
      // A NaN in one part leaves out both.
      pairs = Tensors.where(z.isNaN().expandDims(-1), Double.NaN, pairs);
    }
    Tensor parts = Call.of(op).input(pairs).ints(0, axes).floats(floats).run();
    return TOTALS.contains(op)
        ? parts.viewAsComplex()
        : VARIANCES.contains(op) ? parts.sum(-1) : parts.norm2(-1);
  }

  /** The last of the running products, so that it overflows only where NumPy's does. */
  private static Tensor product(Op scan, Tensor z, int[] axes) {
    return LineOps.run(scan, rows(z, axes), 1, true).get(":, -1").dup();
  }

  /** A matrix with a row for each result. */
  private static Tensor rows(Tensor z, int[] axes) {
    int kept = z.rank() - axes.length;
    Tensor moved = z.moveAxis(axes, IntStream.range(kept, z.rank()).toArray());
    long[] shape = moved.shape();
    return moved.reshape(
        Layout.lengthOf(Arrays.copyOf(shape, kept)),
        Layout.lengthOf(Arrays.copyOfRange(shape, kept, shape.length)));
  }
}
