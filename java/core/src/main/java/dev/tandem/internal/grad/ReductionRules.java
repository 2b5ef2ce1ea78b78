package dev.tandem.internal.grad;

import static dev.tandem.Expr.where;
import static dev.tandem.internal.grad.Derivatives.nonZero;
import static dev.tandem.internal.grad.Derivatives.sign;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/** The rules of the reductions. Elements that tie for an extreme share its gradient equally. */
final class ReductionRules {
  private record Formula(Saves saves, Function<Reduced, Expr> derivative) {}

  private static final Map<Op, Formula> FORMULAS = new HashMap<>();

  private ReductionRules() {}

  static {
    add(Ops.SUM, Saves.NOTHING, r -> r.spread(r.step.gradient()));
    add(Ops.MEAN, Saves.NOTHING, ReductionRules::mean);
    add(Ops.PROD, Saves.INPUTS, r -> r.g().mul(productsOfOthers(r, r.x())));
    add(Ops.MIN, Saves.EVERYTHING, r -> shared(r, r.x().eq(r.y()).logicalOr(r.x().isNaN())));
    add(Ops.MAX, Saves.EVERYTHING, r -> shared(r, r.x().eq(r.y()).logicalOr(r.x().isNaN())));
    add(Ops.VARIANCE, Saves.INPUTS, r -> r.g().mul(slope(r)).mul(2));
    add(Ops.STD, Saves.EVERYTHING, r -> overResult(r, slope(r)));
    add(Ops.NORM1, Saves.INPUTS, r -> r.g().mul(sign(r.x())));
    add(Ops.NORM2, Saves.EVERYTHING, r -> overResult(r, r.x()));
    add(
        Ops.NORM_MAX,
        Saves.EVERYTHING,
        r -> shared(r, r.x().abs().eq(r.y()).logicalOr(r.x().isNaN())).mul(sign(r.x())));
    // A softmax, since subtracting the rounded result would cost large elements their digits.
    add(Ops.LOG_SUM_EXP, Saves.INPUTS, ReductionRules::logSumExp);
    add(Ops.NAN_SUM, Saves.INPUTS, r -> numbers(r, r.g()));
    add(Ops.NAN_MEAN, Saves.INPUTS, r -> shared(r, r.x().isNaN().logicalNot()));
    add(
        Ops.NAN_PROD,
        Saves.INPUTS,
        r -> numbers(r, r.g().mul(productsOfOthers(r, where(r.x().isNaN(), 1, r.x())))));
    add(Ops.NAN_MIN, Saves.EVERYTHING, r -> shared(r, r.x().eq(r.y())));
    add(Ops.NAN_MAX, Saves.EVERYTHING, r -> shared(r, r.x().eq(r.y())));
    add(Ops.NAN_VARIANCE, Saves.INPUTS, r -> numbers(r, r.g().mul(slopeOfNumbers(r)).mul(2)));
    add(Ops.NAN_STD, Saves.EVERYTHING, r -> numbers(r, overResult(r, slopeOfNumbers(r))));
    for (Op op : new Op[] {Ops.MEDIAN, Ops.QUANTILE, Ops.QUANTILES}) {
      add(op, Saves.INPUTS, r -> SortingRules.quantiles(r, op.equals(Ops.MEDIAN), false));
    }
    for (Op op : new Op[] {Ops.NAN_MEDIAN, Ops.NAN_QUANTILE, Ops.NAN_QUANTILES}) {
      add(op, Saves.INPUTS, r -> SortingRules.quantiles(r, op.equals(Ops.NAN_MEDIAN), true));
    }
  }

  private static void add(Op op, Saves saves, Function<Reduced, Expr> derivative) {
    FORMULAS.put(op, new Formula(saves, derivative));
  }

  static void addTo(Rules rules) {
    FORMULAS.forEach(
        (op, formula) -> rules.add(op, formula.saves, step -> backward(step, formula)));
    rules.constant(Ops.ARG_MIN, Ops.ARG_MAX, Ops.NAN_ARG_MIN, Ops.NAN_ARG_MAX);
    rules.constant(Ops.ANY, Ops.ALL, Ops.COUNT_NONZERO);
  }

  private static void backward(Step step, Formula formula) {
    long[] shape = step.shape(0);
    if (step.layout(0).length() > 0) {
      Reduced reduced = new Reduced(step, () -> step.input(0).lazy(), shape, step.ints());
      step.give(0, formula.derivative.apply(reduced), shape);
    }
  }

  /** The gradient of the elements, in their shape. */
  static Expr derivative(Op op, Reduced reduced) {
    return Objects.requireNonNull(FORMULAS.get(op)).derivative.apply(reduced);
  }

  private static Expr mean(Reduced r) {
    // float16 cannot hold a large count.
    return r.spread(r.step.wide(r.step.gradient()).div((double) r.count));
  }

  private static Expr logSumExp(Reduced r) {
    Expr largest = r.x().max(true, r.axes);
    Expr weights = r.x().sub(largest).exp();
    return r.g().mul(weights.div(r.sum(weights)));
  }

  private static Expr shared(Reduced r, Expr takesPart) {
    return where(takesPart, r.g().div(nonZero(r.count(takesPart))), 0);
  }

  private static Expr numbers(Reduced r, Expr gradient) {
    return where(r.x().isNaN(), 0, gradient);
  }

  /** A root has no slope at zero, and gets 0 there. */
  private static Expr overResult(Reduced r, Expr dividend) {
    return where(r.y().eq(0), 0, r.g().mul(dividend.div(nonZero(r.y()))));
  }

  /** Half the derivative of the variance. */
  private static Expr slope(Reduced r) {
    return centred(r, r.x(), x -> x.mean(true, r.axes)).div(Math.max(r.count - correction(r), 0));
  }

  private static Expr slopeOfNumbers(Reduced r) {
    Expr count = r.count(r.x().isNaN().logicalNot());
    Expr deviations = centred(r, numbers(r, r.x()), x -> r.sum(numbers(r, x)).div(nonZero(count)));
    return deviations.div(count.sub(correction(r)).maximum(0));
  }

  /** The mean is taken off in float64, since its rounding could be as large as the deviations. */
  private static Expr centred(Reduced r, Expr x, Function<Expr, Expr> mean) {
    Expr exact = x.castTo(DType.FLOAT64);
    return exact.sub(mean.apply(exact)).castTo(r.wide());
  }

  private static double correction(Reduced r) {
    double[] floats = r.step.floats();
    return floats.length == 0 ? 0 : floats[0];
  }

  private static Tensor productsOfOthers(Reduced r, Expr x) {
    return r.byRows(x, ReductionRules::productsOfOthers);
  }

  /** Along the last axis. It divides by nothing, so that zeros are no special case. */
  static Tensor productsOfOthers(Tensor rows) {
    Tensor before = rows.get("..., :-1").cumprod(-1, true);
    Tensor after = rows.get("..., :0:-1").cumprod(-1, true).flip(-1);
    return before.mul(after);
  }
}
