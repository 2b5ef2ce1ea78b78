package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.internal.grad.Huber;
import dev.tandem.internal.ops.Precision;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The losses of {@link Nn} that compare elements. Each is one fused expression. */
final class Losses {
  private final Tensor input;
  private final DType dtype;
  private final LossReduction reduction;
  private final Expr x;
  private final Expr target;

  private Losses(String op, Tensor input, Tensor target, LossReduction reduction) {
    Operands.checkFloat(op, "input", input);
    Operands.checkShape(op, "target", target, input.shape());
    this.input = input;
    this.reduction = Objects.requireNonNull(reduction, "reduction");
    boolean promotes = target.dtype().isFloatingPoint();
    dtype = promotes ? DType.resultType(input.dtype(), target.dtype()) : input.dtype();
    x = Operands.lazy(input, Precision.widened(dtype));
    this.target = Operands.lazy(target, Precision.widened(dtype));
  }

  static Tensor squared(Tensor input, Tensor target, LossReduction reduction) {
    Losses loss = new Losses("mseLoss", input, target, reduction);
    return loss.reduce(loss.x.sub(loss.target).square());
  }

  static Tensor absolute(Tensor input, Tensor target, LossReduction reduction) {
    Losses loss = new Losses("l1Loss", input, target, reduction);
    return loss.reduce(loss.x.sub(loss.target).abs());
  }

  static Tensor huber(Tensor input, Tensor target, double delta, LossReduction reduction) {
    if (!(delta > 0)) {
      throw new IllegalArgumentException("huberLoss: delta is " + delta + ", but must be above 0");
    }
    Losses loss = new Losses("huberLoss", input, target, reduction);
    return loss.reduce(Huber.of(loss.x, loss.target, delta));
  }

  static Tensor divergence(Tensor input, Tensor target, boolean logs, LossReduction reduction) {
    Losses loss = new Losses("klDiv", input, target, reduction);
    Expr probability = logs ? loss.target.exp() : loss.target;
    // Both logarithms are replaced, so that neither the loss nor a gradient is 0 × ∞.
    Expr never = probability.eq(0);
    Expr log = logs ? Expr.where(never, 0, loss.target) : Expr.where(never, 1, probability).log();
    return loss.reduce(probability.mul(log.sub(Expr.where(never, 0, loss.x))));
  }

  static Tensor binary(
      Tensor logits,
      Tensor target,
      @Nullable Tensor weight,
      @Nullable Tensor positiveWeight,
      LossReduction reduction) {
    String op = "binaryCrossEntropyWithLogits";
    Losses loss = new Losses(op, logits, target, reduction);
    Expr negative = loss.target.rsub(1);
    Expr positive = loss.weighted(op, "positive weight", loss.target, positiveWeight);
    // The logit is mirrored to be at most 0, where nothing overflows or cancels. Both sides are the
    // same smooth function, so every derivative at 0 is right, as it would not be with abs.
    Expr mirrors = loss.x.gt(0);
    Expr low = Expr.where(mirrors, loss.x.neg(), loss.x);
    Expr shared = low.exp().log1p();
    Expr wrong = Expr.where(mirrors, negative, positive);
    Expr certain = wrong.eq(0).logicalAnd(low.isInfinite());
    Expr terms =
        (positiveWeight == null ? shared : shared.mul(positive.add(negative)))
            .sub(Expr.where(certain, 0, low).mul(wrong));
    return loss.reduce(loss.weighted(op, "weight", terms, weight));
  }

  private Expr weighted(String op, String role, Expr terms, @Nullable Tensor weight) {
    if (weight == null) {
      return terms;
    }
    Operands.checkBroadcast(op, role, weight, input.shape());
    return terms.mul(Operands.lazy(weight, Precision.widened(dtype)));
  }

  private long batch() {
    return input.rank() == 0 ? 1 : input.size(0);
  }

  private Tensor reduce(Expr terms) {
    Expr loss =
        switch (reduction) {
          case MEAN -> terms.mean();
          case SUM -> terms.sum();
          case BATCH_MEAN -> terms.sum().div(batch());
          case NONE -> terms;
        };
    return Operands.narrowed(loss, dtype);
  }
}
