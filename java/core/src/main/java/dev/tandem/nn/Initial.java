package dev.tandem.nn;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Checks a layer's settings and makes its first tensors. All are made before any leaves its scope,
 * so that a layer which does not fit leaves nothing behind.
 */
final class Initial {
  interface Affine {
    Tensor apply(Tensor input, Tensor weight, @Nullable Tensor bias);
  }

  private Initial() {}

  /** PyTorch's default for a layer in which each output sums {@code fanIn} inputs. */
  static Tensor uniform(double fanIn, Rng rng, long... shape) {
    double bound = 1 / Math.sqrt(fanIn);
    return rng.uniform(-bound, bound, FLOAT32, shape);
  }

  /** A layer whose weight has its outputs along the first axis. */
  static Layer affine(long[] shape, boolean biased, Rng rng, Affine op) {
    double fanIn = Arrays.stream(shape).skip(1).asDoubleStream().reduce(1, (a, b) -> a * b);
    try (Scope scope = Scope.open()) {
      return of(uniform(fanIn, rng, shape), biased ? uniform(fanIn, rng, shape[0]) : null, op);
    }
  }

  /** A layer whose weight starts at 1, and its bias at 0. */
  static Layer norm(String name, long width, Affine op) {
    requirePositive(name, "size", width);
    try (Scope scope = Scope.open()) {
      return of(Tensors.ones(FLOAT32, width), Tensors.zeros(FLOAT32, width), op);
    }
  }

  static Weight gain(String name, long width, Parts parts) {
    requirePositive(name, "size", width);
    return parts.parameter("weight", Tensors.ones(FLOAT32, width));
  }

  static Layer of(Tensor firstWeight, @Nullable Tensor firstBias, Affine op) {
    Parts parts = Parts.create();
    Weight weight = parts.parameter("weight", firstWeight);
    Weight bias = firstBias == null ? null : parts.parameter("bias", firstBias);
    return Layers.of(parts, x -> op.apply(x, weight.get(), bias == null ? null : bias.get()));
  }

  static void requirePositive(String op, String what, long... sizes) {
    if (Arrays.stream(sizes).anyMatch(size -> size < 1)) {
      throw new IllegalArgumentException(
          op + ": the " + what + " must be positive, not " + Arrays.toString(sizes));
    }
  }

  static void requireDivides(String op, int count, String pieces, long size, String things) {
    if (count < 1 || size % count != 0) {
      throw new IllegalArgumentException(
          op + ": " + size + " " + things + " do not make " + count + " equal " + pieces);
    }
  }

  static void requireFraction(String op, String what, double value) {
    if (!(value >= 0 && value <= 1)) {
      throw new IllegalArgumentException(op + ": the " + what + " is from 0 to 1, not " + value);
    }
  }
}
