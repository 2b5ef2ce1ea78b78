package dev.tandem.train;

import dev.tandem.internal.Abi.OptimizerTag;
import java.util.List;

/** The options of {@link Optimizers#sgd}, as in {@code torch.optim.SGD}. Immutable. */
public final class SgdOptions {
  private final double momentum;
  private final double dampening;
  private final boolean nesterov;
  private final double weightDecay;

  private SgdOptions(double momentum, double dampening, boolean nesterov, double weightDecay) {
    this.momentum = Ranges.notNegative("the momentum", momentum);
    this.dampening = Ranges.fraction("the dampening", dampening);
    this.nesterov = nesterov;
    this.weightDecay = Ranges.notNegative("the weight decay", weightDecay);
  }

  /** {@return no momentum and no weight decay} */
  public static SgdOptions defaults() {
    return new SgdOptions(0, 0, false, 0);
  }

  /** {@return these options with the share of its last step that a parameter takes again} */
  public SgdOptions withMomentum(double momentum) {
    return new SgdOptions(momentum, dampening, nesterov, weightDecay);
  }

  /** {@return these options with the share of each gradient that the momentum leaves out} */
  public SgdOptions withDampening(double dampening) {
    return new SgdOptions(momentum, dampening, nesterov, weightDecay);
  }

  /** {@return these options with Nesterov's form, which needs momentum and no dampening} */
  public SgdOptions withNesterov(boolean nesterov) {
    return new SgdOptions(momentum, dampening, nesterov, weightDecay);
  }

  /** {@return these options with the multiple of a weight that is added to its gradient} */
  public SgdOptions withWeightDecay(double weightDecay) {
    return new SgdOptions(momentum, dampening, nesterov, weightDecay);
  }

  UpdateRule rule() {
    if (nesterov && (momentum == 0 || dampening != 0)) {
      throw new IllegalArgumentException("sgd: Nesterov's form needs momentum and no dampening");
    }
    return new UpdateRule(
        "sgd",
        new long[] {OptimizerTag.SGD, nesterov ? 1 : 0},
        new double[] {momentum, dampening},
        momentum == 0 ? List.of() : List.of("momentum_buffer"),
        weightDecay);
  }
}
