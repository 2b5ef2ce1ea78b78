package dev.tandem.nn;

import dev.tandem.Tensor;
import dev.tandem.internal.Call;
import dev.tandem.internal.Op;
import org.jspecify.annotations.Nullable;

/** The blocks of neural networks, for inference. They have PyTorch's meaning. */
public final class Nn {
  private static final Op EMBEDDING = Op.named("embedding");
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

  /**
   * {@return the row of {@code table} for each id, along a new last axis}
   *
   * @param table a matrix with one row for each id
   * @param ids integers of any shape
   * @throws IndexOutOfBoundsException if an id is negative, or the table has no such row
   */
  public static Tensor embedding(Tensor table, Tensor ids) {
    return Call.of(EMBEDDING).input(table).input(ids).ints(0).run();
  }

  /** {@return the largest pixel of each square window, where the windows tile the last two axes} */
  public static Tensor maxPool2d(Tensor images, int window) {
    return maxPool2d(images, window, window, 0);
  }

  /** {@return the largest pixel of each square window on the last two axes} */
  public static Tensor maxPool2d(Tensor images, int window, int stride, int padding) {
    return Images.maxPool(images, Images.square(window, stride, padding));
  }

  /**
   * {@return the largest pixel of each window on the last two axes, or NaN if it has one}
   *
   * @param images floating-point pixels
   * @param window its height and width
   * @param stride the distance between windows, down and across
   * @param padding how far a window may hang over the edges, at most half its size
   */
  public static Tensor maxPool2d(Tensor images, int[] window, int[] stride, int[] padding) {
    return Images.maxPool(images, Images.pairs("maxPool2d", window, stride, padding));
  }

  /** {@return the mean of each square window, where the windows tile the last two axes} */
  public static Tensor avgPool2d(Tensor images, int window) {
    return avgPool2d(images, window, window, 0);
  }

  /** {@return the mean of each square window on the last two axes, with padding as zeros} */
  public static Tensor avgPool2d(Tensor images, int window, int stride, int padding) {
    return Images.avgPool(images, Images.square(window, stride, padding));
  }

  /**
   * {@return the mean of each window on the last two axes, with padding as zeros}
   *
   * @param images floating-point pixels
   * @param window its height and width
   * @param stride the distance between windows, down and across
   * @param padding how far a window may hang over the edges, at most half its size
   */
  public static Tensor avgPool2d(Tensor images, int[] window, int[] stride, int[] padding) {
    return Images.avgPool(images, Images.pairs("avgPool2d", window, stride, padding));
  }

  /**
   * {@return the images with new sizes on their last two axes}
   *
   * @param images floating-point pixels, or any for {@link ResizeMode#NEAREST}
   */
  public static Tensor resize(Tensor images, long height, long width, ResizeMode mode) {
    return Images.resize(images, height, width, mode);
  }
}
