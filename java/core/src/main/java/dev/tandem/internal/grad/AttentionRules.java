package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.LayerGradients;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The rules of rope and attention, which keeps only its inputs and computes the weights again. */
final class AttentionRules {
  private static final int MASK = 3;

  private AttentionRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.ATTENTION, Saves.INPUTS, AttentionRules::attention);
    rules.without("differentiate attention itself twice", Ops.ATTENTION_BACKWARD);
    rules.add(Ops.ROPE, Saves.input(1), AttentionRules::rope);
  }

  /** The transpose of a rotation turns the other way. */
  private static void rope(Step step) {
    long[] ints = step.ints().clone();
    Arrays.setAll(ints, i -> i == 0 ? ints[i] : -ints[i]);
    Call back = Call.of(Ops.ROPE).ints(ints).floats(step.floats());
    step.give(0, back.input(step.gradient()).operand(step.operand(1)).run());
  }

  private static void attention(Step step) {
    Tensor g = step.flag(1) ? splitHeads(step.gradient(), step.input(2).size(-1)) : step.gradient();
    Tensor mask = step.inputCount() > MASK ? step.input(MASK) : null;
    Tensor[] gradients = step.isNested() ? byFormula(step, g, mask) : byKernel(step, g, mask);
    for (int i = 0; i < gradients.length; i++) {
      step.give(i, gradients[i]);
    }
  }

  /** A view of {@code [..., l, heads × width]} as {@code [..., heads, l, width]}. */
  private static Tensor splitHeads(Tensor joined, long width) {
    long[] shape = Arrays.copyOf(joined.shape(), joined.rank() + 1);
    shape[joined.rank() - 1] /= width;
    shape[joined.rank()] = width;
    return joined.reshape(shape).swapAxes(-2, -3);
  }

  private static Tensor[] byKernel(Step step, Tensor g, @Nullable Tensor mask) {
    // Heads that were split from the features get their gradients in that order, to save a copy.
    Layout query = step.layout(0);
    int rank = query.rank();
    boolean joins = rank >= 3 && query.strides()[rank - 3] < query.strides()[rank - 2];
    // A term that all keys share changes no weight.
    boolean ofMask = mask != null && step.needs(MASK) && mask.rank() > 0 && mask.size(-1) > 1;
    long[] options = {step.ints()[0], joins ? 1 : 0, ofMask ? 1 : 0};
    Tensor[] gradients =
        LayerGradients.attention(
            g, step.input(0), step.input(1), step.input(2), mask, options, step.floats());
    for (int i = 0; joins && i < MASK; i++) {
      gradients[i] = gradients[i].swapAxes(-2, -3);
    }
    return gradients;
  }

  /** The same in ops that have rules. It holds all the scores. */
  private static Tensor[] byFormula(Step step, Tensor gradient, @Nullable Tensor mask) {
    DType dtype = Precision.widened(gradient.dtype());
    Tensor g = gradient.castTo(dtype);
    Tensor query = step.input(0).castTo(dtype);
    Tensor key = step.input(1).castTo(dtype);
    double scale =
        step.floats().length > 0
            ? step.floats()[0]
            : 1 / Math.sqrt((double) Math.max(1, key.size(-1)));
    Tensor scores = query.mmul(key.matrixTranspose()).mul(scale);
    Tensor seen =
        causalMask(query.device(), step.ints()[0], query.size(-2), key.size(-2)).to(g.device());
    if (mask != null && mask.dtype() == DType.BOOL) {
      seen = seen.logicalAnd(mask);
    } else if (mask != null) {
      seen = seen.logicalAnd(mask.neq(Double.NEGATIVE_INFINITY));
      scores = scores.add(mask.castTo(dtype));
    }
    // A query that sees no key gets scores that softmax can take, and then weights of 0.
    Tensor hidden = Tensors.where(seen.any(true, -1), Double.NEGATIVE_INFINITY, 0).castTo(dtype);
    Tensor weights = Tensors.where(seen, Tensors.where(seen, scores, hidden).softmax(-1), 0);
    Tensor terms =
        weights.mul(Tensors.where(seen, g.mmul(step.input(2).castTo(dtype).matrixTranspose()), 0));
    Tensor slopes = terms.sub(weights.mul(terms.sum(true, -1)));
    Tensor[] gradients = {
      slopes.mmul(finite(key)).mul(scale),
      slopes.matrixTranspose().mmul(finite(query)).mul(scale),
      weights.matrixTranspose().mmul(g),
      slopes
    };
    return Arrays.copyOf(gradients, step.inputCount());
  }

  private static Tensor causalMask(Device device, long causal, long queries, long keys) {
    Tensor all = Creation.full(device, DType.BOOL, 1L, queries, keys);
    return causal == Abi.Causal.NO ? all : all.tril(causal == Abi.Causal.END ? keys - queries : 0);
  }

  /** What is hidden is multiplied by 0, and what is seen has already made its slopes NaN. */
  private static Tensor finite(Tensor factor) {
    return Tensors.where(factor.isFinite(), factor, 0);
  }
}
