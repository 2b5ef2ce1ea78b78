package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The fused backward kernels of activations and of ops on lines, as the oracle and the benchmarks
 * call them too. Each takes the {@code gradient} of its op's result.
 */
public final class LineKernels {
  private LineKernels() {}

  public static Tensor gelu(Tensor input, Tensor gradient) {
    return Call.of(Ops.GELU_BACKWARD).input(input).input(gradient).run();
  }

  public static Tensor geluTanh(Tensor input, Tensor gradient) {
    return Call.of(Ops.GELU_TANH_BACKWARD).input(input).input(gradient).run();
  }

  public static Tensor silu(Tensor input, Tensor gradient) {
    return Call.of(Ops.SILU_BACKWARD).input(input).input(gradient).run();
  }

  /** The terms of Huber's loss, or with {@code slopes} their derivatives. It takes no gradient. */
  public static Tensor huber(Tensor input, Tensor target, double delta, boolean slopes) {
    return Call.of(slopes ? Ops.HUBER_SLOPE : Ops.HUBER)
        .input(input)
        .input(target)
        .input(delta)
        .run();
  }

  public static Tensor softmax(Tensor result, Tensor gradient, int axis) {
    return Call.of(Ops.SOFTMAX_BACKWARD).input(result).input(gradient).ints(axis).run();
  }

  public static Tensor logSoftmax(Tensor result, Tensor gradient, int axis) {
    return Call.of(Ops.LOG_SOFTMAX_BACKWARD).input(result).input(gradient).ints(axis).run();
  }

  /** The gradient of the input and, with {@code parameters}, of the weight and the bias. */
  public static List<Tensor> layerNorm(
      Tensor input, Tensor gradient, @Nullable Tensor weight, boolean parameters, double epsilon) {
    return norm(Ops.LAYER_NORM_BACKWARD, input, gradient, weight, parameters, epsilon);
  }

  /** The gradient of the input and, with {@code parameters}, of the weight. */
  public static List<Tensor> rmsNorm(
      Tensor input, Tensor gradient, @Nullable Tensor weight, boolean parameters, double epsilon) {
    return norm(Ops.RMS_NORM_BACKWARD, input, gradient, weight, parameters, epsilon);
  }

  private static List<Tensor> norm(
      Op op,
      Tensor input,
      Tensor gradient,
      @Nullable Tensor weight,
      boolean parameters,
      double epsilon) {
    Call call = Call.of(op).input(input).input(gradient).ints(parameters ? 1 : 0).floats(epsilon);
    if (weight != null) {
      call.input(weight);
    }
    return parameters ? List.of(call.runAll()) : List.of(call.run());
  }

  /** The gradients of the input, the weight and the bias of a batch norm or a group norm. */
  public static List<Tensor> channelNorm(
      Tensor input, Tensor gradient, Tensor weight, boolean batch, double epsilon) {
    return channelNormBy(input, gradient, weight, new long[] {batch ? 1 : 0}, epsilon);
  }

  /** The same, with the integers of the forward op. */
  public static List<Tensor> channelNormBy(
      Tensor input, Tensor gradient, Tensor weight, long[] ints, double epsilon) {
    Call call = Call.of(Ops.CHANNEL_NORM_BACKWARD).input(input).input(gradient).input(weight);
    return List.of(call.ints(ints).floats(epsilon).runAll());
  }

  /** The gradient of a table of that many rows. */
  public static Tensor embedding(Tensor ids, Tensor gradient, long rows) {
    return Call.of(Ops.EMBEDDING_BACKWARD).input(gradient).input(ids).ints(rows).run();
  }

  /** The gradient of the logits. The last two are the arguments of the forward op. */
  public static Tensor crossEntropy(
      Tensor logits,
      Tensor classes,
      Tensor gradient,
      @Nullable Tensor weights,
      long[] ints,
      double... floats) {
    Call call = Call.of(Ops.CROSS_ENTROPY_BACKWARD).input(logits).input(classes).input(gradient);
    return (weights == null ? call : call.input(weights)).ints(ints).floats(floats).run();
  }
}
