package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Weighted means, with the products fused into their sum. */
public final class Averages {
  private Averages() {}

  public static Tensor of(Tensor input, Tensor weights, boolean keepDims, int[] axes) {
    DType dtype = DType.resultType(Precision.fractional(input.dtype()), weights.dtype());
    DType wide = Precision.widened(dtype);
    try (Scope scope = Scope.open()) {
      Expr each = aligned(input, weights, axes).lazy().castTo(wide);
      Tensor total = input.lazy().castTo(wide).mul(each).sum(keepDims, axes).eval();
      return Precision.as(total.div(each.sum(keepDims, axes).eval()), dtype).keep();
    }
  }

  private static Tensor aligned(Tensor input, Tensor weights, int[] axes) {
    if (Arrays.equals(weights.shape(), input.shape())) {
      return weights;
    }
    int[] places =
        IntStream.of(axes).map(axis -> Layout.axis("average", axis, input.rank())).toArray();
    long[] sizes = IntStream.of(places).mapToLong(input::size).toArray();
    boolean repeats = IntStream.of(places).distinct().count() < places.length;
    if (axes.length == 0 || repeats || !Arrays.equals(weights.shape(), sizes)) {
      throw new ShapeException(
          "average: weights of shape %s fit neither shape %s nor its axes %s"
              .formatted(
                  Arrays.toString(weights.shape()),
                  Arrays.toString(input.shape()),
                  Arrays.toString(axes)));
    }
    Tensor ranked = weights.expandDims(IntStream.range(axes.length, input.rank()).toArray());
    return ranked.moveAxis(IntStream.range(0, axes.length).toArray(), places);
  }
}
