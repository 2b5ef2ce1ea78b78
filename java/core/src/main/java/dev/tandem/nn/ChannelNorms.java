package dev.tandem.nn;

import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.Zeros;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Batch and group normalisation, which are one op on {@code [samples, groups, length]}. */
final class ChannelNorms {
  /** Fewer channels do not fill a vector. */
  private static final int FEWEST_LAST = 8;

  private ChannelNorms() {}

  static Tensor group(
      Tensor input, int groups, @Nullable Tensor weight, @Nullable Tensor bias, double epsilon) {
    long channels = check("groupNorm", input, weight, bias, epsilon);
    if (groups < 1 || channels % groups != 0) {
      throw new ShapeException(
          "groupNorm: %d channels do not split into %d groups".formatted(channels, groups));
    }
    try (Scope scope = Scope.open()) {
      Call call =
          isChannelsLast(input)
              ? call(pixels(input, input.size(0), -1, channels), channels, weight, bias)
                  .ints(0L, (long) groups)
              : call(grouped(input, groups), channels, weight, bias).ints(0);
      return shaped(call.floats(epsilon).run(), input).keep();
    }
  }

  static Tensor batch(
      Tensor input,
      @Nullable Tensor runningMean,
      @Nullable Tensor runningVariance,
      @Nullable Tensor weight,
      @Nullable Tensor bias,
      boolean training,
      double momentum,
      double epsilon) {
    long channels = check("batchNorm", input, weight, bias, epsilon);
    if (runningMean != null && runningVariance != null) {
      checkRunning("running mean", runningMean, channels, training);
      checkRunning("running variance", runningVariance, channels, training);
    } else if (!training || runningMean != null || runningVariance != null) {
      throw new IllegalArgumentException(
          "batchNorm: needs both running statistics, or in training neither");
    }
    if (training && input.length() > 0 && input.length() == channels) {
      throw new ShapeException(
          "batchNorm: training needs more than 1 value for each channel, but the input has shape "
              + Arrays.toString(input.shape()));
    } else if (training && !(momentum >= 0 && momentum <= 1)) {
      throw new IllegalArgumentException("batchNorm: momentum " + momentum + " is not from 0 to 1");
    }
    try (Scope scope = Scope.open()) {
      // With the channels last, each pixel is a sample.
      Tensor samples =
          isChannelsLast(input) ? pixels(input, -1, channels, 1) : grouped(input, channels);
      Call call = call(samples, channels, weight, bias).ints(1).floats(epsilon);
      if (!training) {
        call.input(Objects.requireNonNull(runningMean))
            .input(Objects.requireNonNull(runningVariance));
        return shaped(call.run(), input).keep();
      }
      Tensor[] results = call.runAll();
      if (runningMean != null && runningVariance != null && input.length() > 0) {
        double count = input.length() / (double) channels;
        update(runningMean, results[1], momentum, 1);
        update(runningVariance, results[2], momentum, count / (count - 1));
      }
      return shaped(results[0], input).keep();
    }
  }

  /** Whether it is computed, and its result stored, with the channels of each pixel together. */
  private static boolean isChannelsLast(Tensor input) {
    Layout layout = Internals.layout(input);
    if (layout.isContiguous() || input.size(1) < FEWEST_LAST || layout.strides()[1] != 1) {
      return false;
    }
    try (Tensor moved = input.moveAxis(1, -1)) {
      return moved.isContiguous();
    }
  }

  private static Tensor pixels(Tensor input, long... shape) {
    return input.moveAxis(1, -1).reshape(shape);
  }

  private static Tensor grouped(Tensor input, long groups) {
    long length = input.size(1) / Math.max(groups, 1);
    for (int axis = 2; axis < input.rank(); axis++) {
      length *= input.size(axis);
    }
    return input.reshape(input.size(0), groups, length);
  }

  /** The op's result in the shape of the input. */
  private static Tensor shaped(Tensor result, Tensor input) {
    return isChannelsLast(input)
        ? result.reshape(input.moveAxis(1, -1).shape()).moveAxis(-1, 1)
        : result.reshape(input.shape());
  }

  private static Call call(
      Tensor input, long channels, @Nullable Tensor weight, @Nullable Tensor bias) {
    return Call.of(Ops.CHANNEL_NORM)
        .input(input)
        .input(weight == null ? Creation.full(input.device(), input.dtype(), 1L, channels) : weight)
        .input(bias == null ? Zeros.like(input, channels) : bias);
  }

  /** Gives the number of channels. */
  private static long check(
      String op, Tensor input, @Nullable Tensor weight, @Nullable Tensor bias, double epsilon) {
    Operands.checkFloat(op, "input", input);
    if (input.rank() < 2) {
      throw new ShapeException(
          "%s: the input must have shape [batch, channels, ...], not %s"
              .formatted(op, Arrays.toString(input.shape())));
    } else if (!(epsilon >= 0)) {
      throw new IllegalArgumentException(
          "%s: epsilon is %s, but must not be negative".formatted(op, epsilon));
    }
    if (weight != null) {
      Operands.checkShape(op, "weight", weight, input.size(1));
    }
    if (bias != null) {
      Operands.checkShape(op, "bias", bias, input.size(1));
    }
    return input.size(1);
  }

  private static void checkRunning(String role, Tensor running, long channels, boolean written) {
    Operands.checkFloat("batchNorm", role, running);
    Operands.checkShape("batchNorm", role, running, channels);
    if (written && running.isReadOnly()) {
      throw new IllegalArgumentException("batchNorm: the " + role + " is read-only");
    }
  }

  private static void update(Tensor running, Tensor found, double momentum, double correction) {
    Tensor old = running.castTo(Precision.widened(running.dtype())).muli(1 - momentum);
    running.assign(old.addi(Grad.stop(found).muli(momentum * correction)));
  }
}
