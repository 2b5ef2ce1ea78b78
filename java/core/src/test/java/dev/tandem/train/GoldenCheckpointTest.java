package dev.tandem.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * A file of version 1, which is never regenerated. It was saved after the first of three batches,
 * and one step of Adam at rate 0.5 from weights [1, 2] with the gradient [3, -4].
 */
final class GoldenCheckpointTest extends Counted {
  @Test
  void stillLoads() throws IOException, URISyntaxException {
    Tensor weights = Tensors.of(new double[2]);
    Rng rng = Rng.seeded(0);
    Batches batches = Batches.of(2, Tensors.of(new int[5]));
    try (Optimizer adam = Optimizers.adam(List.of(weights), 1)) {
      Checkpoint.of(Map.of("w", weights))
          .with(adam)
          .with(rng)
          .with(batches)
          .load(Path.of(getClass().getResource("golden.checkpoint.safetensors").toURI()));
      assertThat(weights.toDoubleArray()).containsExactly(new double[] {0.5, 2.5}, within(1e-8));
      assertThat(adam.state().get("0.exp_avg").toDoubleArray())
          .containsExactly(new double[] {0.3, -0.4}, within(1e-15));
      assertThat(adam.state().get("0.exp_avg_sq").toDoubleArray())
          .containsExactly(new double[] {0.009, 0.016}, within(1e-15));
      assertThat(List.of(adam.steps(), rng.seed())).containsExactly(1L, 7L);
      assertThat(adam.rate()).isEqualTo(0.5);
      assertThat(batches.iterator().next().rows()).containsExactly(2, 3);
    }
  }
}
