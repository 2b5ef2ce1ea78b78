package dev.tandem.nn;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static dev.tandem.nn.LossReduction.SUM;
import static java.lang.Double.NEGATIVE_INFINITY;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** What neither the oracle nor finite differences see of the losses, dropout and batch norm. */
final class TrainingFunctionsTest extends Counted {
  private static Tensor of(double... values) {
    return Tensors.of(values);
  }

  private static Tensor gradient(Tensor x, UnaryOperator<Tensor> loss) {
    return Grad.of(List.of(x), () -> loss.apply(x)).get(x);
  }

  private static void assertNear(Tensor found, double... wanted) {
    assertThat(found.toDoubleArray()).containsExactly(wanted, within(1e-12));
  }

  @Test
  void gradientsAtKinksAndExtremes() {
    try (Scope scope = Scope.open()) {
      Tensor x = of(0, 2, -2, 1e300, NEGATIVE_INFINITY);
      Tensor zeros = Tensors.zerosLike(x);
      assertNear(gradient(x, a -> Nn.l1Loss(a, zeros, SUM)), 0, 1, -1, 1, -1);
      assertNear(gradient(x, a -> Nn.huberLoss(a, zeros, 2, SUM)), 0, 2, -2, 2, -2);
      Tensor logits = of(0, 800, -800, POSITIVE_INFINITY, NEGATIVE_INFINITY);
      Tensor truths = of(0.25, 0, 1, 1, 0);
      assertNear(
          gradient(logits, a -> Nn.binaryCrossEntropyWithLogits(a, truths, SUM)),
          0.25,
          1,
          -1,
          0,
          0);
      Tensor masked = of(NEGATIVE_INFINITY, 0, 0);
      Tensor shares = of(0, 0.25, 0.75);
      assertNear(gradient(masked, a -> Nn.klDiv(a, shares, SUM)), 0, -0.25, -0.75);
      assertNear(gradient(masked, a -> Nn.crossEntropy(a, shares)), 0, 0.25, -0.25);
      Tensor far = of(1e200, NEGATIVE_INFINITY);
      for (UnaryOperator<Tensor> f :
          List.<UnaryOperator<Tensor>>of(Nn::gelu, Nn::geluTanh, Nn::silu)) {
        assertNear(gradient(far, a -> gradient(a, b -> f.apply(b).sum()).sum()), 0, 0);
      }
    }
  }

  @Test
  void ignoredLinesHaveNoGradientAtAnyOrder() {
    try (Scope scope = Scope.open()) {
      Tensor logits = of(Double.NaN, 1, 2, 3).reshape(2, 2);
      UnaryOperator<Tensor> loss = a -> Nn.crossEntropy(a, Tensors.full(INT64, -100, 2));
      assertThat(loss.apply(logits).getDouble()).isNaN();
      assertNear(gradient(logits, loss), 0, 0, 0, 0);
      assertNear(gradient(logits, a -> gradient(a, loss).sum()), 0, 0, 0, 0);
    }
  }

  @Test
  void errorsNameTheirCause() {
    try (Scope scope = Scope.open()) {
      Tensor x = Tensors.ones(FLOAT32, 2, 3);
      Tensor classes = Tensors.of(new long[] {1, 2});
      assertThatThrownBy(() -> Nn.crossEntropy(x, classes.mul(2)))
          .isInstanceOf(IndexOutOfBoundsException.class)
          .hasMessageContaining("class index 4 is outside axis 1 of size 3");
      assertThatThrownBy(() -> Nn.mseLoss(x.get(":, :1"), x.get(":, 0")))
          .isInstanceOf(ShapeException.class)
          .hasMessage("mseLoss: the target must have shape [2, 1], not [2]");
      CrossEntropyOptions options = CrossEntropyOptions.defaults();
      assertThatThrownBy(
              () -> gradient(of(1, 2, 3), w -> Nn.crossEntropy(x, classes, options.withWeights(w))))
          .hasMessageContaining("class weights must be constants");
      assertThatThrownBy(() -> Nn.crossEntropy(x, x, options.withIgnoredIndex(0)))
          .hasMessageContaining("no index to ignore");
      assertThatThrownBy(() -> options.withLabelSmoothing(1.5)).hasMessageContaining("1.5");
      assertThatThrownBy(() -> Nn.huberLoss(x, x, 0, SUM)).hasMessageContaining("delta");
      assertThatThrownBy(() -> Nn.dropout(x, Double.NaN, Rng.seeded(1)))
          .hasMessageContaining("NaN");
      assertThatThrownBy(() -> Nn.batchNorm(x.get(":1"), null, null, null, null, true, 0.1, 0))
          .hasMessageContaining("more than 1 value");
      assertThatThrownBy(() -> Nn.batchNorm(x, null, null, null, null, false, 0.1, 0))
          .hasMessageContaining("running statistics");
    }
  }

  @Test
  void runningStatisticsMoveAndAreNotTracked() {
    try (Scope scope = Scope.open()) {
      Tensor x = of(1, 10, 3, 10, 8, 40).reshape(3, 2);
      Tensor mean = of(8, 0);
      Tensor variance = of(1, 4);
      Tensor found =
          gradient(
              x,
              a -> {
                Nn.batchNorm(a, mean, variance, null, null, true, 0.25, 1e-5);
                return mean.add(variance).sum();
              });
      assertNear(found, 0, 0, 0, 0, 0, 0);
      Nn.batchNorm(x.get(":0"), mean, variance, null, null, true, 0.25, 1e-5);
      Nn.batchNorm(x, mean, variance, null, null, false, 0.25, 1e-5);
      // The batch has the means 4 and 20, and the unbiased variances 13 and 300.
      assertNear(mean, 7, 5);
      assertNear(variance, 4, 78);
    }
  }

  @Test
  void dropoutKeepsTheMean() {
    try (Scope scope = Scope.open()) {
      Rng rng = Rng.seeded(1);
      Tensor ones = Tensors.ones(FLOAT64, 40_000);
      Tensor dropped = Nn.dropout(ones, 0.2, rng);
      assertNear(dropped.unique(), 0, 1.25);
      // Five deviations of the mean.
      assertThat(dropped.mean().getDouble()).isCloseTo(1, within(5 * 0.5 / 200));
      assertThat(Nn.dropout(ones, 0.2, rng).neq(dropped).any().getBoolean()).isTrue();
      assertNear(Nn.dropout(ones, 0, rng).unique(), 1);
      assertNear(Nn.dropout(ones, 1, rng).unique(), 0);
      Tensor halves = Tensors.full(BFLOAT16, 230, 100);
      // 230 / 0.9 is 255.6. With the scale rounded to bfloat16 it would be 255.2.
      assertNear(Nn.dropout(halves, 0.1, rng).unique().castTo(FLOAT64), 0, 256);
    }
  }

  @Test
  void aHalfTableAddsItsGradientInFloat32() {
    try (Scope scope = Scope.open()) {
      Tensor ids = Tensors.zeros(INT64, 1024);
      Tensor found = gradient(Tensors.ones(BFLOAT16, 2, 1), a -> Nn.embedding(ids, a).sum());
      assertNear(found.castTo(FLOAT64), 1024, 0);
    }
  }
}
