package dev.tandem.cuda;

import static dev.tandem.DType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.Compiled;
import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.cuda.Driver.Counter;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import dev.tandem.train.Schedule;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A compiled function's launches are replayed as graphs. */
final class GraphTest extends OnMock {
  /** A trace, two runs that record the launches, one that notes the addresses, and the capture. */
  private static final int WARM_UP = 5;

  private static final int LENGTH = 1 << 17;

  /** The sum is taken in parts, in scratch space. */
  private static Tensor work(Tensor x, Tensor offset) {
    return x.add(offset).sum().add(x.get(":4").sum());
  }

  private static long expected(long start, long offset) {
    return LENGTH * (LENGTH - 1L + 2 * (start + offset)) / 2 + 4 * start + 6;
  }

  @Test
  void aGraphServesOtherArgumentsAndIsCapturedAgainWhenMemoryMoves() {
    long graphs = Counter.GRAPHS.get();
    Tensor all = count(LENGTH + 40).to(GPU);
    Tensor offset = Tensors.zeros(DType.INT32).to(GPU);
    try (Compiled f = Compiled.unary(x -> work(x, offset))) {
      List<Tensor> results = new ArrayList<>();
      for (int call = 0; call < 12; call++) {
        if (call == 8) {
          // The arena goes back to the driver, so that its address would fault.
          Memory.gc();
        }
        offset.copyFrom(new int[] {call});
        long launches = Counter.LAUNCHES.get();
        long graphLaunches = Counter.GRAPH_LAUNCHES.get();
        long waits = Counter.WAITS.get();
        results.add(f.apply(all.get(call + ":" + (call + LENGTH))));
        if (call == 7 || call == 11) {
          assertThat(Counter.LAUNCHES.get()).isEqualTo(launches);
          assertThat(Counter.GRAPH_LAUNCHES.get()).isEqualTo(graphLaunches + 1);
          assertThat(Counter.WAITS.get()).isEqualTo(waits);
        }
        GPU.synchronize();
      }
      for (int call = 0; call < results.size(); call++) {
        assertThat(results.get(call).getLong()).isEqualTo(expected(call, call));
      }
    }
    assertThat(Counter.GRAPHS.get()).isEqualTo(graphs);
  }

  @Test
  void otherThreadsGoOnWhileOneCaptures() {
    Tensor offset = Tensors.ones(DType.INT32).to(GPU);
    long captures = Counter.CAPTURES.get();
    try (Compiled f = Compiled.unary(x -> work(x, offset))) {
      List<CompletableFuture<Void>> threads = new ArrayList<>();
      for (int thread = 0; thread < 3; thread++) {
        int start = thread;
        Runnable calls =
            () -> {
              for (int call = 0; call < 3 * WARM_UP; call++) {
                try (Scope scope = Scope.open()) {
                  Tensor x = count(64).add(start).to(GPU);
                  assertThat(f.apply(x).getLong()).isEqualTo(64 * 65 / 2 + 68 * start + 6);
                }
              }
            };
        threads.add(CompletableFuture.runAsync(calls, work -> new Thread(work).start()));
      }
      threads.forEach(CompletableFuture::join);
    }
    assertThat(Counter.CAPTURES.get()).isGreaterThan(captures);
  }

  private static final class Run implements AutoCloseable {
    final Rng rng = Rng.seeded(1);
    final Layer model;
    final Optimizer sgd;

    Run(Device device) {
      model =
          Layers.sequential(
                  Layers.linear(4, 8, rng), Layers.dropout(0.25, rng), Layers.linear(8, 3, rng))
              .to(device);
      sgd = Optimizers.sgd(model.parameters(), 0.1).setSchedule(Schedule.cosine(12));
    }

    List<Tensor> step(List<Tensor> batch) {
      Gradients gradients =
          Grad.of(
              model.parameters(), () -> Nn.crossEntropy(model.apply(batch.get(0)), batch.get(1)));
      sgd.step(gradients);
      return List.of(gradients.value());
    }

    @Override
    public void close() {
      sgd.close();
      model.close();
    }
  }

  @Test
  void aTrainingStepFollowsTheCpuAndABadLabelChangesNothing() {
    Rng data = Rng.seeded(2);
    try (Run cpu = new Run(Device.cpu());
        Run gpu = new Run(GPU);
        Compiled step = Compiled.of(gpu::step)) {
      for (int call = 0; call < 9; call++) {
        Tensor x = data.normal(FLOAT32, 4, 4);
        Tensor labels = data.integers(0, 3, DType.INT64, 4);
        long graphLaunches = Counter.GRAPH_LAUNCHES.get();
        try (Scope scope = Scope.open()) {
          double loss = step.apply(List.of(x.dup(GPU), labels.dup(GPU))).get(0).getDouble();
          assertThat(loss).isCloseTo(cpu.step(List.of(x, labels)).get(0).getDouble(), within(1e-5));
        }
        if (call == 8) {
          assertThat(Counter.GRAPH_LAUNCHES.get()).as(step.explain()).isGreaterThan(graphLaunches);
          List<Tensor> bad = List.of(x.to(GPU), labels.add(3).to(GPU));
          assertThatThrownBy(() -> step.apply(bad)).isInstanceOf(IndexOutOfBoundsException.class);
        }
      }
      assertThat(gpu.sgd.steps()).isEqualTo(9);
      for (int i = 0; i < cpu.model.parameters().size(); i++) {
        assertThat(gpu.model.parameters().get(i).toFloatArray())
            .containsExactly(cpu.model.parameters().get(i).toFloatArray(), within(1e-5f));
      }
    }
  }

  @Test
  void aBadIndexThatNothingWritesThrowsWhenTheResultIsRead() {
    Tensor table = count(8).to(GPU);
    Tensor offset = Tensors.zeros(DType.INT32).to(GPU);
    try (Compiled f = Compiled.unary(ids -> work(table.take(ids, 0), offset))) {
      for (int call = 0; call <= WARM_UP; call++) {
        assertThat(f.apply(Tensors.of(new long[] {1, 2, 3, call})).getLong())
            .isEqualTo(12 + 2 * call);
      }
      Tensor late = f.apply(Tensors.of(new long[] {1, 2, 3, 8}));
      assertThatThrownBy(late::getLong).isInstanceOf(IndexOutOfBoundsException.class);
    }
  }
}
