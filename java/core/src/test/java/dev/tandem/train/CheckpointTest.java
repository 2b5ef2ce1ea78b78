package dev.tandem.train;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT64;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.io.FormatException;
import dev.tandem.io.Safetensors;
import dev.tandem.junit.DeviceSource;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Parts;
import dev.tandem.nn.Weight;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;

@ExtendWith({LeakCheckExtension.class, ScopeExtension.class})
final class CheckpointTest {
  private static final int ROWS = 22;
  private static final int BATCH = 5;
  private static final int ALL_STEPS = 15;

  private Path file;

  @BeforeEach
  void name(@TempDir Path folder) {
    file = folder.resolve("run.safetensors");
  }

  /** Two layers of two dtypes, with dropout between them. */
  private static final class Network implements Layer {
    final Parts parts = Parts.create();
    final Layer dropout;
    final Weight hidden;
    final Weight output;

    Network(Rng rng) {
      dropout = parts.layer("dropout", Layers.dropout(0.5, rng));
      hidden = parts.parameter("hidden", rng.normal(FLOAT32, 4, 16));
      output = parts.parameter("output", rng.normal(BFLOAT16, 16));
    }

    @Override
    public Parts parts() {
      return parts;
    }

    @Override
    public Tensor apply(Tensor x) {
      Tensor kept = dropout.apply(x.mmul(hidden.get()).tanh());
      return kept.mmul(output.get().castTo(FLOAT32));
    }
  }

  /** All that a process has. Another seed shows that a checkpoint leaves none of it as it was. */
  private static final class Run implements AutoCloseable {
    final Rng rng;
    final Layer model;
    final Optimizer adam;
    final Batches batches;
    final Checkpoint checkpoint;

    Run(long seed, Device device, long batch) {
      Tensor x = Rng.seeded(0).normal(FLOAT32, ROWS, 4).to(device);
      rng = Rng.seeded(seed);
      model = new Network(rng).to(device);
      adam = Optimizers.adamW(model.parameters(), 0.01 * (double) seed);
      adam.setSchedule(Schedule.warmUp(3, Schedule.cosine(20)));
      batches = Batches.of(batch, x, x.sum(1)).shuffled(rng).epochs(3);
      checkpoint = Checkpoint.of(model).with(adam).with(rng).with(batches);
    }

    Run(long seed) {
      this(seed, Device.cpu(), BATCH);
    }

    void trainUntil(long steps) {
      for (Batch batch : batches) {
        try (Scope scope = Scope.open()) {
          adam.step(
              Grad.of(
                  model.parameters(),
                  () -> model.apply(batch.get(0)).sub(batch.get(1)).square().mean()));
        }
        if (adam.steps() == steps) {
          return;
        }
      }
    }

    byte[] bits(Path path) throws IOException {
      checkpoint.save(path);
      return Files.readAllBytes(path);
    }

    @Override
    public void close() {
      adam.close();
      model.close();
    }
  }

  @ParameterizedTest
  @DeviceSource
  void aResumedRunHasTheBitsOfOneThatNeverStopped(Device device) throws IOException {
    try (Run whole = new Run(1, device, BATCH)) {
      whole.trainUntil(Long.MAX_VALUE);
      assertThat(whole.adam.steps()).isEqualTo(ALL_STEPS);
      // Within epochs, between two, and after the last.
      for (int stop : new int[] {1, 5, 7, 14, ALL_STEPS}) {
        try (Run stopped = new Run(1, device, BATCH);
            Run resumed = new Run(2, device, BATCH)) {
          stopped.trainUntil(stop);
          stopped.checkpoint.save(file);
          resumed.checkpoint.load(file);
          resumed.trainUntil(Long.MAX_VALUE);
          assertEqual(whole.model.state().get("hidden"), resumed.model.state().get("hidden"));
          assertThat(resumed.bits(file)).isEqualTo(whole.bits(file));
        }
      }
    }
  }

  @Test
  void aLoopForEachEpochResumesWithinOrAfterOne() throws IOException {
    Tensor rows = Tensors.arange(INT64, 3);
    Batches saved = Batches.of(2, rows);
    Batches loaded = Batches.of(2, rows);
    BatchesTest.loop(saved);
    Checkpoint.of(Map.of()).with(saved).save(file);
    Checkpoint.of(Map.of()).with(loaded).load(file);
    assertThat(BatchesTest.loop(loaded)).containsExactly("1.0[0, 1]", "1.1[2]");
    saved.iterator().next();
    Checkpoint.of(Map.of()).with(saved).save(file);
    Checkpoint.of(Map.of()).with(loaded).load(file);
    assertThat(loaded.epoch()).isEqualTo(1);
    assertThat(BatchesTest.loop(loaded)).containsExactly("1.1[2]");
    assertThat(BatchesTest.loop(loaded)).containsExactly("2.0[0, 1]", "2.1[2]");
  }

  /** The entries are written out here, so that a change of the format cannot pass unseen. */
  @Test
  void aFileOfFormat1Loads() throws IOException {
    Map<String, Tensor> entries = new HashMap<>();
    Map.of("rows", 4, "size", 1, "per_epoch", 4, "position", 6)
        .forEach((name, value) -> entries.put("batches." + name, Tensors.scalar((long) value)));
    entries.put("model.w", Tensors.scalar(8.0));
    entries.put("model2.best", Tensors.scalar(0.5));
    entries.put("rng.seed", Tensors.scalar(9L));
    entries.put("rng.draws", Tensors.scalar(1L));
    entries.put("optimizer.step", Tensors.scalar(6L));
    entries.put("optimizer.steps", Tensors.of(new long[] {6}));
    entries.put("optimizer.rates", Tensors.of(new double[] {0.25}));
    entries.put("optimizer.weight_decays", Tensors.of(new double[] {0.5}));
    entries.put("optimizer.0.momentum_buffer", Tensors.scalar(16.0));
    Safetensors.write(entries, Map.of("tandem.checkpoint", "1"), file);

    Tensor w = Tensors.scalar(0.0);
    Tensor best = Tensors.scalar(0.0);
    Rng rng = Rng.seeded(0);
    Batches batches = Batches.of(1, Tensors.arange(INT64, 4));
    try (Optimizer sgd = Optimizers.sgd(List.of(w), 1, SgdOptions.defaults().withMomentum(0.5))) {
      Checkpoint checkpoint = Checkpoint.of(Map.of("w", w)).with(Map.of("best", best));
      checkpoint.with(sgd).with(rng).with(batches).load(file);
      sgd.step(Grad.of(List.of(w), w::dup));
    }
    assertThat(w.getDouble()).isEqualTo(8 - 0.25 * (0.5 * 16 + 1 + 0.5 * 8));
    assertThat(best.getDouble()).isEqualTo(0.5);
    assertThat(BatchesTest.loop(batches)).containsExactly("1.2[2]", "1.3[3]");
    Rng twin = Rng.seeded(9);
    twin.uniform(FLOAT32);
    assertEqual(twin.uniform(FLOAT32, 3), rng.uniform(FLOAT32, 3));
  }

  @Test
  void aWrongEntryIsNamedAndNothingIsLoaded() throws IOException {
    assertRefused("'rng.draws' is missing", entries -> entries.remove("rng.draws"));
    assertRefused("'model.bias' is not in the run", e -> e.put("model.bias", Tensors.scalar(0f)));
    assertRefused(
        "'optimizer.1.master' has shape [15], and the run's has [16]",
        entries -> entries.put("optimizer.1.master", Tensors.zeros(FLOAT32, 15)));
    assertRefused(
        "'model.output' is FLOAT16, and the run's is BFLOAT16",
        entries -> entries.put("model.output", Tensors.zeros(DType.FLOAT16, 16)));
    assertRefused("'rates'", entries -> entries.get("optimizer.rates").assign(Double.NaN));
    assertRefused("'steps'", entries -> entries.get("optimizer.steps").assign(-1));
    assertRefused("'position'", entries -> entries.get("batches.position").assign(-1));
    assertRefused("'size' was 4, and is now 5", entries -> entries.get("batches.size").assign(4));
  }

  private void assertRefused(String message, Consumer<Map<String, Tensor>> damage)
      throws IOException {
    try (Run saved = new Run(1);
        Run fresh = new Run(2)) {
      saved.trainUntil(2);
      saved.checkpoint.save(file);
      try (Safetensors good = Safetensors.open(file)) {
        Map<String, Tensor> entries = new HashMap<>();
        for (String name : good.names()) {
          entries.put(name, good.get(name));
        }
        damage.accept(entries);
        Safetensors.write(entries, good.metadata(), file);
      }
      byte[] before = fresh.bits(file.resolveSibling("fresh"));
      assertThatThrownBy(() -> fresh.checkpoint.load(file))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContaining(message);
      assertThat(fresh.bits(file.resolveSibling("fresh"))).isEqualTo(before);
    }
  }

  @Test
  void anotherKindOfFileIsRefused() throws IOException {
    Map<String, Tensor> model = Map.of("w", Tensors.ones(FLOAT32, 9));
    Checkpoint checkpoint = Checkpoint.of(model);
    Safetensors.write(model, file);
    assertThatThrownBy(() -> checkpoint.load(file)).hasMessageContaining("is not a checkpoint");
    Safetensors.write(model, Map.of("tandem.checkpoint", "2"), file);
    assertThatThrownBy(() -> checkpoint.load(file)).hasMessageContaining("of format 2");
    checkpoint.save(file);
    byte[] bytes = Files.readAllBytes(file);
    Files.write(file, Arrays.copyOf(bytes, bytes.length - 1));
    assertThatThrownBy(() -> checkpoint.load(file)).isInstanceOf(FormatException.class);
  }

  @Test
  void aSaveThatFailsLeavesTheOldFile() throws IOException {
    try (Run run = new Run(1)) {
      byte[] old = run.bits(file);
      run.trainUntil(1);
      run.model.close();
      assertThatThrownBy(() -> run.checkpoint.save(file)).isInstanceOf(ClosedException.class);
      assertThat(Files.readAllBytes(file)).isEqualTo(old);
    }
  }
}
