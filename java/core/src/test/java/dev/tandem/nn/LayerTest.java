package dev.tandem.nn;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Safetensors;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(ScopeExtension.class)
class LayerTest {
  private static final class Scale implements Layer {
    final Parts parts = Parts.create();
    final Weight gain;

    Scale(double value) {
      gain = parts.parameter("gain", Tensors.full(FLOAT32, value, 2));
      parts.buffer("count", Tensors.zeros(INT64));
    }

    @Override
    public Parts parts() {
      return parts;
    }

    @Override
    public Tensor apply(Tensor input) {
      return input.mul(gain.get());
    }
  }

  private static Scale nested(double outer, double inner) {
    Scale layer = new Scale(outer);
    layer.parts.layer("inner.0", new Scale(inner));
    layer.parts.layer("tanh", Tensor::tanh);
    return layer;
  }

  private static List<Double> gains(Layer layer) {
    return layer.parameters().stream().map(gain -> gain.getDouble(0)).toList();
  }

  @Test
  void ownsItsTensorsOutsideEveryScopeUntilItIsClosed() {
    Layer layer;
    try (Scope scope = Scope.open()) {
      layer = nested(2, 3);
    }
    assertThat(layer.state().keySet())
        .containsExactly("gain", "count", "inner.0.gain", "inner.0.count");
    assertThat(layer.namedParameters().keySet()).containsExactly("gain", "inner.0.gain");
    assertThat(gains(layer)).containsExactly(2.0, 3.0);
    assertThat(layer.summary()).contains("inner.0.gain", "[2]", "4 parameters; 32 bytes");
    Layer closed = Layers.linear(2, 3, Rng.seeded(1));
    closed.close();
    assertThat(closed.toString()).contains("weight", "9 parameters");
    layer.close();
    layer.close();
    assertThat(layer.state().values()).allMatch(Tensor::isClosed);
  }

  @Test
  void aSharedLayerIsTrainedOnce() {
    try (Scale layer = new Scale(1)) {
      layer.parts.layer("b", layer.parts.layer("a", new Scale(2)));
      assertThat(layer.state()).hasSize(6);
      assertThat(gains(layer.to(FLOAT64))).containsExactly(1.0, 2.0);
    }
  }

  @Test
  void loadsInPlaceWhatAnotherSaved(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("model.safetensors");
    try (Layer saved = nested(4, 5).to(BFLOAT16);
        Layer layer = nested(0, 0).to(Device.virtual(0))) {
      Safetensors.write(saved.state(), file);
      List<Tensor> before = layer.parameters();
      try (Safetensors archive = Safetensors.open(file)) {
        layer.load(archive);
      }
      assertThat(layer.parameters())
          .isEqualTo(before)
          .allMatch(gain -> gain.dtype() == FLOAT32 && gain.device() == Device.virtual(0));
      assertThat(gains(layer)).containsExactly(4.0, 5.0);
    }
  }

  @Test
  void loadsItsOwnTensorsUnderEachOthersNames() {
    try (Layer layer = nested(2, 3)) {
      Map<String, Tensor> swapped = new HashMap<>(layer.state());
      swapped.put("gain", swapped.put("inner.0.gain", swapped.get("gain")));
      layer.load(swapped);
      assertThat(gains(layer)).containsExactly(3.0, 2.0);
    }
  }

  @Test
  void aMismatchNamesEachTensorAndLoadsNothing(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("model.safetensors");
    Map<String, Tensor> wrong =
        Map.of(
            "gain", Tensors.ones(FLOAT32, 2),
            "count", Tensors.ones(FLOAT32),
            "inner.0.gain", Tensors.ones(FLOAT32, 1),
            "spare", Tensors.ones(FLOAT32, 2));
    Safetensors.write(wrong, file);
    String[] problems = {
      "'count' is", "'inner.0.gain' has shape [1]", "'inner.0.count' is missing", "'spare' is not"
    };
    try (Layer layer = nested(2, 3);
        Layer other = nested(7, 7);
        Safetensors archive = Safetensors.open(file)) {
      assertThatThrownBy(() -> layer.load(archive)).hasMessageContainingAll(problems);
      assertThatThrownBy(() -> layer.load(wrong)).hasMessageContainingAll(problems);
      other.parameters().get(1).close();
      assertThatThrownBy(() -> layer.load(other.state()))
          .isInstanceOf(ClosedException.class)
          .hasMessageContaining("inner.0.gain");
      assertThat(gains(layer)).containsExactly(2.0, 3.0);
    }
  }

  @Test
  void aCastLeavesIntegersAndClosesTheOldTensors() {
    try (Layer layer = nested(2, 3)) {
      List<Tensor> old = layer.parameters();
      assertThat(layer.to(FLOAT64).state().values())
          .extracting(Tensor::dtype)
          .containsExactly(FLOAT64, INT64, FLOAT64, INT64);
      assertThat(old).allMatch(Tensor::isClosed);
      assertThatThrownBy(() -> layer.to(INT64)).isInstanceOf(DTypeException.class);
    }
  }

  @Test
  void theModeReachesInnerLayers() {
    try (Scale layer = new Scale(1)) {
      Scale inner = layer.parts.layer("inner", new Scale(1));
      assertThat(inner.parts.isTraining()).isTrue();
      layer.setTraining(false);
      assertThat(inner.parts.isTraining()).isFalse();
    }
  }

  @Test
  void badPartsAreRefused() {
    try (Scale layer = new Scale(1)) {
      Tensor ones = Tensors.ones(FLOAT32, 2);
      assertThatThrownBy(() -> layer.parts.buffer("gain", ones)).hasMessageContaining("'gain'");
      assertThatThrownBy(() -> layer.parts.parameter("ids", Tensors.ones(INT64, 2)))
          .isInstanceOf(DTypeException.class);
      Layer lambda = Tensor::tanh;
      assertThatThrownBy(() -> lambda.parts().buffer("ones", ones))
          .hasMessageContaining("overrides parts()");
      Scale inner = layer.parts.layer("a", new Scale(1));
      assertThatThrownBy(() -> inner.parts.layer("b", layer)).hasMessageContaining("of itself");
      layer.parts.buffer("a.gain", ones);
      assertThatThrownBy(layer::state).hasMessageContaining("'a.gain'");
    }
  }
}
