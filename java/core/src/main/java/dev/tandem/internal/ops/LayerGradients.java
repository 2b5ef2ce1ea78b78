package dev.tandem.internal.ops;

import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import org.jspecify.annotations.Nullable;

/**
 * The backward ops of convolution, pooling, resizing and attention. Each takes the gradient of the
 * forward op's result, and that op's integer arguments.
 */
public final class LayerGradients {
  private LayerGradients() {}

  /** The gradient of an input whose planes have these sides. */
  public static Tensor conv2dInput(
      Tensor gradient, Tensor weight, long[] window, long height, long width) {
    Call call = Call.of(Ops.CONV2D_BACKWARD_INPUT).input(gradient).input(weight);
    return call.ints(window).ints(height, width).run();
  }

  /** The gradient of a weight whose kernels have these sides. */
  public static Tensor conv2dWeight(
      Tensor gradient, Tensor input, long[] window, long height, long width) {
    Call call = Call.of(Ops.CONV2D_BACKWARD_WEIGHT).input(gradient).input(input);
    return call.ints(window).ints(height, width).run();
  }

  /**
   * The place in its plane of each window's largest pixel: the first of equals, or the last NaN.
   */
  public static Tensor argMaxPool2d(Tensor images, long[] windows) {
    return Call.of(Ops.ARG_MAX_POOL2D).input(images).ints(windows).run();
  }

  /** Gives each window's gradient to the pixel that {@link #argMaxPool2d} finds. */
  public static Tensor maxPool2d(Tensor gradient, Tensor images, long[] windows) {
    return Call.of(Ops.MAX_POOL2D_BACKWARD).input(gradient).input(images).ints(windows).run();
  }

  /** The gradient of images with these sides. */
  public static Tensor avgPool2d(Tensor gradient, long[] windows, long height, long width) {
    return Call.of(Ops.AVG_POOL2D_BACKWARD).input(gradient).ints(windows).ints(height, width).run();
  }

  /** The gradient of images that had these sides. */
  public static Tensor resize(Tensor gradient, long height, long width, long mode) {
    return Call.of(Ops.RESIZE_BACKWARD).input(gradient).ints(height, width, mode).run();
  }

  /**
   * The gradients of the query, the key, the value and perhaps the mask, for each matrix of the
   * batch.
   *
   * @param gradient of shape {@code [..., heads, l, v]}, even if the heads were joined
   * @param options the causal code; whether the first three results are {@code [..., l, heads, e]};
   *     and whether the mask's gradient is wanted
   * @param scale at most one
   */
  public static Tensor[] attention(
      Tensor gradient,
      Tensor query,
      Tensor key,
      Tensor value,
      @Nullable Tensor mask,
      long[] options,
      double... scale) {
    Call call = Call.of(Ops.ATTENTION_BACKWARD).input(gradient);
    call.input(query).input(key).input(value);
    return (mask == null ? call : call.input(mask)).ints(options).floats(scale).runAll();
  }
}
