package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.ops.ComplexReductions;
import java.util.EnumSet;
import java.util.Set;

/** The native reductions, which all take their arguments in one way. */
enum Reduction {
  SUM(Ops.SUM),
  PROD(Ops.PROD),
  MEAN(Ops.MEAN),
  MIN(Ops.MIN),
  MAX(Ops.MAX),
  ARG_MIN(Ops.ARG_MIN),
  ARG_MAX(Ops.ARG_MAX),
  ANY(Ops.ANY),
  ALL(Ops.ALL),
  COUNT_NONZERO(Ops.COUNT_NONZERO),
  NORM1(Ops.NORM1),
  NORM2(Ops.NORM2),
  NORM_MAX(Ops.NORM_MAX),
  LOG_SUM_EXP(Ops.LOG_SUM_EXP),
  VARIANCE(Ops.VARIANCE),
  STD(Ops.STD),
  MEDIAN(Ops.MEDIAN),
  QUANTILE(Ops.QUANTILE),
  QUANTILES(Ops.QUANTILES),
  NAN_SUM(Ops.NAN_SUM),
  NAN_PROD(Ops.NAN_PROD),
  NAN_MEAN(Ops.NAN_MEAN),
  NAN_MIN(Ops.NAN_MIN),
  NAN_MAX(Ops.NAN_MAX),
  NAN_ARG_MIN(Ops.NAN_ARG_MIN),
  NAN_ARG_MAX(Ops.NAN_ARG_MAX),
  NAN_VARIANCE(Ops.NAN_VARIANCE),
  NAN_STD(Ops.NAN_STD),
  NAN_MEDIAN(Ops.NAN_MEDIAN),
  NAN_QUANTILE(Ops.NAN_QUANTILE),
  NAN_QUANTILES(Ops.NAN_QUANTILES);

  private static final Set<Reduction> SORTING =
      EnumSet.of(MEDIAN, QUANTILE, QUANTILES, NAN_MEDIAN, NAN_QUANTILE, NAN_QUANTILES);

  @SuppressWarnings("ImmutableEnumChecker") // An op is a record of a name and an id.
  private final Op op;

  Reduction(Op op) {
    this.op = op;
  }

  /** Runs it if {@code self} is a tensor, and records it if that is an expression. */
  @SuppressWarnings("TypeParameterUnusedInFormals") // See Expr.typed.
  <T> T of(Object self, boolean keepDims, int[] axes, double... floats) {
    if (self instanceof Tensor input) {
      return Expr.typed(run(input, keepDims, axes, floats));
    }
    Expr terms = (Expr) self;
    return Expr.typed(
        Internals.term(terms).isComplex
            ? ofComplex(terms, keepDims, axes, floats)
            : record(terms, keepDims, axes, floats, !SORTING.contains(this)));
  }

  private Expr record(Expr terms, boolean keepDims, int[] axes, double[] floats, boolean folds) {
    return Expr.of(new Node.Reduce(op, keepDims, axes, floats, folds), terms);
  }

  private Expr ofComplex(Expr terms, boolean keepDims, int[] axes, double[] floats) {
    return switch (this) {
      case SUM, MEAN ->
          Expr.complex(
              record(terms.real(), keepDims, axes, floats, true),
              record(terms.imag(), keepDims, axes, floats, true));
      case NORM1, NORM2, NORM_MAX -> record(terms.abs(), keepDims, axes, floats, true);
      case ANY, ALL, COUNT_NONZERO -> record(terms, keepDims, axes, floats, true);
      default -> record(terms, keepDims, axes, floats, false);
    };
  }

  Tensor run(Tensor input, boolean keepDims, int[] axes, double... floats) {
    if (ComplexReductions.serves(op, input)) {
      return ComplexReductions.run(op, input, keepDims, axes, floats);
    }
    return Call.of(op).input(input).ints(keepDims ? 1 : 0, axes).floats(floats).run();
  }
}
