package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import dev.tandem.random.Rng;
import java.util.Objects;

/** The dropout of {@link Nn}. */
final class Dropout {
  private Dropout() {}

  static Tensor of(Tensor input, double probability, Rng rng) {
    Operands.checkFloat("dropout", "input", input);
    Objects.requireNonNull(rng, "rng");
    if (!(probability >= 0 && probability <= 1)) {
      throw new IllegalArgumentException(
          "dropout: probability " + probability + " is not from 0 to 1");
    } else if (probability == 0) {
      return input.dup();
    }
    double scale = probability == 1 ? 1 : 1 / (1 - probability);
    DType wide = Precision.widened(input.dtype());
    // Apart from the product, the choice has a tape save the mask and not the input.
    try (Tensor mask = maskBeside(input, 1 - probability, rng);
        Tensor kept = Tensors.where(mask, input, 0)) {
      // In a 16-bit float the scale would be rounded, which moves the mean.
      return wide == input.dtype()
          ? kept.mul(scale)
          : Operands.narrowed(Operands.lazy(kept, wide).mul(scale), input.dtype());
    }
  }

  private static Tensor maskBeside(Tensor input, double probability, Rng rng) {
    if (input.device() == Creation.defaultDevice()) {
      return rng.bernoulli(probability, input.shape());
    }
    try (Scope scope = Scope.open(ScopeOptions.defaults().withDevice(input.device()))) {
      return rng.bernoulli(probability, input.shape()).keep();
    }
  }
}
