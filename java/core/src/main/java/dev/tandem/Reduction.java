package dev.tandem;

import dev.tandem.internal.Call;
import dev.tandem.internal.Op;
import java.util.EnumSet;

/** The native reductions, which all take their arguments in one way. */
enum Reduction {
  SUM("sum"),
  PROD("prod"),
  MEAN("mean"),
  MIN("min"),
  MAX("max"),
  ARG_MIN("argMin"),
  ARG_MAX("argMax"),
  ANY("any"),
  ALL("all"),
  COUNT_NONZERO("countNonzero"),
  NORM1("norm1"),
  NORM2("norm2"),
  NORM_MAX("normMax"),
  LOG_SUM_EXP("logSumExp"),
  VARIANCE("variance"),
  STD("std"),
  MEDIAN("median"),
  QUANTILE("quantile"),
  QUANTILES("quantiles"),
  NAN_SUM("nanSum"),
  NAN_PROD("nanProd"),
  NAN_MEAN("nanMean"),
  NAN_MIN("nanMin"),
  NAN_MAX("nanMax"),
  NAN_ARG_MIN("nanArgMin"),
  NAN_ARG_MAX("nanArgMax"),
  NAN_VARIANCE("nanVariance"),
  NAN_STD("nanStd"),
  NAN_MEDIAN("nanMedian"),
  NAN_QUANTILE("nanQuantile"),
  NAN_QUANTILES("nanQuantiles");

  @SuppressWarnings("ImmutableEnumChecker") // An op is a record of a name and an id.
  private final Op op;

  Reduction(String name) {
    op = Op.named(name);
  }

  /** Runs it if {@code self} is a tensor, and records it if that is an expression. */
  @SuppressWarnings("TypeParameterUnusedInFormals") // See Expr.typed.
  <T> T of(Object self, boolean keepDims, int[] axes, double... floats) {
    if (self instanceof Tensor input) {
      return Expr.typed(run(input, keepDims, axes, floats));
    }
    boolean sorts =
        EnumSet.of(MEDIAN, QUANTILE, QUANTILES, NAN_MEDIAN, NAN_QUANTILE, NAN_QUANTILES)
            .contains(this);
    return Expr.typed(Expr.of(new Node.Reduce(op, keepDims, axes, floats, !sorts), self));
  }

  Tensor run(Tensor input, boolean keepDims, int[] axes, double... floats) {
    return Call.of(op).input(input).ints(keepDims ? 1 : 0).ints(axes).floats(floats).run();
  }
}
