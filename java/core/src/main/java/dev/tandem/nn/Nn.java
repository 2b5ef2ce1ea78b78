package dev.tandem.nn;

import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.random.Rng;
import org.jspecify.annotations.Nullable;

/** The blocks of neural networks, as functions. They have PyTorch's meaning. */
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

  /** {@return {@link #linear(Tensor, Quantized, Tensor)} without a bias} */
  public static Tensor linear(Tensor input, Quantized weight) {
    return weight.linear(input, null);
  }

  /**
   * {@return {@code input × weightᵀ + bias} for a packed weight, in the input's dtype} The CPU
   * first rounds each block of the input to 8 bits. A row of the input that has a NaN or an
   * infinity gives no finite result. Gradients flow to the input and the bias.
   *
   * @param input floats of shape {@code [..., in]}
   * @param weight of shape {@code [out, in]}
   * @param bias floats of shape {@code [out]}, or null
   */
  public static Tensor linear(Tensor input, Quantized weight, @Nullable Tensor bias) {
    return weight.linear(input, bias);
  }

  /**
   * {@return {@code softmax(query × keyᵀ / √e) × value}, of shape {@code [..., l, v]}} The leading
   * axes broadcast. The scores are computed in blocks, and are never all held.
   *
   * <p>Keys and values may have fewer heads than the query, on the axis before {@code s}. Each then
   * serves a run of adjacent query heads, as under PyTorch's {@code enable_gqa}, and is not copied.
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
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal));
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
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal), scale);
  }

  /**
   * {@return causal {@linkplain #attention(Tensor, Tensor, Tensor, Tensor, boolean) attention}, for
   * any numbers of queries and keys}
   *
   * @param causal how the queries line up with the keys
   */
  public static Tensor attention(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, Causal causal) {
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal));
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
    return ProductCalls.attention(query, key, value, mask, ProductCalls.code(causal), scale);
  }

  /**
   * {@return causal attention to all that a cache holds} The queries are its last positions, so
   * append their keys and values first.
   *
   * @param query of shape {@code [..., l, e]}, perhaps with more heads than the cache
   */
  public static Tensor attention(Tensor query, KvCache cache) {
    return ProductCalls.attention(query, cache, null);
  }

  /**
   * {@return {@link #attention(Tensor, KvCache)} with a mask and a scale}
   *
   * @param mask null, or broadcast to {@code [..., l, cache.length()]}, such as a batch's padding
   * @param scale multiplies the scores in place of {@code 1 / √e}
   */
  public static Tensor attention(Tensor query, KvCache cache, @Nullable Tensor mask, double scale) {
    return ProductCalls.attention(query, cache, mask, scale);
  }

  /**
   * {@return the input with a rotary embedding of consecutive positions} Features past those that
   * {@code rope} turns are kept. Angles lose no precision at large positions.
   *
   * @param input floats of shape {@code [..., l, e]}
   * @param first the position of the first of the {@code l} rows, such as a cache's length
   */
  public static Tensor rope(Tensor input, Rope rope, long first) {
    return rope.call().input(input).input(first).run();
  }

  /**
   * {@return {@link #rope(Tensor, Rope, long)} with a position for each row}
   *
   * @param positions integers that broadcast to {@code [..., l]}, such as {@code [batch, 1, l]} for
   *     an input of {@code [batch, heads, l, e]}
   */
  public static Tensor rope(Tensor input, Rope rope, Tensor positions) {
    return rope.call().input(input).input(positions).run();
  }

  /**
   * {@return attention in {@code heads} equal slices of the features, side by side again as {@code
   * [..., l, heads × v]}} Nothing is copied to split or join them. Unlike PyTorch's module, it
   * includes no {@link #linear} projection. Keys with fewer features than the query have fewer
   * heads, and so then have the values; such a result is copied once to join it.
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
    return RowNorms.layer(input, epsilon);
  }

  /**
   * Returns {@code (input - mean) / sqrt(variance + epsilon) * weight + bias}, where the mean and
   * the variance are over the last axis, and {@code weight} and {@code bias} are vectors of its
   * size.
   */
  public static Tensor layerNorm(
      Tensor input, Tensor weight, @Nullable Tensor bias, double epsilon) {
    return RowNorms.layer(input, weight, bias, epsilon);
  }

  /** Returns {@link #rmsNorm(Tensor, Tensor, double)} without a weight. */
  public static Tensor rmsNorm(Tensor input, double epsilon) {
    return RowNorms.rms(input, epsilon);
  }

  /**
   * Returns {@code input / sqrt(mean(input * input) + epsilon) * weight}, where the mean is over
   * the last axis, and {@code weight} is a vector of its size.
   */
  public static Tensor rmsNorm(Tensor input, Tensor weight, double epsilon) {
    return RowNorms.rms(input, weight, epsilon);
  }

  /**
   * {@return the input, normalised over each group of channels of each sample, times {@code weight}
   * and plus {@code bias}}
   *
   * @param input of shape {@code [batch, channels, ...]}
   * @param groups a divisor of the number of channels
   * @param weight of shape {@code [channels]}, or null
   * @param bias of shape {@code [channels]}, or null
   */
  public static Tensor groupNorm(
      Tensor input, int groups, @Nullable Tensor weight, @Nullable Tensor bias, double epsilon) {
    return ChannelNorms.group(input, groups, weight, bias, epsilon);
  }

  /**
   * {@return the input, normalised in each channel, times {@code weight} and plus {@code bias}}
   * Each vector has shape {@code [channels]}.
   *
   * @param input of shape {@code [batch, channels, ...]}
   * @param runningMean in training it may be null, if the variance is too
   * @param training whether to use the batch's own mean and variance, and move the running ones
   *     towards them in place; no gradient follows that write
   * @param momentum the batch's share of the new running statistics, whose variance is unbiased
   */
  public static Tensor batchNorm(
      Tensor input,
      @Nullable Tensor runningMean,
      @Nullable Tensor runningVariance,
      @Nullable Tensor weight,
      @Nullable Tensor bias,
      boolean training,
      double momentum,
      double epsilon) {
    return ChannelNorms.batch(
        input, runningMean, runningVariance, weight, bias, training, momentum, epsilon);
  }

  /**
   * {@return the input with each element made 0 with that probability, and the others divided by
   * {@code 1 - probability}} It takes one draw of {@code rng}, unless the probability is 0.
   */
  public static Tensor dropout(Tensor input, double probability, Rng rng) {
    return Dropout.of(input, probability, rng);
  }

  /** {@return the mean {@linkplain #crossEntropy(Tensor, Tensor, CrossEntropyOptions) loss}} */
  public static Tensor crossEntropy(Tensor logits, Tensor targets) {
    return crossEntropy(logits, targets, CrossEntropyOptions.defaults());
  }

  /**
   * {@return the cross entropy between the softmax of the logits and the targets}
   *
   * @param logits of shape {@code [classes]} or {@code [batch, classes, ...]}
   * @param targets integer classes, in the logits' shape without the axis of the classes; or
   *     floating-point probabilities, in the logits' shape
   * @throws IndexOutOfBoundsException if a class is neither one of the logits' nor the ignored one
   */
  public static Tensor crossEntropy(Tensor logits, Tensor targets, CrossEntropyOptions options) {
    return CrossEntropy.of(logits, targets, options);
  }

  /**
   * {@return the mean cross entropy between the sigmoid of each logit and its target}
   *
   * @param targets probabilities or truth values, in the logits' shape
   */
  public static Tensor binaryCrossEntropyWithLogits(Tensor logits, Tensor targets) {
    return binaryCrossEntropyWithLogits(logits, targets, LossReduction.MEAN);
  }

  /** {@return {@link #binaryCrossEntropyWithLogits(Tensor, Tensor)} with another reduction} */
  public static Tensor binaryCrossEntropyWithLogits(
      Tensor logits, Tensor targets, LossReduction reduction) {
    return Losses.binary(logits, targets, null, null, reduction);
  }

  /**
   * {@return {@link #binaryCrossEntropyWithLogits(Tensor, Tensor)} with weights, which broadcast to
   * the logits' shape}
   *
   * @param weight multiplies each loss, or null
   * @param positiveWeight multiplies the part of each loss that is for a target of 1, or null
   */
  public static Tensor binaryCrossEntropyWithLogits(
      Tensor logits,
      Tensor targets,
      @Nullable Tensor weight,
      @Nullable Tensor positiveWeight,
      LossReduction reduction) {
    return Losses.binary(logits, targets, weight, positiveWeight, reduction);
  }

  /** {@return the mean of {@code (input - target)²}, for two tensors of one shape} */
  public static Tensor mseLoss(Tensor input, Tensor target) {
    return mseLoss(input, target, LossReduction.MEAN);
  }

  /** {@return {@link #mseLoss(Tensor, Tensor)} with another reduction} */
  public static Tensor mseLoss(Tensor input, Tensor target, LossReduction reduction) {
    return Losses.squared(input, target, reduction);
  }

  /** {@return the mean of {@code |input - target|}, for two tensors of one shape} */
  public static Tensor l1Loss(Tensor input, Tensor target) {
    return l1Loss(input, target, LossReduction.MEAN);
  }

  /** {@return {@link #l1Loss(Tensor, Tensor)} with another reduction} */
  public static Tensor l1Loss(Tensor input, Tensor target, LossReduction reduction) {
    return Losses.absolute(input, target, reduction);
  }

  /**
   * {@return the mean {@linkplain #huberLoss(Tensor, Tensor, double, LossReduction) loss} for a
   * delta of 1}
   */
  public static Tensor huberLoss(Tensor input, Tensor target) {
    return huberLoss(input, target, 1, LossReduction.MEAN);
  }

  /**
   * {@return the loss that is {@code e² / 2} for an error {@code e} up to {@code delta}, and {@code
   * delta × (|e| - delta / 2)} beyond it, for two tensors of one shape}
   */
  public static Tensor huberLoss(
      Tensor input, Tensor target, double delta, LossReduction reduction) {
    return Losses.huber(input, target, delta, reduction);
  }

  /**
   * {@return the mean of {@code target × (log(target) - input)} over all elements, as PyTorch's
   * default is} The divergence of a batch of distributions is {@link LossReduction#BATCH_MEAN}.
   *
   * @param input the logarithms of probabilities
   * @param target probabilities of the same shape; one of 0 adds nothing
   */
  public static Tensor klDiv(Tensor input, Tensor target) {
    return klDiv(input, target, LossReduction.MEAN);
  }

  /** {@return {@link #klDiv(Tensor, Tensor)} with another reduction} */
  public static Tensor klDiv(Tensor input, Tensor target, LossReduction reduction) {
    return klDiv(input, target, false, reduction);
  }

  /**
   * {@return {@link #klDiv(Tensor, Tensor, LossReduction)}, for a target in either form}
   *
   * @param logTarget whether the target holds logarithms, as the input does
   */
  public static Tensor klDiv(
      Tensor input, Tensor target, boolean logTarget, LossReduction reduction) {
    return Losses.divergence(input, target, logTarget, reduction);
  }

  /**
   * {@return each line along {@code axis}, divided by its Euclidean length or by 10⁻¹², whichever
   * is more}
   */
  public static Tensor normalize(Tensor input, int axis) {
    return RowNorms.unit(input, axis);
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

  /** {@return {@link #embedding(Tensor, Tensor)} in FLOAT32, which unpacks only those rows} */
  public static Tensor embedding(Tensor ids, Quantized table) {
    return table.embedding(ids);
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
   * @param images floating-point pixels, or any for {@link ResizeMode#NEAREST}; under an
   *     antialiased mode also UINT8, which gives exactly Pillow's values
   */
  public static Tensor resize(Tensor images, long height, long width, ResizeMode mode) {
    return Images.resize(images, height, width, mode);
  }
}
