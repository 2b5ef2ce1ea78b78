package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Zeros;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The rules of softmax, the norms, embedding and cross entropy. Each has a fused kernel, and a
 * formula for an outer tape to record.
 */
final class LineRules {
  private static final Rule CLASS_WEIGHTS = Rule.missing("its class weights must be constants");

  private LineRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.SOFTMAX, Saves.RESULTS, LineRules::softmax);
    rules.add(Ops.LOG_SOFTMAX, Saves.RESULTS, LineRules::logSoftmax);
    rules.add(Ops.LAYER_NORM, Saves.input(0).and(Saves.input(1)), step -> norm(step, true));
    rules.add(Ops.RMS_NORM, Saves.INPUTS, step -> norm(step, false));
    rules.add(Ops.CHANNEL_NORM, ChannelRule.SAVES, ChannelRule::backward);
    rules.add(Ops.EMBEDDING, Saves.input(1), LineRules::embedding);
    rules.add(Ops.CROSS_ENTROPY, Saves.INPUTS, LineRules::crossEntropy);
    rules.without(
        "it is a backward kernel, and nested calls of Grad do without it",
        Ops.SOFTMAX_BACKWARD,
        Ops.LOG_SOFTMAX_BACKWARD,
        Ops.LAYER_NORM_BACKWARD,
        Ops.RMS_NORM_BACKWARD,
        Ops.CHANNEL_NORM_BACKWARD,
        Ops.EMBEDDING_BACKWARD,
        Ops.CROSS_ENTROPY_BACKWARD);
  }

  private static void softmax(Step step) {
    int axis = step.axis(0, 0);
    if (!step.isNested()) {
      step.give(0, LineKernels.softmax(step.result(), step.gradient(), axis));
      return;
    }
    Tensor y = step.wide(step.result());
    Tensor g = step.wide(step.gradient());
    step.give(0, y.mul(g.sub(g.mul(y).sum(true, axis))));
  }

  private static void logSoftmax(Step step) {
    int axis = step.axis(0, 0);
    if (!step.isNested()) {
      step.give(0, LineKernels.logSoftmax(step.result(), step.gradient(), axis));
      return;
    }
    Tensor g = step.wide(step.gradient());
    step.give(0, g.sub(step.wide(step.result()).exp().mul(g.sum(true, axis))));
  }

  private static void norm(Step step, boolean centered) {
    Tensor x = step.input(0);
    Tensor weight = step.inputCount() > 1 ? step.input(1) : null;
    double epsilon = step.floats()[0];
    if (!step.isNested()) {
      boolean parameters = step.needs(1) || step.needs(2);
      List<Tensor> gradients =
          centered
              ? LineKernels.layerNorm(x, step.gradient(), weight, parameters, epsilon)
              : LineKernels.rmsNorm(x, step.gradient(), weight, parameters, epsilon);
      for (int i = 0; i < Math.min(gradients.size(), step.inputCount()); i++) {
        step.give(i, gradients.get(i));
      }
      return;
    }
    Tensor g = step.wide(step.gradient());
    Tensor distance = center(step.wide(x), centered);
    Tensor deviation = distance.square().mean(true, -1).add(epsilon).sqrt();
    Tensor unit = distance.div(deviation);
    if (step.needs(0)) {
      Tensor weighted = weight == null ? g : g.mul(step.wide(weight));
      Tensor along = unit.mul(weighted.mul(unit).mean(true, -1));
      step.give(0, center(weighted, centered).sub(along).div(deviation));
    }
    if (step.needs(1)) {
      step.give(1, g.mul(unit));
    }
    if (step.needs(2)) {
      step.give(2, g);
    }
  }

  private static Tensor center(Tensor lines, boolean centered) {
    return centered ? lines.sub(lines.mean(true, -1)) : lines;
  }

  private static void embedding(Step step) {
    int axis = step.axis(0, 0);
    long[] table = step.shape(0);
    Tensor ids = step.input(1);
    if (!step.isNested() && axis == 0 && table.length == 2 && !step.dtype(0).isComplex()) {
      step.give(0, LineKernels.embedding(ids, step.gradient(), table[0]));
      return;
    }
    Tensor g = step.wide(step.gradient());
    step.give(0, Call.of(Ops.ADD_AT).input(g).input(ids).ints(axis).into(Zeros.like(g, table)));
  }

  private static void crossEntropy(Step step) {
    if (step.needs(2)) {
      CLASS_WEIGHTS.backward().accept(step);
    }
    Tensor logits = step.input(0);
    Tensor classes = step.input(1);
    Tensor weights = step.inputCount() > 2 ? step.input(2) : null;
    step.give(
        0,
        step.isNested() && logits.length() > 0
            ? crossEntropyFormula(step, step.wide(logits), classes, weights)
            : LineKernels.crossEntropy(
                logits, classes, step.gradient(), weights, step.ints(), step.floats()));
  }

  private static Tensor crossEntropyFormula(
      Step step, Tensor logits, Tensor classes, @Nullable Tensor weights) {
    int axis = logits.rank() > 1 ? 1 : 0;
    long count = logits.size(axis);
    long reduction = step.ints()[0];
    double smoothing = step.floats().length > 0 ? step.floats()[0] : 0;
    Tensor counts = classes.neq(step.ints()[1]);
    Tensor own = Tensors.where(counts, classes, 0).oneHot(logits.dtype(), count).moveAxis(-1, axis);
    counts = counts.expandDims(axis);
    Tensor weighing = counts.castTo(logits.dtype());
    if (weights != null) {
      long[] shape = new long[logits.rank()];
      Arrays.setAll(shape, i -> i == axis ? count : 1);
      weighing = weighing.mul(step.wide(weights).reshape(shape));
    }
    Tensor targets = own.mul(1 - smoothing).add(smoothing / count).mul(weighing);
    Tensor g = step.wide(step.gradient());
    if (reduction == Abi.LossCode.EACH) {
      g = g.expandDims(axis);
    } else if (reduction == Abi.LossCode.MEAN) {
      g = g.div(Tensors.where(counts.any(), own.mul(weighing).sum(), 1));
    }
    // An ignored line may hold anything.
    Tensor probabilities = Tensors.where(counts, logits, 0).softmax(axis);
    return Tensors.where(counts, probabilities.mul(targets.sum(true, axis)).sub(targets).mul(g), 0);
  }
}
