package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** A reduction's step as its formula sees it, whether it read a tensor or a fused expression. */
final class Reduced {
  final Step step;

  /** That of the elements. */
  final long[] shape;

  /** In ascending order. */
  final int[] axes;

  /** The shape with 1 for each of the axes. */
  final long[] kept;

  /** How many elements make each result. */
  final long count;

  private final Supplier<Expr> elements;

  /** {@code ints} are the reduction's own arguments. */
  Reduced(Step step, Supplier<Expr> elements, long[] shape, long[] ints) {
    this.step = step;
    this.elements = elements;
    this.shape = shape;
    axes = new int[ints.length <= 1 ? shape.length : ints.length - 1];
    Arrays.setAll(
        axes,
        i -> ints.length <= 1 ? i : Layout.axis(step.name(), (int) ints[i + 1], shape.length));
    Arrays.sort(axes);
    kept = shape.clone();
    long product = 1;
    for (int axis : axes) {
      product *= shape[axis];
      kept[axis] = 1;
    }
    count = product;
  }

  DType wide() {
    return Precision.widened(step.gradient().dtype());
  }

  Expr x() {
    return elements.get().castTo(wide());
  }

  /** The result, which broadcasts with the elements. */
  Expr y() {
    return step.result().reshape(kept).lazy().castTo(wide());
  }

  /** The gradient of the result, in the shape of the elements. */
  Expr g() {
    return spread(step.gradient()).castTo(wide());
  }

  /** A tensor of the result's shape, in that of the elements. */
  Expr spread(Tensor perResult) {
    return perResult.reshape(kept).broadcastTo(shape).lazy();
  }

  Expr sum(Expr terms) {
    return terms.sum(true, axes);
  }

  /** How many of each result's elements meet a condition. */
  Expr count(Expr condition) {
    return sum(condition.castTo(wide()));
  }

  /** Applies {@code work} to a matrix with a row for each result, and puts its rows back. */
  Tensor byRows(Expr values, UnaryOperator<Tensor> work) {
    int[] last = IntStream.range(shape.length - axes.length, shape.length).toArray();
    Tensor moved = values.eval().moveAxis(axes, last);
    Tensor rows = work.apply(moved.reshape(Layout.lengthOf(kept), count));
    return rows.reshape(moved.shape()).moveAxis(last, axes);
  }
}
