package dev.tandem.bench;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Gradients;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An optimizer's step as an expression of two tensors, which is what a small case must be. */
record AdamStep(Tensor parameter, Optimizer adam, Gradients gradients) {
  private static @Nullable AdamStep latest;

  /** Steps the parameter, and returns it. The optimizer is made at the first call for it. */
  static Tensor on(Tensor parameter, Tensor gradient) {
    AdamStep step = latest;
    if (step == null || !step.parameter.equals(parameter)) {
      List<Tensor> parameters = List.of(parameter);
      Gradients gradients = Gradients.of(parameters, List.of(gradient), Tensors.scalar(0).detach());
      step = new AdamStep(parameter, Optimizers.adam(parameters, 1e-3), gradients);
      latest = step;
    }
    step.adam.step(step.gradients);
    return parameter;
  }
}
