package dev.tandem.nn;

import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The calls of the layers that are built on matrix products. */
final class ProductCalls {
  private static final long JOIN_HEADS = 1;

  private ProductCalls() {}

  static Tensor linear(Tensor input, Tensor weight, @Nullable Tensor bias) {
    return optional(Call.of(Ops.LINEAR).input(input).input(weight), bias).run();
  }

  /** The op's code for no causal mask, or for one that needs as many queries as keys. */
  static long code(boolean causal) {
    return causal ? Abi.Causal.SQUARE : Abi.Causal.NO;
  }

  static long code(Causal causal) {
    return Objects.requireNonNull(causal, "causal") == Causal.START
        ? Abi.Causal.START
        : Abi.Causal.END;
  }

  static Tensor attention(Tensor query, KvCache cache, @Nullable Tensor mask, double... scale) {
    try (Tensor keys = cache.keys();
        Tensor values = cache.values()) {
      return attention(query, keys, values, mask, Abi.Causal.END, scale);
    }
  }

  /** Without a {@code scale}, it is the usual one. */
  static Tensor attention(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, long causal, double... scale) {
    long heads = headsOf(query);
    long groups = Math.max(headsOf(key), headsOf(value));
    if (groups <= 1 || heads <= groups || heads % groups != 0) {
      return attentionCall(query, key, value, mask, causal).floats(scale).run();
    } else if (headsOf(key) != headsOf(value) && Math.min(headsOf(key), headsOf(value)) != 1) {
      throw new ShapeException(
          "attention: the key of shape %s has %d heads and the value of shape %s has %d, but they must have the same number, or one of them 1"
              .formatted(
                  Arrays.toString(key.shape()),
                  headsOf(key),
                  Arrays.toString(value.shape()),
                  headsOf(value)));
    } else if (mask != null && headsOf(mask) != 1 && headsOf(mask) != heads) {
      throw new ShapeException(
          "attention: a mask of shape %s does not broadcast to %d heads"
              .formatted(Arrays.toString(mask.shape()), heads));
    }
    // With an axis for the heads of a group, the keys broadcast along it.
    try (Tensor queries = inGroups(query, groups);
        Tensor keys = key.expandDims(-3);
        Tensor values = value.expandDims(-3);
        Tensor masks = mask == null ? null : inGroups(mask, Math.min(groups, headsOf(mask)));
        Tensor result = attentionCall(queries, keys, values, masks, causal).floats(scale).run()) {
      int rank = result.rank() - 1;
      long[] shape = Arrays.copyOf(result.shape(), rank);
      shape[rank - 3] = heads;
      shape[rank - 2] = result.size(-2);
      shape[rank - 1] = result.size(-1);
      return result.reshape(shape);
    }
  }

  private static long headsOf(Tensor operand) {
    return operand.rank() < 3 ? 1 : operand.size(-3);
  }

  /** A view of {@code [..., heads, l, e]} as {@code [..., groups, heads / groups, l, e]}. */
  private static Tensor inGroups(Tensor operand, long groups) {
    int rank = operand.rank();
    if (rank < 3) {
      return operand.reshape(operand.shape());
    }
    long[] shape = Arrays.copyOf(operand.shape(), rank + 1);
    System.arraycopy(shape, rank - 2, shape, rank - 1, 2);
    shape[rank - 2] = shape[rank - 3] / groups;
    shape[rank - 3] = groups;
    return operand.reshape(shape);
  }

  private static Call attentionCall(
      Tensor query, Tensor key, Tensor value, @Nullable Tensor mask, long causal) {
    return optional(Call.of(Ops.ATTENTION).input(query).input(key).input(value), mask).ints(causal);
  }

  static Tensor multiHeadAttention(
      Tensor query, Tensor key, Tensor value, int heads, @Nullable Tensor mask, long causal) {
    int shared = keyHeads(query, key, heads);
    try (Tensor queries = splitHeads(query, heads);
        Tensor keys = splitHeads(key, shared);
        Tensor values = splitHeads(value, shared)) {
      if (mask != null && fitsWithoutHeads(mask, query, key, value)) {
        throw new ShapeException(
            "multiHeadAttention: a mask of shape %s has no axis for the %d heads, or none for the batch: pass mask.expandDims(-3) for one mask for each sequence, or give it all %d axes of [..., heads, l, s]"
                .formatted(
                    Arrays.toString(mask.shape()),
                    heads,
                    1 + Math.max(query.rank(), Math.max(key.rank(), value.rank()))));
      }
      if (shared == heads || shared == 1) {
        return attentionCall(queries, keys, values, mask, causal).ints(JOIN_HEADS).run();
      }
      try (Tensor apart = attention(queries, keys, values, mask, causal);
          Tensor beside = apart.swapAxes(-2, -3)) {
        long[] shape = Arrays.copyOf(beside.shape(), beside.rank() - 1);
        shape[shape.length - 1] *= beside.size(-1);
        return beside.reshape(shape);
      }
    }
  }

  /** How many heads as wide as the query's the key has, if that divides {@code heads}. */
  private static int keyHeads(Tensor query, Tensor key, int heads) {
    long own = key.rank() == 0 ? 0 : key.size(-1);
    long group = own == 0 || query.rank() == 0 ? 0 : query.size(-1) / own;
    return group > 1 && heads % group == 0 ? (int) (heads / group) : heads;
  }

  /** Whether the mask could be meant as {@code [..., l, s]}, and then differs along the batch. */
  private static boolean fitsWithoutHeads(Tensor mask, Tensor... operands) {
    boolean differs = false;
    for (int back = 3; back <= mask.rank(); back++) {
      boolean fits = false;
      for (Tensor operand : operands) {
        fits |=
            back <= operand.rank()
                && (mask.size(-back) == 1 || mask.size(-back) == operand.size(-back));
      }
      if (!fits) {
        return false;
      }
      differs |= mask.size(-back) != 1;
    }
    return differs;
  }

  /** A view of {@code [..., l, heads × e]} as {@code [..., heads, l, e]}. */
  private static Tensor splitHeads(Tensor operand, int heads) {
    int rank = operand.rank();
    if (heads < 1 || rank < 2 || operand.size(-1) % heads != 0) {
      throw new ShapeException(
          "multiHeadAttention: shape %s is not [..., positions, features] with %d equal heads"
              .formatted(Arrays.toString(operand.shape()), heads));
    }
    long[] shape = Arrays.copyOf(operand.shape(), rank + 1);
    shape[rank] = shape[rank - 1] / heads;
    shape[rank - 1] = heads;
    try (Tensor split = operand.reshape(shape)) {
      return split.swapAxes(-2, -3);
    }
  }

  static Tensor conv1d(
      Tensor input, Tensor weight, @Nullable Tensor bias, int[][] pairs, int groups) {
    if (input.rank() != 3 || weight.rank() != 3) {
      throw new ShapeException(
          "conv1d: needs an input [N, C, L] and a weight [filters, C / groups, k], not %s and %s"
              .formatted(Arrays.toString(input.shape()), Arrays.toString(weight.shape())));
    }
    try (Tensor rows = input.expandDims(2);
        Tensor kernels = weight.expandDims(2);
        Tensor result = conv2d(rows, kernels, bias, pairs, groups)) {
      return result.squeeze(2);
    }
  }

  static Tensor conv2d(
      Tensor input, Tensor weight, @Nullable Tensor bias, int[][] pairs, int groups) {
    Call call = optional(Call.of(Ops.CONV2D).input(input).input(weight), bias);
    for (int[] pair : pairs) {
      if (pair.length != 2) {
        throw new IllegalArgumentException(
            "conv2d: "
                + Arrays.toString(pair)
                + " is not a value for the height and one for the width");
      }
      call.ints(pair);
    }
    return call.ints(groups).run();
  }

  private static Call optional(Call call, @Nullable Tensor operand) {
    return operand == null ? call : call.input(operand);
  }
}
