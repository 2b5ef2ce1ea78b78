package dev.tandem.nn;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.io.Npy;
import dev.tandem.memory.Budget;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.testing.Counted;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The oracle has the values of the ops. */
class QuantizedTest extends Counted {
  private final Rng rng = Rng.seeded(5);

  @Test
  void ownsItsBlocksAsATensorDoes() {
    Quantized kept;
    Quantized lost;
    try (Scope scope = Scope.open()) {
      lost = Quantized.of(rng.normal(FLOAT32, 6, 64), Quantization.Q4_0);
      try (Tensor blocks = lost.blocks()) {
        kept = Quantized.ofBlocks(blocks, Quantization.Q4_0).rows(1, 4).keep();
      }
      assertEqual(lost.dequantize(FLOAT32).get("1:4"), kept.dequantize(FLOAT32));
    }
    assertThat(lost.isClosed()).isTrue();
    assertThatThrownBy(() -> lost.dequantize(FLOAT32)).isInstanceOf(ClosedException.class);
    assertThat(kept).hasToString("Q4_0[3, 64]");
    assertThat(List.of(kept.size(0), kept.size(1), kept.size(-2))).containsExactly(3L, 64L, 3L);
    assertThat(kept.byteSize()).isEqualTo(3 * 36).isEqualTo(3 * Quantization.Q4_0.rowBytes(64));
    assertThat(kept.to(Device.virtual(0)).device()).isEqualTo(Device.virtual(0));
    assertThatThrownBy(() -> Quantization.Q4_K.rowBytes(576))
        .isInstanceOf(ShapeException.class)
        .hasMessage("Q4_K needs rows of a multiple of 256 elements, not 576");
  }

  /** The peer rounds each group to even steps between its extremes, and has exact scales. */
  @ParameterizedTest
  @CsvSource({"Q4_K, 32, 15", "Q5_K, 32, 31", "Q6_K, 16, 63"})
  void theKFormatsBeatPlainRounding(Quantization format, long group, long steps) {
    Tensor normal = rng.normal(FLOAT32, 64, 256);
    for (Tensor x : List.of(normal, normal.mul(0.02), normal.mul(normal.abs()).mul(300))) {
      Tensor groups = x.reshape(-1, group);
      Tensor low =
          format == Quantization.Q6_K ? groups.abs().max(true, 1).neg() : groups.min(true, 1);
      Tensor high = format == Quantization.Q6_K ? low.neg() : groups.max(true, 1);
      Tensor step = high.sub(low).div(steps);
      Tensor plain = groups.sub(low).div(step).round().mul(step).add(low);
      Tensor error = Quantized.of(x, format).dequantize(FLOAT32).sub(x);
      assertThat(error.norm2().getDouble()).isLessThan(plain.sub(groups).norm2().getDouble());
    }
  }

  @ParameterizedTest
  @EnumSource(Quantization.class)
  void aWeightThatCannotBePackedSpoilsItsRowAlone(Quantization format) {
    for (double bad : new double[] {Double.NaN, Double.NEGATIVE_INFINITY, 1e10, -1e30}) {
      Tensor weight = rng.normal(FLOAT32, 3, 256);
      weight.get("1, 77").assign(bad);
      Quantized packed = Quantized.of(weight, format);
      assertThat(packed.dequantize(FLOAT32).getDouble(1, 77)).matches(x -> !Double.isFinite(x));
      Tensor finite = Nn.linear(rng.normal(FLOAT32, 256), packed).isFinite();
      assertThat(finite.toBooleanArray()).containsExactly(true, false, true);
    }
  }

  @Test
  void aMappedWeightIsNeitherCopiedNorUnpacked(@TempDir Path folder) throws IOException {
    Quantized weight = Quantized.of(rng.normal(FLOAT32, 4096, 1024), Quantization.Q5_0);
    Npy.write(weight.blocks(), folder.resolve("blocks.npy"));
    Quantized mapped = Quantized.ofBlocks(Npy.map(folder.resolve("blocks.npy")), Quantization.Q5_0);
    Tensor x = rng.normal(FLOAT32, 8, 1024);
    Tensor expected = Nn.linear(x, weight);
    Budget budget = Budget.of("a quarter of the weight", weight.byteSize() / 4);
    try (Scope scope = Scope.open(ScopeOptions.defaults().withBudget(budget).withThreads(2))) {
      assertEqual(expected, Nn.linear(x, mapped));
      assertEqual(expected.argMax(1), Neighbors.search(mapped, x, 1, Metric.DOT).indices().ravel());
    }
  }

  /** The larger weight is unpacked in parts. */
  @ParameterizedTest
  @CsvSource({"Q4_K, 40", "Q8_0, 16000", "Q6_K, 0"})
  void gradientsAreThoseOfTheUnpackedWeight(Quantization format, long rows) {
    Quantized packed = Quantized.of(rng.normal(FLOAT32, rows, 256).div(16), format);
    Tensor unpacked = packed.dequantize(FLOAT32);
    Tensor x = lossless(2, 3, 256);
    Tensor bias = rng.normal(FLOAT32, rows);
    Function<Supplier<Tensor>, List<Tensor>> orders =
        layer -> {
          Supplier<Gradients> first =
              () -> Grad.of(List.of(x, bias), () -> layer.get().sin().sum());
          Gradients second = Grad.of(List.of(x), () -> first.get().get(x).square().sum());
          return List.of(first.get().get(x), first.get().get(bias), second.get(x));
        };
    List<Tensor> expected = orders.apply(() -> Nn.linear(x, unpacked, bias));
    List<Tensor> actual = orders.apply(() -> Nn.linear(x, packed, bias));
    for (int i = 0; i < expected.size(); i++) {
      assertClose(expected.get(i), actual.get(i), 0, 1e-4 * expected.get(i).normMax().getDouble());
    }
  }

  @ParameterizedTest
  @EnumSource(Metric.class)
  void gradientsReachTheQueriesOfASearch(Metric metric) {
    Quantized packed = Quantized.of(rng.normal(FLOAT32, 9, 64), Quantization.Q4_0);
    Tensor unpacked = packed.dequantize(FLOAT32);
    Tensor queries = lossless(2, 64);
    Function<Supplier<Tensor>, Tensor> gradient =
        scores -> Grad.of(List.of(queries), () -> scores.get().square().sum()).get(queries);
    assertClose(
        gradient.apply(() -> Neighbors.search(unpacked, queries, 3, metric).values()),
        gradient.apply(() -> Neighbors.search(packed, queries, 3, metric).values()),
        1e-4,
        1e-4);
  }

  @Test
  void anAdapterLearnsThroughPackedLayers() {
    Quantized first = Quantized.of(rng.normal(FLOAT32, 64, 64).div(8), Quantization.Q4_0);
    Quantized second = Quantized.of(rng.normal(FLOAT32, 16, 64).div(8), Quantization.Q8_0);
    Tensor x = rng.normal(FLOAT32, 128, 64);
    UnaryOperator<Tensor> model =
        change -> Nn.linear(Nn.linear(x, first).add(change).tanh(), second);
    Tensor wanted =
        model.apply(x.mmul(rng.normal(FLOAT32, 64, 2)).mmul(rng.normal(FLOAT32, 2, 64)).div(32));
    Tensor down = rng.normal(FLOAT32, 4, 64).div(8);
    Tensor up = Tensors.zeros(FLOAT32, 64, 4);
    Supplier<Tensor> loss =
        () -> Nn.mseLoss(model.apply(Nn.linear(Nn.linear(x, down), up)), wanted);
    double before = loss.get().getDouble();
    try (Optimizer adam = Optimizers.adam(List.of(down, up), 0.02)) {
      for (int step = 0; step < 150; step++) {
        try (Scope scope = Scope.open()) {
          adam.step(Grad.of(List.of(down, up), loss));
        }
      }
    }
    assertThat(loss.get().getDouble()).isLessThan(before / 20);
  }

  /** Each 16 elements have one of the largest size, so rounding them to bytes changes nothing. */
  private Tensor lossless(long... shape) {
    Tensor x = rng.normal(FLOAT32, shape).mul(20).round().clip(-127, 127);
    x.get("..., ::16").assign(127);
    return x.div(64);
  }
}
