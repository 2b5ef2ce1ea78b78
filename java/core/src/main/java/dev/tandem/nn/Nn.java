package dev.tandem.nn;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import org.jspecify.annotations.Nullable;

/** The blocks of neural networks, for inference. They have PyTorch's meaning. */
public final class Nn {
  private Nn() {}

  /** {@return {@link Tensor#relu()} of each element} */
  public static Tensor relu(Tensor input) {
    return input.relu();
  }

  /** {@return {@link Tensor#silu()} of each element} */
  public static Tensor silu(Tensor input) {
    return input.silu();
  }

  /** {@return {@link Tensor#gelu()} of each element} */
  public static Tensor gelu(Tensor input) {
    return input.gelu();
  }

  /** {@return {@link Tensor#geluTanh()} of each element} */
  public static Tensor geluTanh(Tensor input) {
    return input.geluTanh();
  }

  /**
   * {@return {@code input × weightᵀ}, a layer without a bias}
   *
   * @param input of shape {@code [..., in]}
   * @param weight of shape {@code [out, in]}, as PyTorch stores it
   */
  public static Tensor linear(Tensor input, Tensor weight) {
    return linear(input, weight, null);
  }

  /**
   * {@return {@code input × weightᵀ + bias}, in one pass}
   *
   * @param input of shape {@code [..., in]}
   * @param weight of shape {@code [out, in]}, as PyTorch stores it
   * @param bias of shape {@code [out]}, or null
   */
  public static Tensor linear(Tensor input, Tensor weight, @Nullable Tensor bias) {
    return ProductCalls.linear(input, weight, bias);
  }

  /**
   * {@return {@code softmax(query × keyᵀ / √e) × value}, of shape {@code [..., l, v]}} The leading
   * axes broadcast. The scores are computed in blocks, and are never all held.
   *
   * @param query of shape {@code [..., l, e]}
   * @param key of shape {@code [..., s, e]}
   * @param value of shape {@code [..., s, v]}
   */
  public static Tensor attention(Tensor query, Tensor key, Tensor value) {
    return attention(query, key, value, null, false);
  }

  /**
   * {@return attention to some of the keys} A query that sees no key gives zeros.
   *
   * @param query of shape {@code [..., l, e]}
   * @param key of shape {@code [..., s, e]}
   * @param value of shape {@code [..., s, v]}
   * @param mask null, or broadcast to {@code [..., l, s]}: BOOL and true where a query sees a key,
   *     or floats that are added to the scaled scores
   * @param causal whether query {@code i} sees no key after key {@code i}; with unequal numbers of
   *     queries and keys that is ambiguous and throws, so pass a {@link Causal}
   */
  public static Tensor attention(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, boolean causal) {
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal)).run();
  }

  /**
   * {@return attention as {@link #attention(Tensor, Tensor, Tensor, Tensor, boolean)} gives it,
   * with another scale}
   *
   * @param query of shape {@code [..., l, e]}
   * @param key of shape {@code [..., s, e]}
   * @param value of shape {@code [..., s, v]}
   * @param mask null, BOOL or floats
   * @param causal whether query {@code i} sees no key after key {@code i}; with unequal numbers of
   *     queries and keys that is ambiguous and throws, so pass a {@link Causal}
   * @param scale multiplies the scores in place of {@code 1 / √e}
   */
  public static Tensor attention(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, boolean causal, double scale) {
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal))
        .floats(scale)
        .run();
  }

  /**
   * {@return causal {@linkplain #attention(Tensor, Tensor, Tensor, Tensor, boolean) attention}, for
   * any numbers of queries and keys}
   *
   * @param causal how the queries line up with the keys
   */
  public static Tensor attention(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, Causal causal) {
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal)).run();
  }

  /**
   * {@return attention as {@link #attention(Tensor, Tensor, Tensor, Tensor, Causal)} gives it, with
   * another scale}
   *
   * @param causal how the queries line up with the keys
   * @param scale multiplies the scores in place of {@code 1 / √e}
   */
  public static Tensor attention(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, Causal causal, double scale) {
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal))
        .floats(scale)
        .run();
  }

  /**
   * {@return attention in {@code heads} equal slices of the features, side by side again as {@code
   * [..., l, heads × v]}} Nothing is copied to split or join them. Unlike PyTorch's module, it
   * includes no {@link #linear} projection.
   *
   * @param query of shape {@code [..., l, heads × e]}
   * @param key of shape {@code [..., s, heads × e]}
   * @param value of shape {@code [..., s, heads × v]}
   * @param mask null, or broadcast to {@code [..., heads, l, s]}: BOOL and true where a query sees
   *     a key, or floats that are added to the scaled scores; one that could be {@code [batch, l,
   *     s]} is refused, so pass {@code [batch, 1, l, s]} or {@code [1, heads, l, s]}
   * @param causal whether query {@code i} sees no key after key {@code i}; with unequal numbers of
   *     queries and keys that is ambiguous and throws, so pass a {@link Causal}
   */
  public static Tensor multiHeadAttention(
      Tensor query, Tensor key, Tensor value, int heads, @Nullable Tensor mask, boolean causal) {
    return ProductCalls.multiHeadAttention(
        query, key, value, heads, mask, ProductCalls.code(causal));
  }

  /**
   * {@return causal {@linkplain #multiHeadAttention(Tensor, Tensor, Tensor, int, Tensor, boolean)
   * attention in heads}, for any numbers of queries and keys}
   *
   * @param causal how the queries line up with the keys
   */
  public static Tensor multiHeadAttention(
      Tensor query, Tensor key, Tensor value, int heads, @Nullable Tensor mask, Causal causal) {
    return ProductCalls.multiHeadAttention(
        query, key, value, heads, mask, ProductCalls.code(causal));
  }

  /**
   * {@return a convolution along one axis, without dilation or groups}
   *
   * @param input of shape {@code [signals, channels, length]}
   * @param weight of shape {@code [filters, channels, kernel length]}
   * @param bias of shape {@code [filters]}, or null
   * @param stride how far the kernel moves at each step
   * @param padding how many zeros lie on each side of the input
   */
  public static Tensor conv1d(
      Tensor input, Tensor weight, @Nullable Tensor bias, int stride, int padding) {
    return conv1d(input, weight, bias, stride, padding, 1, 1);
  }

  /**
   * {@return a convolution along one axis, as PyTorch's {@code conv1d}} The kernel is not flipped.
   *
   * @param input of shape {@code [signals, channels, length]}
   * @param weight of shape {@code [filters, channels / groups, kernel length]}
   * @param bias of shape {@code [filters]}, or null
   * @param stride how far the kernel moves at each step
   * @param padding how many zeros lie on each side of the input
   * @param dilation how far apart the kernel's taps are
   * @param groups into how many independent parts the channels and the filters are split
   */
  public static Tensor conv1d(
      Tensor input,
      Tensor weight,
      @Nullable Tensor bias,
      int stride,
      int padding,
      int dilation,
      int groups) {
    return ProductCalls.conv1d(
        input, weight, bias, new int[][] {{1, stride}, {0, padding}, {1, dilation}}, groups);
  }

  /**
   * {@return a convolution with the same stride and padding along both axes}
   *
   * @param input of shape {@code [images, channels, height, width]}
   * @param weight of shape {@code [filters, channels, kernel height, kernel width]}
   * @param bias of shape {@code [filters]}, or null
   * @param stride how far the kernel moves at each step
   * @param padding how many zeros surround the input
   */
  public static Tensor conv2d(
      Tensor input, Tensor weight, @Nullable Tensor bias, int stride, int padding) {
    int[] dilation = {1, 1};
    return conv2d(
        input, weight, bias, new int[] {stride, stride}, new int[] {padding, padding}, dilation, 1);
  }

  /**
   * {@return a convolution, as PyTorch's {@code conv2d}} The kernel is not flipped. Each array has
   * a value for the height and one for the width.
   *
   * @param input of shape {@code [images, channels, height, width]}
   * @param weight of shape {@code [filters, channels / groups, kernel height, kernel width]}
   * @param bias of shape {@code [filters]}, or null
   * @param stride how far the kernel moves at each step
   * @param padding how many zeros lie on each side of the input
   * @param dilation how far apart the kernel's taps are
   * @param groups into how many independent parts the channels and the filters are split
   */
  public static Tensor conv2d(
      Tensor input,
      Tensor weight,
      @Nullable Tensor bias,
      int[] stride,
      int[] padding,
      int[] dilation,
      int groups) {
    return ProductCalls.conv2d(
        input, weight, bias, new int[][] {stride, padding, dilation}, groups);
  }

  /** Returns {@link #layerNorm(Tensor, Tensor, Tensor, double)} without a weight or a bias. */
  public static Tensor layerNorm(Tensor input, double epsilon) {
    return Call.of(Ops.LAYER_NORM).floats(epsilon).input(input).run();
  }

  /**
   * Returns {@code (input - mean) / sqrt(variance + epsilon) * weight + bias}, where the mean and
   * the variance are over the last axis, and {@code weight} and {@code bias} are vectors of its
   * size.
   */
  public static Tensor layerNorm(
      Tensor input, Tensor weight, @Nullable Tensor bias, double epsilon) {
    Call call = Call.of(Ops.LAYER_NORM).floats(epsilon).input(input).input(weight);
    return (bias == null ? call : call.input(bias)).run();
  }

  /** Returns {@link #rmsNorm(Tensor, Tensor, double)} without a weight. */
  public static Tensor rmsNorm(Tensor input, double epsilon) {
    return Call.of(Ops.RMS_NORM).floats(epsilon).input(input).run();
  }

  /**
   * Returns {@code input / sqrt(mean(input * input) + epsilon) * weight}, where the mean is over
   * the last axis, and {@code weight} is a vector of its size.
   */
  public static Tensor rmsNorm(Tensor input, Tensor weight, double epsilon) {
    return Call.of(Ops.RMS_NORM).floats(epsilon).input(input).input(weight).run();
  }

  /**
   * {@return each line along {@code axis}, divided by its Euclidean length or by 10⁻¹², whichever
   * is more}
   */
  public static Tensor normalize(Tensor input, int axis) {
    if (input.dtype() == DType.FLOAT16) {
      // It can hold neither the least length nor a large one.
      try (Tensor wide = input.castTo(DType.FLOAT32);
          Tensor unit = normalize(wide, axis)) {
        return unit.castTo(DType.FLOAT16);
      }
    }
    try (Tensor lengths = input.norm2(true, axis)) {
      return input.div(lengths.maximumi(1e-12));
    }
  }

  /**
   * {@return the row of {@code table} for each id, along a new last axis}
   *
   * @param ids integers of any shape
   * @param table a matrix with one row for each id
   * @throws IndexOutOfBoundsException if an id is negative, or the table has no such row
   */
  public static Tensor embedding(Tensor ids, Tensor table) {
    return Call.of(Ops.EMBEDDING).input(table).input(ids).ints(0).run();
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
