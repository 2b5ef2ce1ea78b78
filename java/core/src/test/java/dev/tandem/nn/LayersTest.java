package dev.tandem.nn;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.memory.Memory;
import dev.tandem.random.Rng;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The task {@code againstPyTorch} compares each layer's values and gradients. */
@ExtendWith(ScopeExtension.class)
class LayersTest {
  private final Rng rng = Rng.seeded(1);

  /** A layer for inputs of [2, 4, 6], and PyTorch's names and shapes for its state. */
  record Kind(String state, Function<Rng, Layer> make) {
    @Override
    public String toString() {
      return "{" + state + "}";
    }
  }

  static Stream<Kind> kinds() {
    Layer image = x -> x.expandDims(-1);
    return Stream.of(
        new Kind("weight[3, 6] bias[3]", rng -> Layers.linear(6, 3, rng)),
        new Kind("weight[3, 6]", rng -> Layers.linear(6, 3, false, rng)),
        new Kind("weight[6, 2, 3]", rng -> Layers.conv1d(4, 6, 3, 1, 1, 2, 2, false, rng)),
        new Kind(
            "1.weight[5, 4, 3, 3] 1.bias[5]",
            rng ->
                Layers.sequential(
                    image,
                    Layers.conv2d(4, 5, 3, 1, 2, rng),
                    Layers.gelu(),
                    Layers.maxPool2d(2),
                    Layers.relu(),
                    Layers.flatten())),
        new Kind("weight[6] bias[6]", rng -> Layers.layerNorm(6)),
        new Kind("weight[6]", rng -> Layers.rmsNorm(6)),
        new Kind("weight[4] bias[4]", rng -> Layers.groupNorm(2, 4)),
        new Kind(
            "weight[4] bias[4] running_mean[4] running_var[4] num_batches_tracked[]",
            rng -> Layers.batchNorm(4)),
        new Kind(
            "in_proj_weight[18, 6] in_proj_bias[18] out_proj.weight[6, 6] out_proj.bias[6]",
            rng -> Layers.multiHeadAttention(6, 2, rng)),
        new Kind(
            "weight_ih_l0[20, 6] weight_hh_l0[20, 5] bias_ih_l0[20] bias_hh_l0[20]",
            rng -> Layers.lstm(6, 5, rng)),
        new Kind(
            "weight_ih_l0[15, 6] weight_hh_l0[15, 5] bias_ih_l0[15] bias_hh_l0[15]"
                + " weight_ih_l0_reverse[15, 6] weight_hh_l0_reverse[15, 5]"
                + " bias_ih_l0_reverse[15] bias_hh_l0_reverse[15]",
            rng -> Layers.gru(6, 5, 1, true, 0, rng)));
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void hasPyTorchsStateAndLeavesOnlyItsResult(Kind kind) {
    Tensor input = rng.normal(FLOAT32, 2, 4, 6);
    Tensor before = input.dup();
    try (Layer layer = kind.make.apply(rng)) {
      assertThat(String.join(" ", layer.state().entrySet().stream().map(LayersTest::show).toList()))
          .isEqualTo(kind.state);
      long buffers = Memory.stats().liveBuffers();
      layer.apply(input).close();
      assertThat(Memory.stats().liveBuffers()).isEqualTo(buffers);
      assertEqual(before, input);
    }
  }

  private static String show(Map.Entry<String, Tensor> entry) {
    return entry.getKey() + Arrays.toString(entry.getValue().shape());
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void trainsOnAnotherDeviceAndInOtherDtypes(Kind kind) {
    Tensor input = rng.normal(FLOAT32, 2, 4, 6);
    try (Layer layer = kind.make.apply(rng)) {
      Tensor expected = gradients(layer.to(FLOAT64), input.castTo(FLOAT64));
      double scale = expected.normMax().getDouble();
      Tensor moved =
          gradients(layer.to(FLOAT32).to(Device.virtual(0)), input.dup(Device.virtual(0)));
      assertThat(moved.device()).isEqualTo(Device.virtual(0));
      assertClose(expected, moved.to(Device.cpu()).castTo(FLOAT64), 0, 1e-5 * scale);
      Tensor halves = gradients(layer.to(Device.cpu()).to(BFLOAT16), input.castTo(BFLOAT16));
      assertThat(halves.dtype()).isEqualTo(BFLOAT16);
      assertClose(expected, halves.castTo(FLOAT64), 0, 8 * BFLOAT16.epsilon() * scale);
    }
  }

  private static Tensor gradients(Layer layer, Tensor input) {
    Gradients all = Grad.of(layer.parameters(), () -> layer.apply(input).square().mean());
    return Tensors.concat(0, layer.parameters().stream().map(p -> all.get(p).flatten()).toList());
  }

  @Test
  void weightsStartInPyTorchsDistributions() {
    try (Layer model =
        Layers.sequential(
            Layers.linear(400, 100, rng),
            Layers.conv2d(16, 100, 5, rng),
            Layers.lstm(10, 100, rng),
            Layers.multiHeadAttention(150, 2, rng),
            Layers.embedding(200, 200, rng))) {
      Map<String, Tensor> state = model.state();
      Map.of("0.weight", 0.05, "1.weight", 0.05, "2.weight_hh_l0", 0.1, "3.in_proj_weight", 0.1)
          .forEach(
              (name, bound) -> {
                assertThat(state.get(name).max().getDouble()).isCloseTo(bound, within(1e-4));
                assertThat(state.get(name).min().getDouble()).isCloseTo(-bound, within(1e-4));
              });
      assertThat(state.get("3.out_proj.bias").any().getBoolean()).isFalse();
      assertThat(state.get("4.weight").std().getDouble()).isCloseTo(1, within(0.02));
    }
  }

  @Test
  void batchNormLearnsItsStatisticsOnlyInTraining() {
    Tensor input = Tensors.of(new float[] {1, 5}, 2, 1);
    try (Layer layer = Layers.batchNorm(1, 0.5, 0)) {
      Grad.of(layer.parameters(), () -> layer.apply(input).sum());
      layer.setTraining(false);
      // The mean moves halfway from 0 to 3, and the variance from 1 to 8.
      assertClose(input.sub(1.5).div(Math.sqrt(4.5)), layer.apply(input));
      assertEqual(Tensors.ones(INT64), layer.state().get("num_batches_tracked"));
    }
  }

  @Test
  void dropoutActsOnlyInTraining() {
    Tensor ones = Tensors.ones(FLOAT32, 1000);
    Layer layer = Layers.sequential(Layers.dropout(0.5, rng));
    assertThat(layer.apply(ones).unique().toFloatArray()).containsExactly(0, 2);
    layer.setTraining(false);
    layer.apply(ones).close();
    assertEqual(ones, layer.apply(ones));
  }

  @Test
  void aSequenceClosesNeitherItsInputNorWhatAnInPlaceLayerReturns() {
    Tensor input = Tensors.of(new float[] {-1, 2});
    try (Scope scope = Scope.open()) {
      Layer layer = Layers.sequential(x -> x, Tensor::neg, Tensor::relui, x -> x);
      assertThat(layer.apply(input).toFloatArray()).containsExactly(1, 0);
      Layers.sequential().apply(input).close();
    }
    assertThat(input.toFloatArray()).containsExactly(-1, 2);
  }

  @Test
  void attentionToItselfEqualsThatToACopy() {
    Tensor x = rng.normal(FLOAT64, 2, 5, 6);
    try (MultiHeadAttention layer = Layers.multiHeadAttention(6, 3, rng)) {
      layer.to(FLOAT64);
      assertClose(layer.apply(x, x.dup(), x.dup(), null, false), layer.apply(x));
    }
  }

  @Test
  void flattenTakesAnEmptyBatch() {
    assertThat(Layers.flatten().apply(Tensors.ones(FLOAT32, 0, 2, 3)).shape())
        .containsExactly(0, 6);
    assertThatThrownBy(() -> Layers.flatten().apply(Tensors.ones(FLOAT32, 3)))
        .isInstanceOf(ShapeException.class);
  }

  @Test
  void badSettingsAreRefusedByName() {
    Map<String, Runnable> refused =
        Map.of(
            "linear: the inputs and outputs", () -> Layers.linear(0, 3, rng),
            "conv1d: 3 filters", () -> Layers.conv1d(4, 3, 1, 1, 0, 1, 2, true, rng),
            "conv2d: the padding", () -> Layers.conv2d(1, 1, 3, 1, -1, rng),
            "groupNorm: 5 channels", () -> Layers.groupNorm(2, 5),
            "dropout: the probability", () -> Layers.dropout(Double.NaN, rng),
            "multiHeadAttention: 6 features", () -> Layers.multiHeadAttention(6, 4, rng),
            "gru: the sizes", () -> Layers.gru(3, 3, 0, false, 0, rng));
    for (String message : List.copyOf(refused.keySet())) {
      assertThatThrownBy(refused.get(message)::run)
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageStartingWith(message);
    }
  }
}
