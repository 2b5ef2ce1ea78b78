package dev.tandem.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.random.Rng;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole recurrent layers, against the CPU's, which are held to PyTorch's. */
final class RecurrenceTest extends OnMock {
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLayerHasTheGradientsOfTheCpu(boolean isLstm) {
    Rng rng = Rng.seeded(3);
    Tensor input = rng.normal(DType.FLOAT32, 2, 4, 3);
    try (Layer layer =
        isLstm ? Layers.lstm(3, 5, 2, true, 0, rng) : Layers.gru(3, 5, 2, true, 0, rng)) {
      List<Tensor> expected = gradients(layer, input);
      long fallbacks = Memory.stats().hostFallbacks();
      List<Tensor> ours = gradients(layer.to(GPU), input.to(GPU));
      assertThat(ours).allMatch(gradient -> gradient.device() == GPU);
      assertThat(ours)
          .zipSatisfy(
              expected, (a, b) -> assertThat(a.to(Device.cpu()).allClose(b, 1e-4, 1e-5)).isTrue());
      assertThat(Memory.stats().hostFallbacks()).isEqualTo(fallbacks);
    }
  }

  private static List<Tensor> gradients(Layer layer, Tensor input) {
    Gradients all = Grad.of(layer.parameters(), () -> layer.apply(input).square().sum());
    return layer.parameters().stream().map(all::get).toList();
  }
}
