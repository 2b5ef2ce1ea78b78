package dev.tandem.train;

import dev.tandem.Tensor;
import java.util.List;

/**
 * Makes optimizers, with the formulas and the defaults of {@code torch.optim}.
 *
 * <p>The parameters are writable floating-point tensors on one device, of any layouts and dtypes.
 * One that is listed twice is updated once, and no two others may share an element. They stay the
 * caller's, and must stay open.
 */
public final class Optimizers {
  private Optimizers() {}

  /** {@return plain stochastic gradient descent} */
  public static Optimizer sgd(List<Tensor> parameters, double rate) {
    return sgd(parameters, rate, SgdOptions.defaults());
  }

  /** {@return stochastic gradient descent, with momentum or weight decay} */
  public static Optimizer sgd(List<Tensor> parameters, double rate, SgdOptions options) {
    return new Optimizer(options.rule(), parameters, rate);
  }

  /** {@return Adam, with no weight decay} */
  public static Optimizer adam(List<Tensor> parameters, double rate) {
    return adam(parameters, rate, AdamOptions.defaults());
  }

  /** {@return Adam, whose weight decay is a term of the gradient} */
  public static Optimizer adam(List<Tensor> parameters, double rate, AdamOptions options) {
    return new Optimizer(options.rule(false), parameters, rate);
  }

  /** {@return AdamW, with a weight decay of 0.01} */
  public static Optimizer adamW(List<Tensor> parameters, double rate) {
    return adamW(parameters, rate, AdamOptions.defaults());
  }

  /** {@return AdamW, whose weight decay shrinks the weights directly} */
  public static Optimizer adamW(List<Tensor> parameters, double rate, AdamOptions options) {
    return new Optimizer(options.rule(true), parameters, rate);
  }

  /** {@return RMSProp, with no momentum} */
  public static Optimizer rmsProp(List<Tensor> parameters, double rate) {
    return rmsProp(parameters, rate, RmsPropOptions.defaults());
  }

  /** {@return RMSProp, with options} */
  public static Optimizer rmsProp(List<Tensor> parameters, double rate, RmsPropOptions options) {
    return new Optimizer(options.rule(), parameters, rate);
  }
}
