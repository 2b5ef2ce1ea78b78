package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Bulk;
import dev.tandem.internal.Ops;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.Zeros;

/**
 * The rules of sorting, order statistics, bins and interpolation. Ties are ordered as the stable
 * sort has them.
 */
final class SortingRules {
  private SortingRules() {}

  static void addTo(Rules rules) {
    rules.add(
        Ops.SORT,
        Saves.INPUTS,
        step -> scatter(step, step.input(0).argSort(step.axis(0, 0), step.flag(1))));
    rules.add(Ops.TOP_K, Saves.RESULTS, step -> scatter(step, step.result(1)));
    rules.add(
        Ops.PARTITION,
        Saves.INPUTS,
        step -> scatter(step, step.input(0).argPartition(step.ints()[1], step.axis(0, 0))));
    rules.constant(Ops.ARG_PARTITION);
    rules.add(Ops.BINCOUNT, Saves.input(0), SortingRules::bincount);
    rules.add(
        Ops.HISTOGRAM,
        Saves.input(0).and(Saves.input(1)).forGradientOf(2),
        SortingRules::histogram);
    rules.add(Ops.INTERP, Saves.INPUTS, SortingRules::interp);
    rules.constant(Ops.ARG_SORT, Ops.SEARCH_SORTED, Ops.CONTAINS_SORTED, Ops.COUNT_RUNS);
    rules.without(
        "it is the op of unique, whose count of values jumps where two elements part", Ops.RUNS);
  }

  private static void scatter(Step step, Tensor positions) {
    Tensor gradient = step.gradient();
    step.give(
        0, Zeros.like(gradient, step.shape(0)).scatteri(positions, gradient, step.axis(0, 0)));
  }

  private static void bincount(Step step) {
    step.give(1, step.gradient().take(step.input(0).castTo(DType.INT64), 0));
  }

  /** Only the weights have a gradient. */
  private static void histogram(Step step) {
    if (step.needs(2)) {
      Tensor values = step.input(0);
      Tensor edges = step.input(1);
      // The last bin has its right edge too.
      Tensor bins = edges.searchSorted(values, true).subi(1).clip(0, edges.length() - 2);
      Tensor inside =
          values.gte(edges.get(":1").squeeze()).logicalAnd(values.lte(edges.get("-1:").squeeze()));
      step.give(2, Tensors.where(inside, step.gradient().take(bins, 0), 0));
    }
  }

  /** The two points around an element share its gradient by their nearness. */
  private static void interp(Step step) {
    Tensor x = Precision.as(step.input(0), DType.FLOAT64);
    Tensor xp = Precision.as(step.input(1), DType.FLOAT64);
    Tensor fp = Precision.as(step.input(2), DType.FLOAT64);
    Tensor counts = xp.searchSorted(x, true);
    Tensor from = counts.sub(1).maximum(0);
    Tensor to = counts.minimum(xp.length() - 1);
    Expr start = xp.take(from, 0).lazy();
    Expr span = xp.take(to, 0).lazy().sub(start);
    // The line is level beyond the points, and in an interval without an end.
    Expr isLevel = span.eq(0).logicalOr(span.isFinite().logicalNot());
    Expr width = Expr.where(isLevel, 1, span);
    Expr rise = Expr.where(isLevel, 0, fp.take(to, 0).lazy().sub(fp.take(from, 0)));
    Tensor ofX = rise.div(width).mul(step.gradient()).eval();
    step.give(0, ofX);
    if (!step.needs(1) && !step.needs(2)) {
      return;
    }
    Expr passed = Expr.where(isLevel, 0, x.lazy().sub(start)).div(width);
    Tensor share = Expr.where(start.isInfinite().logicalAnd(start.lt(x)), 1, passed).eval();
    Expr readsPoints =
        step.floats().length == 0
            ? x.lazy().eq(x)
            : x.lazy().gte(xp.get("0")).logicalAnd(x.lazy().lte(xp.get("-1")));
    for (int input = 1; input <= 2; input++) {
      if (step.needs(input)) {
        Expr whole =
            input == 1 ? ofX.lazy().neg() : Expr.where(readsPoints, step.gradient().lazy(), 0);
        Tensor sums = Zeros.like(ofX, xp.length()).addAt(Index.of(to), whole.mul(share).eval());
        step.give(input, sums.addAt(Index.of(from), whole.mul(share.lazy().rsub(1)).eval()));
      }
    }
  }

  /** A quantile lies between two elements, which share its gradient by their nearness. */
  static Expr quantiles(Reduced r, boolean median, boolean skipsNans) {
    double[] fractions = median ? new double[] {0.5} : r.step.floats();
    return r.byRows(r.x(), rows -> ofRows(rows, r.step.gradient(), fractions, skipsNans)).lazy();
  }

  private static Tensor ofRows(
      Tensor rows, Tensor gradient, double[] fractions, boolean skipsNans) {
    Tensor each = gradient.reshape(fractions.length, rows.size(0)).transpose();
    Tensor nans = rows.lazy().isNaN().sum(true, 1).eval();
    long last = rows.size(1) - 1;
    Tensor ranks = Bulk.tensorOf(fractions, 1, fractions.length).to(rows.device());
    if (skipsNans) {
      ranks = ranks.mul(nans.rsub(last).maximumi(0));
      each = Tensors.where(nans.gt(last), 0, each);
    } else {
      // NaN sorts last, and is the result.
      ranks = Tensors.where(nans.gt(0), (double) last, ranks.mul(last));
    }
    Tensor order = rows.argSort(1);
    Tensor upper = each.mul(ranks.sub(ranks.floor()).castTo(rows.dtype()));
    return Zeros.like(rows, rows.shape())
        .scatterAddi(order.takeAlongAxis(ranks.floor().castTo(DType.INT64), 1), each.sub(upper), 1)
        .scatterAddi(order.takeAlongAxis(ranks.ceil().castTo(DType.INT64), 1), upper, 1);
  }
}
