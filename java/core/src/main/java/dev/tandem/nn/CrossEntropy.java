package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;

/** The cross entropy of {@link Nn}: one op for class indices, and a formula for probabilities. */
final class CrossEntropy {
  private static final String OP = "crossEntropy";

  private CrossEntropy() {}

  static Tensor of(Tensor logits, Tensor targets, CrossEntropyOptions options) {
    if (targets.dtype().isFloatingPoint()) {
      return ofProbabilities(logits, targets, options);
    }
    long reduction =
        options.reduction == LossReduction.MEAN
            ? Abi.LossCode.MEAN
            : options.reduction == LossReduction.SUM ? Abi.LossCode.SUM : Abi.LossCode.EACH;
    Call call =
        Call.of(Ops.CROSS_ENTROPY)
            .input(logits)
            .input(targets)
            .ints(reduction, options.ignoredIndex);
    if (options.weights != null) {
      call.input(options.weights);
    }
    // A call without floats is quicker to look up.
    return (options.smoothing == 0 ? call : call.floats(options.smoothing)).run();
  }

  private static Tensor ofProbabilities(
      Tensor logits, Tensor targets, CrossEntropyOptions options) {
    Operands.checkFloat(OP, "logits", logits);
    Operands.checkShape(
        OP, "targets, which are floats and so probabilities,", targets, logits.shape());
    if (logits.rank() == 0) {
      throw new ShapeException(OP + ": the logits need an axis of classes");
    } else if (options.ignoredIndex >= 0) {
      throw new IllegalArgumentException(OP + ": probabilities have no index to ignore");
    }
    int axis = logits.rank() > 1 ? 1 : 0;
    long classes = logits.size(axis);
    DType dtype = DType.resultType(logits.dtype(), targets.dtype());
    DType wide = Precision.widened(dtype);
    try (Scope scope = Scope.open()) {
      Expr shares = Operands.lazy(targets, wide);
      if (options.smoothing > 0) {
        shares = shares.mul(1 - options.smoothing).add(options.smoothing / classes);
      }
      if (options.weights != null) {
        Operands.checkShape(OP, "weights", options.weights, classes);
        long[] shape = new long[logits.rank()];
        Arrays.setAll(shape, i -> i == axis ? classes : 1);
        shares = shares.mul(Operands.lazy(options.weights.reshape(shape), wide));
      }
      Expr logs = Precision.as(logits, wide).logSoftmax(axis).lazy();
      // A class that is masked out costs nothing unless the target has a share of it.
      Expr terms =
          Expr.where(shares.eq(0).logicalAnd(logs.isInfinite()), 0, logs.neg()).mul(shares);
      Expr loss = options.reduction == LossReduction.NONE ? terms.sum(axis) : terms.sum();
      if (options.reduction == LossReduction.MEAN) {
        loss = loss.div(logits.length() / (double) classes);
      }
      return Operands.narrowed(loss, dtype).keep();
    }
  }
}
