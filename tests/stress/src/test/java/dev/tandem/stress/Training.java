package dev.tandem.stress;

import static dev.tandem.DType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.train.Batch;
import dev.tandem.train.Batches;
import dev.tandem.train.Checkpoint;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import dev.tandem.train.Schedule;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;

/** Trains a small network for many steps, and checks that the process does not grow. */
final class Training {
  private static final int SAMPLES = 40;

  /** The last batch of each epoch is not full. */
  private static final int ROWS = 1000;

  private Training() {}

  /** Takes the number of steps. */
  public static void main(String[] args) throws IOException {
    long steps = Long.parseLong(args[0]);
    long start = System.nanoTime();
    Growth growth = new Growth();
    Rng rng = Rng.seeded(Dice.SEED);
    try (Folder folder = Folder.create();
        Scope scope = Scope.open();
        Layer model =
            Layers.sequential(
                Layers.linear(64, 128, rng),
                Layers.relu(),
                Layers.dropout(0.1, rng),
                Layers.linear(128, 10, rng));
        Optimizer adam = Optimizers.adamW(model.parameters(), 1e-3)) {
      adam.setSchedule(Schedule.warmUp(100, Schedule.cosine(steps)));
      Tensor x = rng.normal(FLOAT32, ROWS, 64);
      Tensor labels = x.get(":, :10").argMax(1);
      Batches batches = Batches.of(64, x, labels).shuffled(rng).epochs(Long.MAX_VALUE);
      Checkpoint checkpoint = Checkpoint.of(model).with(adam).with(rng).with(batches);
      Path file = folder.file("run.safetensors");
      Set<Counters> counters = new HashSet<>();
      for (Batch batch : batches) {
        try (Scope step = Scope.open()) {
          Gradients gradients =
              Grad.of(
                  model.parameters(),
                  () -> Nn.crossEntropy(model.apply(batch.get(0)), batch.get(1)));
          adam.step(gradients.clipNorm(1));
        }
        if (adam.steps() % (steps / SAMPLES) == 0) {
          checkpoint.save(file);
          checkpoint.load(file);
          counters.add(Counters.now());
          growth.sample();
        }
        if (adam.steps() == steps) {
          break;
        }
      }
      System.out.printf("%d steps in %s, holding %s%n", steps, Clock.since(start), counters);
      assertThat(counters).as("what the backend held between steps").hasSize(1);
      model.setTraining(false);
      assertThat(model.apply(x).argMax(1).eq(labels).sum().getLong()).isEqualTo(ROWS);
    }
    growth.assertFlat();
    assertThat(Counters.now()).isEqualTo(new Counters(0, 0, 0, 0));
  }
}
