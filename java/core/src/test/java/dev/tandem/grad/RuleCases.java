package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.GradientAssertions.assertGradient;
import static dev.tandem.junit.GradientAssertions.assertSecondGradient;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.TensorAssertions;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * A table of functions whose gradients are held to finite differences: first and second order, in
 * several layouts, in a checkpoint and on a device. Narrower floats are held to float64.
 */
abstract class RuleCases extends Counted {
  private final List<DynamicTest> cases = new ArrayList<>();

  /** How to make an input. */
  interface Operand {
    Tensor make(Rng rng);
  }

  /** Calls {@link #check} for each case. */
  abstract void define();

  @TestFactory
  List<DynamicTest> cases() {
    define();
    return cases;
  }

  static Operand normal(long... shape) {
    return rng -> rng.normal(FLOAT64, shape);
  }

  static Operand between(double low, double high, long... shape) {
    return rng -> rng.uniform(FLOAT64, shape).mul(high - low).add(low);
  }

  void check(String name, Operand x, UnaryOperator<Tensor> f) {
    check(name, List.of(x), in -> f.apply(in.get(0)));
  }

  void check(String name, Operand a, Operand b, BinaryOperator<Tensor> f) {
    check(name, List.of(a, b), in -> f.apply(in.get(0), in.get(1)));
  }

  void check(String name, List<Operand> operands, Function<List<Tensor>, Tensor> f) {
    cases.add(
        DynamicTest.dynamicTest(
            name,
            () -> {
              long before = buffers();
              try (Scope scope = Scope.open()) {
                Rng rng = Rng.seeded(name.hashCode());
                run(operands.stream().map(operand -> operand.make(rng)).toList(), f);
              }
              assertThat(buffers()).isEqualTo(before);
            }));
  }

  private static void run(List<Tensor> inputs, Function<List<Tensor>, Tensor> f) {
    assertGradient(inputs, () -> f.apply(inputs));
    assertSecondGradient(inputs, () -> f.apply(inputs));
    // Every variant below can hold these weights.
    Tensor weights = Rng.seeded(2).integers(1, 5, DType.INT8, f.apply(inputs).shape());
    Gradients plain = Grad.vjp(inputs, () -> f.apply(inputs), weights);
    List<UnaryOperator<Tensor>> variants =
        List.of(x -> x.dup(Order.F), RuleCases::strided, x -> x.dup(Device.virtual(0)));
    for (UnaryOperator<Tensor> variant : variants) {
      List<Tensor> others = inputs.stream().map(variant).toList();
      compare(plain, Grad.vjp(others, () -> f.apply(others), weights), 1e-9);
    }
    compare(plain, Grad.vjp(inputs, () -> Grad.checkpoint(() -> f.apply(inputs)), weights), 1e-9);
    for (Tensor input : inputs) {
      // A rule that saves too little shows only when the other inputs are constants.
      TensorAssertions.assertClose(
          plain.get(input), Grad.vjp(List.of(input), () -> f.apply(inputs), weights).get(input));
    }
    List<Tensor> singles = inputs.stream().map(x -> x.castTo(DType.FLOAT32)).toList();
    compare(plain, Grad.vjp(singles, () -> f.apply(singles), weights), 1e-4);
    for (DType half : List.of(DType.FLOAT16, DType.BFLOAT16)) {
      List<Tensor> halves = inputs.stream().map(x -> x.castTo(half)).toList();
      List<Tensor> exact = halves.stream().map(x -> x.castTo(FLOAT64)).toList();
      compare(
          Grad.vjp(exact, () -> f.apply(exact), weights),
          Grad.vjp(halves, () -> f.apply(halves), weights),
          16 * half.epsilon());
    }
  }

  /** Every other element of a larger tensor, backwards. */
  private static Tensor strided(Tensor x) {
    Index[] steps = new Index[x.rank()];
    Arrays.fill(steps, Index.all().step(-2));
    long[] doubled = Arrays.stream(x.shape()).map(size -> 2 * size).toArray();
    return Tensors.zeros(x.dtype(), doubled).get(steps).assign(x);
  }

  /** The tolerance is a share of the largest gradient, or of 1. */
  private static void compare(Gradients expected, Gradients actual, double tolerance) {
    for (int i = 0; i < expected.inputs().size(); i++) {
      Tensor input = actual.inputs().get(i);
      Tensor found = actual.get(input);
      Tensor wanted = expected.get(expected.inputs().get(i));
      assertThat(found.dtype()).isEqualTo(input.dtype());
      assertThat(found.device()).isEqualTo(input.device());
      double largest = Math.max(1, wanted.normMax().getDouble());
      TensorAssertions.assertClose(wanted, found.castTo(FLOAT64), 0, tolerance * largest);
    }
  }
}
