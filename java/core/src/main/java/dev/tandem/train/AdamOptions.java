package dev.tandem.train;

import dev.tandem.internal.Abi.OptimizerTag;
import java.util.List;
import java.util.OptionalDouble;

/**
 * The options of {@link Optimizers#adam} and {@link Optimizers#adamW}, as in {@code
 * torch.optim.Adam}. Immutable.
 */
public final class AdamOptions {
  private static final List<String> MOMENTS = List.of("exp_avg", "exp_avg_sq", "max_exp_avg_sq");

  private final double beta1;
  private final double beta2;
  private final double epsilon;
  private final boolean amsgrad;
  private final OptionalDouble weightDecay;

  private AdamOptions(
      double beta1, double beta2, double epsilon, boolean amsgrad, OptionalDouble weightDecay) {
    this.beta1 = Ranges.belowOne("beta1", beta1);
    this.beta2 = Ranges.belowOne("beta2", beta2);
    this.epsilon = Ranges.notNegative("epsilon", epsilon);
    this.amsgrad = amsgrad;
    this.weightDecay = weightDecay;
  }

  /**
   * {@return betas of 0.9 and 0.999, and an epsilon of 1e-8} The weight decay is 0 for {@code
   * adam}, and 0.01 for {@code adamW}.
   */
  public static AdamOptions defaults() {
    return new AdamOptions(0.9, 0.999, 1e-8, false, OptionalDouble.empty());
  }

  /**
   * {@return these options with what each step keeps of the average gradient, and of its square}
   */
  public AdamOptions withBetas(double beta1, double beta2) {
    return new AdamOptions(beta1, beta2, epsilon, amsgrad, weightDecay);
  }

  /** {@return these options with the term that is added to the root of the average square} */
  public AdamOptions withEpsilon(double epsilon) {
    return new AdamOptions(beta1, beta2, epsilon, amsgrad, weightDecay);
  }

  /** {@return these options with AMSGrad, which divides by the largest average square so far} */
  public AdamOptions withAmsgrad(boolean amsgrad) {
    return new AdamOptions(beta1, beta2, epsilon, amsgrad, weightDecay);
  }

  /**
   * {@return these options with a weight decay} {@code adam} adds this multiple of a weight to its
   * gradient, and {@code adamW} takes it, times the rate, from the weight.
   */
  public AdamOptions withWeightDecay(double weightDecay) {
    OptionalDouble given = OptionalDouble.of(Ranges.notNegative("the weight decay", weightDecay));
    return new AdamOptions(beta1, beta2, epsilon, amsgrad, given);
  }

  UpdateRule rule(boolean decoupled) {
    return new UpdateRule(
        decoupled ? "adamW" : "adam",
        new long[] {OptimizerTag.ADAM, amsgrad ? 1 : 0, decoupled ? 1 : 0},
        new double[] {beta1, beta2, epsilon},
        MOMENTS.subList(0, amsgrad ? 3 : 2),
        weightDecay.orElse(decoupled ? 0.01 : 0));
  }
}
