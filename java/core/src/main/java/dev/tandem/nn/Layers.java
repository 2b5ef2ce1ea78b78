package dev.tandem.nn;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Internals;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;

/**
 * The usual layers, with PyTorch's meaning, defaults, initial distributions and tensor names. Each
 * starts in float32 on the CPU, and in training. Sequences have their batch axis first.
 */
public final class Layers {
  private static final double EPSILON = 1e-5;

  private Layers() {}

  /**
   * {@return a layer that owns {@code parts} and runs {@code function}} The function runs in a
   * scope of its own, so it need not close its intermediates.
   */
  public static Layer of(Parts parts, UnaryOperator<Tensor> function) {
    Objects.requireNonNull(parts, "parts");
    Objects.requireNonNull(function, "function");
    return new Layer() {
      @Override
      public Parts parts() {
        return parts;
      }

      @Override
      public Tensor apply(Tensor input) {
        return inScope(function, input);
      }

      @Override
      public String toString() {
        return summary();
      }
    };
  }

  /** Gives a new owner, also if the function gave its input or a weight. */
  private static Tensor inScope(UnaryOperator<Tensor> function, Tensor input) {
    try (Scope scope = Scope.open()) {
      return Internals.share("apply", function.apply(input)).keep();
    }
  }

  /** {@return the layers one after another} It takes them over, under the names 0, 1 and so on. */
  public static Layer sequential(Layer... layers) {
    return sequential(List.of(layers));
  }

  /** {@return the layers one after another} It takes them over, under the names 0, 1 and so on. */
  public static Layer sequential(List<? extends Layer> layers) {
    List<Layer> chain = List.copyOf(layers);
    Parts parts = Parts.create();
    for (int i = 0; i < chain.size(); i++) {
      parts.layer(String.valueOf(i), chain.get(i));
    }
    return of(
        parts,
        input -> {
          Tensor x = input;
          for (Layer layer : chain) {
            Tensor next = inScope(layer::apply, x);
            if (x != input) {
              x.close();
            }
            x = next;
          }
          return x;
        });
  }

  /** {@return {@link Nn#linear} from {@code [..., inputs]} to {@code [..., outputs]}} */
  public static Layer linear(long inputs, long outputs, Rng rng) {
    return linear(inputs, outputs, /* bias= */ true, rng);
  }

  /** {@return a {@linkplain #linear(long, long, Rng) linear layer}, with or without a bias} */
  public static Layer linear(long inputs, long outputs, boolean bias, Rng rng) {
    Initial.requirePositive("linear", "inputs and outputs", inputs, outputs);
    return Initial.affine(new long[] {outputs, inputs}, bias, rng, Nn::linear);
  }

  /** {@return {@link Nn#conv1d} of {@code [batch, channels, length]}, with no padding} */
  public static Layer conv1d(long channels, long filters, int kernel, Rng rng) {
    return conv1d(channels, filters, kernel, 1, 0, rng);
  }

  /** {@return {@link Nn#conv1d} of {@code [batch, channels, length]}} */
  public static Layer conv1d(
      long channels, long filters, int kernel, int stride, int padding, Rng rng) {
    return conv1d(channels, filters, kernel, stride, padding, 1, 1, /* bias= */ true, rng);
  }

  /** {@return {@link Nn#conv1d} of {@code [batch, channels, length]}, with every option} */
  public static Layer conv1d(
      long channels,
      long filters,
      int kernel,
      int stride,
      int padding,
      int dilation,
      int groups,
      boolean bias,
      Rng rng) {
    requireWindow("conv1d", kernel, stride, padding, dilation);
    return Initial.affine(
        new long[] {filters, groupSize("conv1d", channels, filters, groups), kernel},
        bias,
        rng,
        (x, weight, offset) -> Nn.conv1d(x, weight, offset, stride, padding, dilation, groups));
  }

  /** {@return {@link Nn#conv2d} of {@code [images, channels, height, width]}, with no padding} */
  public static Layer conv2d(long channels, long filters, int kernel, Rng rng) {
    return conv2d(channels, filters, kernel, 1, 0, rng);
  }

  /** {@return {@link Nn#conv2d} of {@code [images, channels, height, width]}} */
  public static Layer conv2d(
      long channels, long filters, int kernel, int stride, int padding, Rng rng) {
    return conv2d(
        channels,
        filters,
        new int[] {kernel, kernel},
        new int[] {stride, stride},
        new int[] {padding, padding},
        new int[] {1, 1},
        1,
        /* bias= */ true,
        rng);
  }

  /**
   * {@return {@link Nn#conv2d} with every option} Each array has a value for the height and one for
   * the width.
   */
  public static Layer conv2d(
      long channels,
      long filters,
      int[] kernel,
      int[] stride,
      int[] padding,
      int[] dilation,
      int groups,
      boolean bias,
      Rng rng) {
    int[][] pairs = {kernel.clone(), stride.clone(), padding.clone(), dilation.clone()};
    if (Arrays.stream(pairs).anyMatch(pair -> pair.length != 2)) {
      throw new IllegalArgumentException(
          "conv2d: each of %s needs a value for the height and one for the width"
              .formatted(Arrays.deepToString(pairs)));
    }
    for (int axis = 0; axis < 2; axis++) {
      requireWindow("conv2d", kernel[axis], stride[axis], padding[axis], dilation[axis]);
    }
    return Initial.affine(
        new long[] {filters, groupSize("conv2d", channels, filters, groups), kernel[0], kernel[1]},
        bias,
        rng,
        (x, weight, offset) -> Nn.conv2d(x, weight, offset, pairs[1], pairs[2], pairs[3], groups));
  }

  private static void requireWindow(String op, int kernel, int stride, int padding, int dilation) {
    Initial.requirePositive(op, "kernel, stride and dilation", kernel, stride, dilation);
    if (padding < 0) {
      throw new IllegalArgumentException(op + ": the padding cannot be " + padding);
    }
  }

  private static long groupSize(String op, long channels, long filters, int groups) {
    Initial.requirePositive(op, "channels, filters and groups", channels, filters, groups);
    Initial.requireDivides(op, groups, "groups", channels, "channels");
    Initial.requireDivides(op, groups, "groups", filters, "filters");
    return channels / groups;
  }

  /** {@return {@link Nn#embedding} of ids below {@code count}, in a table of normal values} */
  public static Layer embedding(long count, long width, Rng rng) {
    Initial.requirePositive("embedding", "count and width", count, width);
    Parts parts = Parts.create();
    Weight table = parts.parameter("weight", rng.normal(FLOAT32, count, width));
    return of(parts, ids -> Nn.embedding(ids, table.get()));
  }

  /** {@return {@link Nn#layerNorm} over the last axis, with an epsilon of 10⁻⁵} */
  public static Layer layerNorm(long width) {
    return layerNorm(width, EPSILON);
  }

  /** {@return {@link Nn#layerNorm} over the last axis} */
  public static Layer layerNorm(long width, double epsilon) {
    return Initial.norm(
        "layerNorm", width, (x, gain, bias) -> Nn.layerNorm(x, gain, bias, epsilon));
  }

  /** {@return {@link Nn#rmsNorm} over the last axis} The epsilon is float32's, or float64's. */
  public static Layer rmsNorm(long width) {
    Parts parts = Parts.create();
    Weight gain = Initial.gain("rmsNorm", width, parts);
    return of(
        parts, x -> Nn.rmsNorm(x, gain.get(), Math.min(FLOAT32.epsilon(), x.dtype().epsilon())));
  }

  /** {@return {@link Nn#rmsNorm} over the last axis} */
  public static Layer rmsNorm(long width, double epsilon) {
    Parts parts = Parts.create();
    Weight gain = Initial.gain("rmsNorm", width, parts);
    return of(parts, x -> Nn.rmsNorm(x, gain.get(), epsilon));
  }

  /** {@return {@link Nn#batchNorm} of {@code [batch, channels, ...]}, with a momentum of 0.1} */
  public static Layer batchNorm(long channels) {
    return batchNorm(channels, 0.1, EPSILON);
  }

  /**
   * {@return {@link Nn#batchNorm} of {@code [batch, channels, ...]}} In training, each call updates
   * {@code running_mean}, {@code running_var} and {@code num_batches_tracked}.
   */
  public static Layer batchNorm(long channels, double momentum, double epsilon) {
    Initial.requireFraction("batchNorm", "momentum", momentum);
    try (Scope scope = Scope.open()) {
      Initial.requirePositive("batchNorm", "channels", channels);
      Tensor ones = Tensors.ones(FLOAT32, channels);
      Tensor zeros = Tensors.zerosLike(ones);
      List<Tensor> running = List.of(zeros.dup(), ones.dup(), Tensors.zeros(DType.INT64));
      Parts parts = Parts.create();
      Weight gain = parts.parameter("weight", ones);
      Weight bias = parts.parameter("bias", zeros);
      Weight mean = parts.buffer("running_mean", running.get(0));
      Weight variance = parts.buffer("running_var", running.get(1));
      Weight batches = parts.buffer("num_batches_tracked", running.get(2));
      return of(
          parts,
          x -> {
            boolean training = parts.isTraining();
            Tensor y =
                Nn.batchNorm(
                    x,
                    mean.get(),
                    variance.get(),
                    gain.get(),
                    bias.get(),
                    training,
                    momentum,
                    epsilon);
            if (training) {
              batches.get().addi(1);
            }
            return y;
          });
    }
  }

  /** {@return {@link Nn#groupNorm} of {@code [batch, channels, ...]}, with an epsilon of 10⁻⁵} */
  public static Layer groupNorm(int groups, long channels) {
    return groupNorm(groups, channels, EPSILON);
  }

  /** {@return {@link Nn#groupNorm} of {@code [batch, channels, ...]}} */
  public static Layer groupNorm(int groups, long channels, double epsilon) {
    Initial.requireDivides("groupNorm", groups, "groups", channels, "channels");
    return Initial.norm(
        "groupNorm", channels, (x, gain, bias) -> Nn.groupNorm(x, groups, gain, bias, epsilon));
  }

  /** {@return {@link Nn#dropout} in training, and else the input's own elements} */
  public static Layer dropout(double probability, Rng rng) {
    Initial.requireFraction("dropout", "probability", probability);
    Objects.requireNonNull(rng, "rng");
    Parts parts = Parts.create();
    return of(parts, x -> parts.isTraining() ? Nn.dropout(x, probability, rng) : x);
  }

  /** {@return attention in {@code heads} heads, between its projections} */
  public static MultiHeadAttention multiHeadAttention(long width, int heads, Rng rng) {
    return new MultiHeadAttention(width, heads, rng);
  }

  /** {@return an LSTM of one layer, in one direction} */
  public static Lstm lstm(long inputs, long hidden, Rng rng) {
    return lstm(inputs, hidden, 1, /* bidirectional= */ false, 0, rng);
  }

  /**
   * {@return an LSTM}
   *
   * @param dropout the probability of dropout between layers, in training
   */
  public static Lstm lstm(
      long inputs, long hidden, int layers, boolean bidirectional, double dropout, Rng rng) {
    return new Lstm(
        new Recurrence(new LstmCell(), inputs, hidden, layers, bidirectional, dropout, rng));
  }

  /** {@return a GRU of one layer, in one direction} */
  public static Gru gru(long inputs, long hidden, Rng rng) {
    return gru(inputs, hidden, 1, /* bidirectional= */ false, 0, rng);
  }

  /**
   * {@return a GRU}
   *
   * @param dropout the probability of dropout between layers, in training
   */
  public static Gru gru(
      long inputs, long hidden, int layers, boolean bidirectional, double dropout, Rng rng) {
    return new Gru(
        new Recurrence(new GruCell(), inputs, hidden, layers, bidirectional, dropout, rng));
  }

  /** {@return {@link Tensor#relu()} as a layer} */
  public static Layer relu() {
    return Tensor::relu;
  }

  /** {@return {@link Tensor#gelu()} as a layer} */
  public static Layer gelu() {
    return Tensor::gelu;
  }

  /** {@return {@link Nn#maxPool2d(Tensor, int)} as a layer} */
  public static Layer maxPool2d(int window) {
    return maxPool2d(window, window, 0);
  }

  /** {@return {@link Nn#maxPool2d(Tensor, int, int, int)} as a layer} */
  public static Layer maxPool2d(int window, int stride, int padding) {
    requireWindow("maxPool2d", window, stride, padding, 1);
    return images -> Nn.maxPool2d(images, window, stride, padding);
  }

  /** {@return a layer that joins all axes but the first} */
  public static Layer flatten() {
    return x -> {
      if (x.rank() < 2) {
        throw new ShapeException(
            "flatten: shape " + Arrays.toString(x.shape()) + " has no axes after the batch's");
      }
      // An empty batch would leave -1 open.
      return x.reshape(x.size(0), Arrays.stream(x.shape()).skip(1).reduce(1, Math::multiplyExact));
    };
  }
}
