package dev.tandem.nn;

import dev.tandem.Tensor;
import dev.tandem.internal.Call;
import dev.tandem.internal.Op;
import org.jspecify.annotations.Nullable;

/** The blocks of neural networks, for inference. They have PyTorch's meaning. */
public final class Nn {
  private static final Op LAYER_NORM = Op.named("layerNorm");
  private static final Op RMS_NORM = Op.named("rmsNorm");

  private Nn() {}

  /** Returns {@link #layerNorm(Tensor, Tensor, Tensor, double)} without a weight or a bias. */
  public static Tensor layerNorm(Tensor input, double epsilon) {
    return Call.of(LAYER_NORM).floats(epsilon).input(input).run();
  }

  /**
   * Returns {@code (input - mean) / sqrt(variance + epsilon) * weight + bias}, where the mean and
   * the variance are over the last axis, and {@code weight} and {@code bias} are vectors of its
   * size.
   */
  public static Tensor layerNorm(
      Tensor input, Tensor weight, @Nullable Tensor bias, double epsilon) {
    Call call = Call.of(LAYER_NORM).floats(epsilon).input(input).input(weight);
    return (bias == null ? call : call.input(bias)).run();
  }

  /** Returns {@link #rmsNorm(Tensor, Tensor, double)} without a weight. */
  public static Tensor rmsNorm(Tensor input, double epsilon) {
    return Call.of(RMS_NORM).floats(epsilon).input(input).run();
  }

  /**
   * Returns {@code input / sqrt(mean(input * input) + epsilon) * weight}, where the mean is over
   * the last axis, and {@code weight} is a vector of its size.
   */
  public static Tensor rmsNorm(Tensor input, Tensor weight, double epsilon) {
    return Call.of(RMS_NORM).floats(epsilon).input(input).input(weight).run();
  }
}
