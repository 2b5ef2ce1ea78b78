package dev.tandem.grad;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.GradientAssertions;
import dev.tandem.linalg.Linalg;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** What the tape promises, whatever the ops. */
final class GradTest extends Counted {
  private static Tensor vector(double... values) {
    return Tensors.of(values);
  }

  private static double[] gradient(Tensor x, Supplier<Tensor> loss) {
    return Grad.of(List.of(x), loss).get(x).toDoubleArray();
  }

  private static double[] ofSum(UnaryOperator<Tensor> f, double... at) {
    Tensor x = vector(at);
    return gradient(x, () -> f.apply(x).sum());
  }

  /** Runs it on another thread, and puts the result in this thread's scope. */
  private static Tensor elsewhere(Supplier<Tensor> work) {
    try (Tensor result = CompletableFuture.supplyAsync(work).join()) {
      return result.to(result.device());
    }
  }

  @Test
  void givesTheValueAndAGradientOfItsOwnForEachInput() {
    Tensor a = vector(1, 2);
    Tensor b = vector(3, 4);
    Tensor unused = Tensors.ones(FLOAT32, 2, 1);
    Gradients g = Grad.of(List.of(a, b, unused, a), () -> a.add(b).sum());
    assertThat(g.value().getDouble()).isEqualTo(10);
    assertThat(g.inputs()).containsExactly(a, b, unused);
    g.get(a).muli(5);
    assertThat(g.get(a).toDoubleArray()).containsExactly(5, 5);
    assertThat(g.get(b).toDoubleArray()).containsExactly(1, 1);
    assertThat(g.get(unused).contentEquals(Tensors.zeros(FLOAT32, 2, 1))).isTrue();
    assertThatThrownBy(() -> g.get(a.dup())).hasMessageContaining("not one of the 3 inputs");
  }

  @Test
  void nestsToAnyOrderWithoutMixingTheLevelsUp() {
    Tensor x = Tensors.scalar(2.0);
    Supplier<Tensor> f = () -> x.pow(5);
    for (double expected : new double[] {80, 160, 240, 240, 120, 0}) {
      Supplier<Tensor> inner = f;
      f = () -> Grad.of(List.of(x), inner).get(x);
      assertThat(f.get().getDouble()).isEqualTo(expected);
    }
    // d/dx (x × d/dy (x + y)) is 1.
    Tensor y = Tensors.scalar(3.0);
    assertThat(gradient(x, () -> x.mul(Grad.of(List.of(y), () -> x.add(y)).get(y))))
        .containsExactly(1);
    // A step of descent on u², from u = 3x, ends at 1.5x.
    Supplier<Tensor> stepped =
        () -> {
          Tensor u = x.mul(3);
          return u.subi(Grad.of(List.of(u), u::square).get(u).mul(0.25));
        };
    assertThat(gradient(x, stepped)).containsExactly(1.5);
  }

  @Test
  void stopMakesAConstant() {
    assertThat(ofSum(x -> x.mul(Grad.stop(x)), 2, 3)).containsExactly(2, 3);
    Tensor x = vector(2);
    Tensor frozen = Grad.stop(x);
    assertThat(gradient(x, () -> x.mul(frozen))).containsExactly(2);
  }

  @Test
  void tiesAndKinksAreAsInPyTorch() {
    assertThat(ofSum(Tensor::relu, -1, 0, 1)).containsExactly(0, 0, 1);
    assertThat(ofSum(Tensor::abs, -1, 0, 1)).containsExactly(-1, 0, 1);
    assertThat(ofSum(x -> x.maximum(1), 0, 1, 2)).containsExactly(0, 0.5, 1);
    assertThat(ofSum(x -> x.clip(0, 1), -1, 0, 1, 2)).containsExactly(0, 1, 1, 0);
    assertThat(ofSum(x -> x.clip(0, null), -1, 0, 1)).containsExactly(0, 1, 1);
    assertThat(ofSum(x -> x.lazy().clip(null, 0).eval(), -1, 0, 1)).containsExactly(1, 1, 0);
    assertThat(ofSum(Tensor::max, 3, 1, 3)).containsExactly(0.5, 0, 0.5);
    assertThat(ofSum(Tensor::norm2, 0, 0)).containsExactly(0, 0);
    assertThat(ofSum(x -> Linalg.vectorNorm(x, 3), 0, 0)).containsExactly(0, 0);
    assertThat(ofSum(x -> Linalg.vectorNorm(x, 0.5), 0, 1, -4)).containsExactly(0, 3, -1.5);
    assertThat(ofSum(Tensor::std, 4, 4)).containsExactly(0, 0);
    assertThat(ofSum(x -> x.pow(0), 0)).containsExactly(0);
    assertThat(ofSum(x -> x.pow(1), 0)).containsExactly(1);
    assertThat(ofSum(x -> x.sort(0).mul(vector(1, 2, 3)), 5, 5, 4)).containsExactly(2, 3, 1);
  }

  @Test
  void keepsItsDigitsFarFromZero() {
    Tensor x = Tensors.of(new float[] {1e7f, 1e7f + 1, 1e7f + 1});
    assertThat(gradient(x, x::variance))
        .containsExactly(new double[] {-4. / 9, 2. / 9, 2. / 9}, within(1e-7));
    double total = 1 + 2 * Math.E;
    assertThat(gradient(x, x::logSumExp))
        .containsExactly(new double[] {1 / total, Math.E / total, Math.E / total}, within(1e-7));
    assertThat(ofSum(Tensor::prod, 1e-200, 1e-200, 1e100))
        .containsExactly(new double[] {1e-100, 1e-100, 0}, within(1e-110));
  }

  @Test
  void repeatedSingularValuesDoNoHarmWhileTheirVectorsAreUnused() {
    Tensor x = Tensors.eye(FLOAT64, 2);
    assertThat(gradient(x, () -> Linalg.svd(x).s().sum()))
        .containsExactly(new double[] {1, 0, 0, 1}, within(1e-15));
    Tensor tall = Tensors.of(new double[][] {{1}, {2}});
    assertThatThrownBy(() -> gradient(tall, () -> Linalg.qr(tall, true).q().sum()))
        .hasMessageStartingWith("qr has no gradient for the vectors past the first 1");
  }

  @Test
  void aViewFromBeforeIsTheInputToo() {
    Tensor w = Tensors.of(new double[][] {{1, 2}, {3, 4}});
    Tensor tied = w.transpose();
    assertThat(gradient(w, () -> w.mul(tied).sum())).containsExactly(2, 6, 4, 8);
  }

  @Test
  void partsOfOneTensorAreSeparateInputs() {
    Tensor data = Tensors.of(new double[][] {{1, 2, 3}, {4, 5, 6}});
    List<Tensor> columns = data.unstack(1);
    Gradients g =
        Grad.of(
            columns.subList(0, 2),
            () -> columns.get(0).flip(0).mul(columns.get(1)).mul(columns.get(2)).sum());
    assertThat(g.get(columns.get(0)).toDoubleArray()).containsExactly(30, 6);
    assertThat(g.get(columns.get(1)).toDoubleArray()).containsExactly(12, 6);
    assertThatThrownBy(() -> gradient(columns.get(0), data::sum))
        .hasMessageStartingWith("sum: an operand shares only some of its elements");
    assertThatThrownBy(() -> Grad.of(List.of(data, columns.get(1)), data::sum))
        .hasMessageContaining("input 1 shares elements");
  }

  @Test
  void refusesALossThatWasComputedBefore() {
    Tensor x = vector(1, 2);
    Tensor early = x.square();
    assertThatThrownBy(() -> gradient(x, early::sum)).hasMessageContaining("no op of the function");
    assertThat(ofSum(Grad::stop, 1)).containsExactly(0);
    assertThat(ofSum(Tensor::floor, 1.5)).containsExactly(0);
  }

  @Test
  void refusesWhatHasNoGradient() {
    Tensor x = vector(1, 2);
    assertThatThrownBy(() -> gradient(x, () -> x)).isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> gradient(x, x::argMax)).isInstanceOf(DTypeException.class);
    assertThatThrownBy(() -> gradient(Tensors.scalar(1), x::sum))
        .isInstanceOf(DTypeException.class);
    assertThatThrownBy(() -> gradient(x.broadcastTo(2, 2), x::sum)).hasMessageContaining("repeats");
    assertThatThrownBy(() -> Grad.vjp(List.of(x), () -> x, vector(1)))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> gradient(x, () -> x.unique().sum()))
        .hasMessageStartingWith("runs has no gradient");
    assertThat(gradient(x, () -> x.mul(x.unique().length()).sum())).containsExactly(2, 2);
  }

  @Test
  void refusesAWriteThatItCannotFollowAndWritesNothing() {
    Tensor x = vector(1, 2);
    assertThatThrownBy(() -> gradient(x, () -> x.addi(1).sum()))
        .hasMessageStartingWith("add: writes to");
    List<UnaryOperator<Tensor>> writes =
        List.of(
            y -> y.copyFrom(new double[2]),
            y -> {
              y.setDouble(0, 9.0);
              return y;
            },
            y -> {
              y.leaseWritable();
              return y;
            });
    for (UnaryOperator<Tensor> write : writes) {
      assertThatThrownBy(() -> gradient(x, () -> write.apply(x).sum()))
          .isInstanceOf(IllegalStateException.class);
      assertThatThrownBy(() -> gradient(x, () -> write.apply(x.exp()).sum()))
          .hasMessageContaining("cannot follow");
    }
    assertThat(x.toDoubleArray()).containsExactly(1, 2);
  }

  @Test
  void closedOperandsAndInnerScopesDoNoHarm() {
    Tensor x = vector(2, 3);
    Tensor factor = vector(5, 7);
    Tensor[] kept = new Tensor[2];
    Supplier<Tensor> loss =
        () -> {
          try (Scope scope = Scope.open()) {
            kept[0] = x.mul(factor).mul(x).keep();
          }
          factor.close();
          kept[1] = kept[0].add(1).keep();
          return kept[0].sum();
        };
    assertThat(gradient(x, loss)).containsExactly(20, 42);
    assertThatThrownBy(kept[0]::sum).isInstanceOf(ClosedException.class);
    assertThat(gradient(x, () -> kept[1].mul(x).sum())).containsExactly(21, 64);
  }

  @Test
  void aFailureLeavesNothingBehind() {
    Tensor x = vector(2, 3);
    long before = buffers();
    List<Supplier<Tensor>> losses =
        List.of(
            () -> x.exp().mul(x).mmul(vector(1, 2, 3)),
            () -> Grad.checkpoint(() -> x.exp().exp().reshape(5)),
            () -> x.exp().unique().exp().sum(),
            () -> Grad.custom(List.of(x), x::sum, (in, out, g) -> List.of(g.reshape(7))).exp());
    for (Supplier<Tensor> loss : losses) {
      assertThatThrownBy(() -> gradient(x, loss)).isInstanceOf(RuntimeException.class);
      assertThat(buffers()).isEqualTo(before);
    }
    assertThat(gradient(x.addi(1), () -> x.square().sum())).containsExactly(6, 8);
  }

  @Test
  void workOnAnotherThreadThrowsOnlyIfTheLossUsesIt() {
    Tensor x = vector(2, 3);
    assertThatThrownBy(() -> gradient(x, () -> elsewhere(x::exp).sum()))
        .hasMessageStartingWith(
            "sum: an operand depends on an input of Grad through exp on another thread");
    assertThatThrownBy(() -> gradient(x, () -> elsewhere(x::sum)))
        .hasMessageContaining("through sum");
    Supplier<Tensor> unrelated =
        () -> {
          elsewhere(x::exp);
          return x.mul(elsewhere(() -> Grad.stop(x))).sum();
        };
    assertThat(gradient(x, unrelated)).containsExactly(2, 3);
    Tensor factor = vector(1, 1);
    Supplier<Tensor> overwritten =
        () -> {
          Tensor product = x.mul(factor);
          CompletableFuture.runAsync(() -> factor.assign(5)).join();
          return product.sum();
        };
    assertThatThrownBy(() -> gradient(x, overwritten))
        .hasMessageStartingWith("mul: another thread wrote");
  }

  @Test
  void aCustomRuleOnAnotherThreadIsNotLost() {
    Tensor x = vector(2, 3);
    Supplier<Tensor> copied =
        () -> Grad.custom(List.of(x), () -> vector(x.toDoubleArray()), (in, out, g) -> List.of(g));
    assertThatThrownBy(() -> gradient(x, () -> x.add(elsewhere(copied)).sum()))
        .hasMessageContaining("through custom on another thread");
  }

  @Test
  void aWriteCopiesWhatWasSavedOnceAndOnlyIfItCouldChangeIt() {
    Tensor x = Tensors.ones(FLOAT64, 128);
    Tensor table = Tensors.ones(FLOAT64, 2, 128, 128);
    long size = 8 * 128 * 128;
    List<Long> growth = new ArrayList<>();
    Supplier<Tensor> loss =
        () -> {
          Tensor total = Tensors.scalar(0.0);
          for (int i = 0; i < 20; i++) {
            total = total.add(x.mmul(table.get("0")).sum());
          }
          for (String part : List.of("1", "0", "0")) {
            long before = bytes();
            table.get(part).assign(7);
            growth.add((bytes() - before) / size);
          }
          return total;
        };
    assertThat(gradient(x, loss)).containsOnly(20 * 128);
    assertThat(growth).containsExactly(0L, 1L, 0L);
  }

  @Test
  void sixteenBitFloatsTieAndSumAsWiderOnesDo() {
    Tensor x = vector(0.1, 0.3).castTo(DType.FLOAT16);
    assertThat(gradient(x, () -> x.clip(0.1, 0.3).sum())).containsExactly(1, 1);
    assertThat(gradient(x, () -> x.lazy().clip(0.1, 0.3).sum().eval())).containsExactly(1, 1);
    Tensor first = Tensors.zeros(DType.INT64, 5000);
    assertThat(gradient(x, () -> x.takeAlongAxis(first, 0).sum())).containsExactly(5000, 0);
    assertThat(gradient(x, () -> x.take(first).sum())).containsExactly(5000, 0);
  }

  @Test
  void threadsDifferentiateTheSameInputsAtOnce() throws Exception {
    Tensor x = vector(2, 3);
    Tensor factor = vector(5, 7);
    onThreads(
        4,
        () -> {
          for (int i = 0; i < 300; i++) {
            try (Scope scope = Scope.open()) {
              assertThat(gradient(x, () -> x.mul(factor).mul(x).sum())).containsExactly(20, 42);
            }
          }
          return null;
        });
  }

  @Test
  void aCustomRuleReplacesTheOps() {
    assertThat(
            ofSum(x -> Grad.custom(List.of(x), x::round, (in, out, g) -> List.of(g)).mul(x), 1.25))
        .containsExactly(2.25);
    assertThat(
            ofSum(
                x ->
                    Grad.custom(List.of(x), () -> x, (in, out, g) -> List.of(g.neg()))
                        .mul(3)
                        .add(x),
                1))
        .containsExactly(-2);
    Tensor x = vector(0.5, 1);
    Supplier<Tensor> exp =
        () -> Grad.custom(List.of(x), x::exp, (in, out, g) -> List.of(g.mul(out)));
    GradientAssertions.assertSecondGradient(List.of(x), exp);
    assertThatThrownBy(
            () ->
                GradientAssertions.assertGradient(
                    List.of(x), () -> Grad.custom(List.of(x), x::exp, (in, out, g) -> List.of(g))))
        .hasMessageStartingWith("the gradient of input 0 at [0] is");
    Supplier<Tensor> undeclared =
        () -> {
          Tensor y = x.exp();
          return Grad.custom(List.of(x), () -> x.mul(y), (in, out, g) -> List.of(g)).sum();
        };
    Tensor three = vector(1, 2, 3);
    Tensor ends = three.get("::2");
    Supplier<Tensor> between = () -> ends.mul(three.get("1:2"));
    assertThatThrownBy(
            () ->
                gradient(
                    three,
                    () -> Grad.custom(List.of(ends), between, (in, out, g) -> List.of(g)).sum()))
        .hasMessageContaining("not one of its inputs");
    assertThatThrownBy(() -> gradient(x, undeclared)).hasMessageContaining("not one of its inputs");
    assertThatThrownBy(
            () ->
                ofSum(y -> Grad.custom(List.of(y), () -> y.addi(1), (in, out, g) -> List.of(g)), 1))
        .hasMessageContaining("writes to one of its inputs");
  }

  /** The bytes that are live at the start and at the end of the backward pass of a long chain. */
  private List<Long> liveBytes(Tensor x, UnaryOperator<Supplier<Tensor>> wrap) {
    List<Long> live = new ArrayList<>();
    UnaryOperator<Tensor> probe =
        y ->
            Grad.custom(
                List.of(y),
                () -> y,
                (in, out, g) -> {
                  live.add(bytes());
                  return List.of(g);
                });
    Supplier<Tensor> chain =
        () -> {
          Tensor y = probe.apply(x);
          for (int i = 0; i < 50; i++) {
            y = y.tanh();
          }
          return y.sum();
        };
    Grad.of(List.of(x), () -> probe.apply(wrap.apply(chain).get())).close();
    return live;
  }

  @Test
  void savedTensorsGoAsTheBackwardPassLeavesThemAndACheckpointSavesNone() {
    Tensor x = Tensors.ones(FLOAT64, 1 << 14);
    long size = 8 << 14;
    List<Long> plain = liveBytes(x, chain -> chain);
    assertThat(plain.get(0)).isGreaterThan(50 * size);
    assertThat(plain.get(1)).isLessThan(5 * size);
    assertThat(liveBytes(x, chain -> () -> Grad.checkpoint(chain)))
        .allMatch(live -> live < 5 * size);
  }

  @Test
  void aCheckpointRepeatsNoDrawAndMayBeLong() {
    Tensor x = vector(1, 1, 1, 1);
    Rng rng = Rng.seeded(3);
    double[] found =
        gradient(x, () -> Grad.checkpoint(() -> x.mul(rng.normal(FLOAT64, 4)).mul(x)).sum());
    assertThat(found).containsExactly(Rng.seeded(3).normal(FLOAT64, 4).mul(2).toDoubleArray());
    Supplier<Tensor> chain =
        () -> {
          Tensor y = x;
          for (int i = 0; i < 20_000; i++) {
            y = y.add(1);
          }
          return y.square();
        };
    assertThat(gradient(x, () -> Grad.checkpoint(chain).sum())).containsOnly(40_002);
    GradientAssertions.assertSecondGradient(
        List.of(x), () -> Grad.checkpoint(() -> x.sin().exp().muli(x.cos())).tanh());
  }

  @Test
  void gradientsAreClippedAndAccumulatedInPlace() {
    Tensor a = vector(1.5);
    Tensor b = Tensors.of(new float[] {2});
    Supplier<Gradients> both = () -> Grad.of(List.of(a, b), () -> a.square().add(b.square()));
    Gradients total = both.get().add(both.get());
    assertThat(total.norm().getDouble()).isEqualTo(10);
    assertThat(total.scale(0.5).value().getDouble(0)).isEqualTo(6.25);
    assertThat(total.clipNorm(6).get(a).getDouble(0)).isEqualTo(3);
    assertThat(total.clipNorm(1).get(b).getDouble(0)).isCloseTo(4 / (5 + 1e-6), within(1e-7));
    assertThatThrownBy(() -> total.add(Grad.of(List.of(a), a::sum)))
        .hasMessageContaining("different inputs");
  }
}
