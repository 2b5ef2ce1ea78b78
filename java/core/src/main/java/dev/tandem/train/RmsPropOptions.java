package dev.tandem.train;

import dev.tandem.internal.Abi.OptimizerTag;
import java.util.ArrayList;
import java.util.List;

/** The options of {@link Optimizers#rmsProp}, as in {@code torch.optim.RMSprop}. Immutable. */
public final class RmsPropOptions {
  private final double alpha;
  private final double epsilon;
  private final double momentum;
  private final boolean centered;
  private final double weightDecay;

  private RmsPropOptions(
      double alpha, double epsilon, double momentum, boolean centered, double weightDecay) {
    this.alpha = Ranges.fraction("alpha", alpha);
    this.epsilon = Ranges.notNegative("epsilon", epsilon);
    this.momentum = Ranges.notNegative("the momentum", momentum);
    this.centered = centered;
    this.weightDecay = Ranges.notNegative("the weight decay", weightDecay);
  }

  /** {@return an alpha of 0.99 and an epsilon of 1e-8, with no momentum and no weight decay} */
  public static RmsPropOptions defaults() {
    return new RmsPropOptions(0.99, 1e-8, 0, false, 0);
  }

  /** {@return these options with what each step keeps of the gradient's average square} */
  public RmsPropOptions withAlpha(double alpha) {
    return new RmsPropOptions(alpha, epsilon, momentum, centered, weightDecay);
  }

  /** {@return these options with the term that is added to the root of the average square} */
  public RmsPropOptions withEpsilon(double epsilon) {
    return new RmsPropOptions(alpha, epsilon, momentum, centered, weightDecay);
  }

  /** {@return these options with the share of its last step that a parameter takes again} */
  public RmsPropOptions withMomentum(double momentum) {
    return new RmsPropOptions(alpha, epsilon, momentum, centered, weightDecay);
  }

  /** {@return these options with the gradient's variance in place of its average square} */
  public RmsPropOptions withCentered(boolean centered) {
    return new RmsPropOptions(alpha, epsilon, momentum, centered, weightDecay);
  }

  /** {@return these options with the multiple of a weight that is added to its gradient} */
  public RmsPropOptions withWeightDecay(double weightDecay) {
    return new RmsPropOptions(alpha, epsilon, momentum, centered, weightDecay);
  }

  UpdateRule rule() {
    List<String> moments = new ArrayList<>(List.of("square_avg"));
    if (centered) {
      moments.add("grad_avg");
    }
    if (momentum != 0) {
      moments.add("momentum_buffer");
    }
    return new UpdateRule(
        "rmsProp",
        new long[] {OptimizerTag.RMS_PROP, centered ? 1 : 0},
        new double[] {momentum, alpha, epsilon},
        moments,
        weightDecay);
  }
}
