package dev.tandem;

import static dev.tandem.DType.FLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.backend.ExecutionMode;
import dev.tandem.backend.OpContext;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(ScopeExtension.class)
final class ReductionsTest {
  private static final double NAN = Double.NaN;

  private static final List<UnaryOperator<Tensor>> OPS =
      List.of(
          Tensor::sum,
          x -> x.sum(0),
          x -> x.mean(1),
          x -> x.variance(0),
          Tensor::norm2,
          x -> x.logSumExp(1),
          x -> x.max(0),
          Tensor::argMin,
          x -> x.median(1),
          x -> x.cumsum(0),
          x -> x.softmax(0),
          x -> Nn.layerNorm(x, 1e-5),
          x -> x.argSort(1),
          x -> x.topK(3, 0).indices(),
          Tensor::unique,
          x -> x.histogram(Tensors.of(new double[] {-1, 0, 2}), x).counts());

  @Test
  void aViewGivesWhatItsCopyGives() {
    Tensor x = Rng.seeded(1).normal(FLOAT32, 150, 170);
    for (Tensor view :
        List.of(
            x.transpose(),
            x.get("::-1, ::-1"),
            x.get("1::2, ::3"),
            x.get("4:5").broadcastTo(90, 170),
            x.dup(Order.F))) {
      for (UnaryOperator<Tensor> op : OPS) {
        assertThat(op.apply(view).toFloatArray())
            .containsExactly(op.apply(view.dup(Order.C)).toFloatArray());
      }
    }
  }

  @Test
  void theThreadCountChangesNoBit() {
    Tensor x = Rng.seeded(2).normal(FLOAT64, 301, 1999);
    int threads = Tandem.threads();
    try {
      for (UnaryOperator<Tensor> op : OPS) {
        Tandem.setThreads(1);
        Tensor alone = op.apply(x);
        Tandem.setThreads(5);
        assertEqual(alone, op.apply(x));
      }
    } finally {
      Tandem.setThreads(threads);
    }
  }

  @Test
  void manyOnesSumExactlyAlongAnyAxis() {
    Tensor ones = Tensors.ones(FLOAT32, 1 << 25);
    assertThat(ones.sum().getDouble()).isEqualTo(33_554_432);
    assertThat(ones.cumsum(0).getDouble(-1)).isEqualTo(33_554_432);
    Tensor rows = Tensors.ones(FLOAT32, 16).broadcastTo(1 << 25, 16);
    assertThat(rows.sum(0).toDoubleArray()).containsOnly(33_554_432);
    assertThat(ones.broadcastTo(2, 1 << 25).sum(1).toDoubleArray()).containsOnly(33_554_432);
    assertThat(Tensors.ones(FLOAT16, 60_000, 2).sum(0).toDoubleArray()).containsOnly(60_000);
  }

  @Test
  void countsPastTwoToThe31() {
    Tensor flags = Tensors.ones(DType.BOOL, 1 << 16).broadcastTo((1 << 15) + 1, 1 << 16);
    assertThat(flags.sum().getLong()).isEqualTo((1L << 31) + (1 << 16));
  }

  @Test
  void largeIntegersStayExact() {
    long large = (1L << 53) + 1;
    Tensor x = Tensors.of(new long[] {large - 1, large, 1});
    assertThat(x.max().getLong()).isEqualTo(large);
    assertThat(x.argMax().getLong()).isEqualTo(1);
    assertThat(x.get("1:").sum().getLong()).isEqualTo(large + 1);
    assertThat(x.sort(0, true).toLongArray()).containsExactly(large, large - 1, 1);
  }

  @Test
  void softmaxDoesNotOverflow() {
    Tensor x = Tensors.of(new float[] {1000, 1000, Float.NEGATIVE_INFINITY});
    assertThat(x.softmax(0).toFloatArray()).containsExactly(0.5f, 0.5f, 0);
    assertThat(x.logSumExp().getDouble()).isCloseTo(1000 + Math.log(2), within(1e-4));
  }

  @Test
  void nanIsTheGreatestAndSpreads() {
    Tensor x = Tensors.of(new double[] {1, NAN, 3, NAN, -2});
    assertThat(x.max().getDouble()).isNaN();
    assertThat(x.min().getDouble()).isNaN();
    assertThat(x.argMax().getLong()).isEqualTo(1);
    assertThat(x.argMin().getLong()).isEqualTo(1);
    assertThat(x.nanMax().getDouble()).isEqualTo(3);
    assertThat(x.argSort(0).toLongArray()).containsExactly(4, 0, 2, 1, 3);
    assertThat(x.topK(3, 0).indices().toLongArray()).containsExactly(1, 3, 2);
  }

  @Test
  void emptyAxesGiveIdentitiesOrErrors() {
    Tensor empty = Tensors.zeros(FLOAT32, 0, 3);
    assertThat(empty.sum(0).toFloatArray()).containsExactly(0, 0, 0);
    assertThat(empty.prod().getDouble()).isEqualTo(1);
    assertThat(empty.mean().getDouble()).isNaN();
    assertThat(empty.all().getBoolean()).isTrue();
    assertThat(empty.max(1).shape()).containsExactly(0);
    assertThatThrownBy(() -> empty.max(0))
        .isInstanceOf(ShapeException.class)
        .hasMessageContainingAll("max", "float32[0, 3]", "empty");
    assertThatThrownBy(empty::argMin).isInstanceOf(ShapeException.class);
  }

  @Test
  void varianceSurvivesALargeMean() {
    Tensor x = Tensors.of(new double[] {1e9, 1e9 + 1, 1e9 + 2, 1e9 + 3});
    assertThat(x.variance().getDouble()).isEqualTo(1.25);
    assertThat(x.broadcastTo(100_000, 4).variance().getDouble()).isEqualTo(1.25);
    assertThat(x.variance(new int[0], false, 1).getDouble()).isEqualTo(5.0 / 3);
  }

  @Test
  void badArgumentsAreNamed() {
    Tensor x = Tensors.zeros(FLOAT32, 2, 3);
    assertThatThrownBy(() -> x.sum(2)).hasMessageContainingAll("sum", "axis 2", "float32[2, 3]");
    assertThatThrownBy(() -> x.mean(1, -1)).hasMessageContaining("repeat");
    assertThatThrownBy(() -> x.topK(4, 1)).hasMessageContainingAll("topK", "k is 4");
    assertThatThrownBy(() -> x.quantile(50)).hasMessageContaining("between 0 and 1");
    assertThatThrownBy(() -> Nn.layerNorm(x, -1)).hasMessageContaining("epsilon");
    assertThatThrownBy(() -> Tensors.of(new long[] {1L << 50}).bincount())
        .isInstanceOf(NativeMemoryException.class);
  }

  @Test
  void countsGivenByNameAreChecked() {
    Tensor x = Tensors.of(new long[] {1, 1, 5});
    try (OpContext context = OpContext.create()) {
      context.setInputs(x).setIArguments(1);
      assertThatThrownBy(() -> context.exec("runs")).hasMessageContaining("2 runs");
      assertThatThrownBy(() -> context.exec("bincount")).hasMessageContaining("1 bins");
      context.setInputs(x, Tensors.full(INT64, 3, 3)).setIArguments(2);
      assertThatThrownBy(() -> context.exec("runs")).isInstanceOf(IndexOutOfBoundsException.class);
    }
  }

  @Test
  void trainingKeepsWhatABackwardPassNeeds() {
    Tensor x = Tensors.of(new float[] {1, 5, 10, 10}, 2, 2);
    try (OpContext context = OpContext.create().setExecutionMode(ExecutionMode.TRAIN)) {
      assertThat(context.setInputs(x).setTArguments(1).exec("layerNorm")).hasSize(1);
      assertThat(context.intermediateResult(0).toFloatArray()).containsExactly(3, 10);
      assertThat(context.intermediateResult(1).toFloatArray())
          .containsExactly((float) Math.sqrt(5), 1);
    }
    try (OpContext context = OpContext.create().setExecutionMode(ExecutionMode.TRAIN)) {
      context.setInputs(x.get("1:")).setTArguments(21).exec("rmsNorm");
      assertThat(context.intermediateResult(0).toFloatArray()).containsExactly(11);
    }
    try (OpContext context = OpContext.create().setExecutionMode(ExecutionMode.TRAIN)) {
      Tensor result = context.setInputs(x).setIArguments(1).exec("softmax").get(0);
      assertEqual(result, context.intermediateResult(0));
    }
  }

  @Test
  void aResultOfSeveralTensorsLivesAndEndsAsOne() {
    TopK best;
    try (Scope inner = Scope.open()) {
      best = Tensors.of(new int[] {4, 9, 9, 1}).topK(2, 0).keep();
    }
    assertThat(best.values().toIntArray()).containsExactly(9, 9);
    assertThat(best.indices().toLongArray()).containsExactly(1, 2);
    best.close();
    assertThat(best.values().isClosed() && best.indices().isClosed()).isTrue();
  }
}
