package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import java.util.List;
import java.util.function.UnaryOperator;

/** The rule of batch and group normalisation. */
final class ChannelRule {
  private static final int BIAS = 2;
  private static final int MEAN = 3;
  private static final int VARIANCE = 4;
  private static final Rule STATISTICS =
      Rule.missing("it is the op of batchNorm, whose running statistics must be constants");

  static final Saves SAVES = (step, slot) -> slot != Saves.RESULT_SLOT && slot != BIAS;

  private ChannelRule() {}

  static void backward(Step step) {
    boolean given = step.inputCount() > MEAN;
    if (step.needs(MEAN)
        || step.needs(VARIANCE)
        || (step.resultCount() > 1 && (step.gradient(1) != null || step.gradient(2) != null))) {
      STATISTICS.backward().accept(step);
    } else if (given || step.isNested()) {
      formula(step, given);
    } else {
      List<Tensor> gradients =
          LineKernels.channelNormBy(
              step.input(0), step.gradient(), step.input(1), step.ints(), step.floats()[0]);
      for (int i = 0; i < gradients.size(); i++) {
        step.give(i, gradients.get(i));
      }
    }
  }

  /** It sees the input as {@code [samples, groups, channels of a group, pixels]}. */
  private static void formula(Step step, boolean given) {
    long[] shape = step.shape(0);
    boolean isLast = step.ints().length > 1;
    long groups = isLast ? step.ints()[1] : shape[1];
    long[] vector = {groups, step.shape(1)[0] / groups, 1};
    long[] split = {shape[0], groups, vector[1], isLast ? shape[1] : shape[2] / vector[1]};
    UnaryOperator<Tensor> turned = tensor -> isLast ? tensor.swapAxes(1, 2) : tensor;
    int[] axes = {step.flag(0) ? 0 : 2, 3};
    Tensor x = turned.apply(step.wide(step.input(0))).reshape(split);
    Tensor g = turned.apply(step.wide(step.gradient())).reshape(split);
    Tensor weight = step.wide(step.input(1)).reshape(vector);
    Tensor mean = given ? step.input(MEAN).reshape(vector) : x.mean(true, axes);
    Tensor variance =
        given
            ? step.wide(step.input(VARIANCE)).reshape(vector)
            : x.sub(mean).square().mean(true, axes);
    Tensor deviation = variance.add(step.floats()[0]).sqrt();
    if (step.needs(0)) {
      Tensor ofInput = g.mul(weight.div(deviation));
      if (!given) {
        Tensor unit = x.sub(mean).div(deviation);
        Tensor along = unit.mul(ofInput.mul(unit).mean(true, axes));
        ofInput = ofInput.sub(ofInput.mean(true, axes)).sub(along);
      }
      step.give(0, turned.apply(ofInput.reshape(turned.apply(step.input(0)).shape())));
    }
    if (step.needs(1)) {
      Tensor sums = x.lazy().sub(mean).mul(g).sum(true, 3).eval();
      step.give(1, sums.div(deviation).sum(0).ravel());
    }
    if (step.needs(BIAS)) {
      step.give(BIAS, g.sum(0, 3).ravel());
    }
  }
}
