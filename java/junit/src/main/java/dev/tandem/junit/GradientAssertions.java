package dev.tandem.junit;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.opentest4j.AssertionFailedError;

/**
 * Checks gradients against central differences. The inputs must be FLOAT64 or COMPLEX128, and
 * writable: each element is moved a little, in place, and put back. Of an input with over 200
 * elements, a fixed sample of 200 is checked. The function may give any shape, must give the same
 * for the same inputs, and must have no kink near them.
 */
public final class GradientAssertions {
  private static final int MOST_CHECKED = 200;

  /** Near the cube root of epsilon, where the errors of rounding and of the formula are equal. */
  private static final double STEP = 0x1p-18;

  private static final double RTOL = 1e-5;
  private static final double ATOL = 1e-7;

  private GradientAssertions() {}

  /** Asserts the first derivatives of {@code function}, to a relative 1e-5 and an absolute 1e-7. */
  public static void assertGradient(List<Tensor> inputs, Supplier<Tensor> function) {
    assertGradient(inputs, function, RTOL, ATOL);
  }

  /**
   * Asserts that {@code |gradient - difference| <= atol + rtol * |difference|} for each element,
   * where both are of a weighted sum of the function's results.
   */
  public static void assertGradient(
      List<Tensor> inputs, Supplier<Tensor> function, double rtol, double atol) {
    for (int i = 0; i < inputs.size(); i++) {
      if (inputs.get(i).dtype().realType() != DType.FLOAT64) {
        throw new IllegalArgumentException(
            "input %d is %s, but finite differences need float64"
                .formatted(i, inputs.get(i).dtype().numpyName()));
      }
    }
    try (Scope scope = Scope.open()) {
      Supplier<Tensor> real = () -> asReal(function.get());
      Tensor weights = weightsFor(real);
      Gradients gradients = Grad.vjp(inputs, real, weights);
      for (int i = 0; i < inputs.size(); i++) {
        Tensor input = asReal(inputs.get(i));
        Tensor gradient = asReal(gradients.get(inputs.get(i)));
        for (long position : positions(input.length())) {
          long[] index = TensorAssertions.index(position, input.shape());
          double found = gradient.getDouble(index);
          double wanted = difference(input, index, real, weights);
          if (!(Math.abs(found - wanted) <= atol + rtol * Math.abs(wanted))) {
            throw new AssertionFailedError(
                "the gradient of input %d at %s is %s, but finite differences give %s"
                    .formatted(i, Arrays.toString(index), found, wanted),
                wanted,
                found);
          }
        }
      }
    }
  }

  /** Asserts the second derivatives of {@code function}, as {@link #assertGradient} the first. */
  public static void assertSecondGradient(List<Tensor> inputs, Supplier<Tensor> function) {
    try (Scope scope = Scope.open()) {
      Tensor weights = weightsFor(() -> asReal(function.get()));
      // With the square, what each rule is given depends on the inputs too.
      Supplier<Tensor> bent =
          () -> {
            Tensor result = asReal(function.get());
            return result.square().mul(0.125).add(result);
          };
      assertGradient(
          inputs,
          () -> {
            Gradients first = Grad.vjp(inputs, bent, weights);
            return Tensors.concat(
                0,
                inputs.stream()
                    .map(x -> asReal(first.get(x)).flatten().dup(weights.device()))
                    .toList());
          });
    }
  }

  private static Tensor asReal(Tensor tensor) {
    return tensor.dtype().isComplex() ? tensor.viewAsReal() : tensor;
  }

  private static Tensor weightsFor(Supplier<Tensor> function) {
    try (Scope scope = Scope.open()) {
      Tensor result = function.get();
      return Rng.seeded(1).normal(DType.FLOAT64, result.shape()).to(result.device()).keep();
    }
  }

  private static long[] positions(long length) {
    return length == 0
        ? new long[0]
        : new Random(1)
            .longs(0, length)
            .distinct()
            .limit(Math.min(length, MOST_CHECKED))
            .sorted()
            .toArray();
  }

  private static double difference(
      Tensor input, long[] index, Supplier<Tensor> function, Tensor weights) {
    double value = input.getDouble(index);
    if (!Double.isFinite(value)) {
      return 0;
    }
    double step = STEP * Math.max(1, Math.abs(value));
    try (Scope scope = Scope.open()) {
      input.setDouble(index, value + step);
      Tensor above = function.get().dup();
      input.setDouble(index, value - step);
      return above.sub(function.get()).mul(weights).sum().getDouble() / (2 * step);
    } finally {
      input.setDouble(index, value);
    }
  }
}
