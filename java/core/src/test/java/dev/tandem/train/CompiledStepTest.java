package dev.tandem.train;

import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.Compiled;
import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A compiled training step does what the eager one does, whatever changes between steps. */
@ExtendWith(LeakCheckExtension.class)
final class CompiledStepTest {
  private static final class Run implements AutoCloseable {
    final Rng rng = Rng.seeded(3);
    final Layer model;
    final Optimizer optimizer;
    int runs;

    Run(String kind) {
      Layer body =
          switch (kind) {
            case "dense" -> Layers.sequential(Layers.flatten(), Layers.linear(24, 8, rng));
            case "conv" ->
                Layers.sequential(
                    x -> x.expandDims(1),
                    Layers.conv2d(1, 2, 3, 1, 1, rng),
                    Layers.relu(),
                    Layers.maxPool2d(2),
                    Layers.flatten(),
                    Layers.linear(12, 8, rng));
            case "lstm" ->
                Layers.sequential(Layers.lstm(6, 8, rng), x -> x.get(Index.all(), Index.point(-1)));
            default ->
                Layers.sequential(
                    Layers.multiHeadAttention(6, 2, rng),
                    Layers.layerNorm(6),
                    x -> Grad.checkpoint(() -> x.tanh().square()),
                    Layers.flatten(),
                    Layers.linear(24, 8, rng));
          };
      model =
          Layers.sequential(
                  body,
                  Layers.gelu(),
                  Layers.batchNorm(8),
                  Layers.dropout(0.3, rng),
                  Layers.linear(8, 3, rng))
              .to(FLOAT64);
      optimizer = Optimizers.adamW(model.parameters(), 0.01).setSchedule(Schedule.cosine(20));
    }

    List<Tensor> step(List<Tensor> batch) {
      runs++;
      Gradients gradients =
          Grad.of(
              model.parameters(), () -> Nn.crossEntropy(model.apply(batch.get(0)), batch.get(1)));
      optimizer.step(gradients.clipNorm(0.5));
      return List.of(gradients.value(), rng.uniform(FLOAT64));
    }

    @Override
    public void close() {
      optimizer.close();
      model.close();
    }
  }

  private static List<Tensor> batch(int step) {
    Rng data = Rng.seeded(step);
    return List.of(data.normal(FLOAT64, 5, 4, 6), data.integers(0, 3, DType.INT64, 5));
  }

  private static void assertClose(Tensor actual, Tensor expected) {
    assertThat(actual.toDoubleArray()).containsExactly(expected.toDoubleArray(), within(1e-8));
  }

  @ParameterizedTest
  @ValueSource(strings = {"dense", "conv", "lstm", "attention"})
  void followsTheEagerSteps(String kind) {
    try (Scope scope = Scope.open();
        Run eager = new Run(kind);
        Run traced = new Run(kind);
        Compiled compiled = Compiled.of(traced::step)) {
      for (int step = 0; step < 16; step++) {
        for (Run run : List.of(eager, traced)) {
          run.model.setTraining(step < 5 || step > 8);
          if (step == 11) {
            run.optimizer.setRate(0.002);
            run.rng.restore(3, 1000);
          } else if (step == 13) {
            run.rng.restore(4, 0);
          }
        }
        if (step == 3) {
          List<Tensor> bad = List.of(batch(0).get(0), Tensors.of(new long[] {0, 1, 3, 1, 0}));
          assertThatThrownBy(() -> eager.step(bad)).isInstanceOf(IndexOutOfBoundsException.class);
          assertThatThrownBy(() -> compiled.apply(bad))
              .isInstanceOf(IndexOutOfBoundsException.class);
        }
        List<Tensor> expected = eager.step(batch(step));
        List<Tensor> actual = compiled.apply(batch(step));
        assertClose(actual.get(0), expected.get(0));
        assertThat(actual.get(1).getDouble()).isEqualTo(expected.get(1).getDouble());
      }
      eager.model.state().forEach((name, x) -> assertClose(traced.model.state().get(name), x));
      eager.optimizer.state().forEach((n, x) -> assertClose(traced.optimizer.state().get(n), x));
      assertThat(traced.runs).as("in training, out of it, and with another seed").isEqualTo(3);
    }
  }

  @Test
  void aModeThatItSetsIsSetInEachCallAndACastLayerIsFollowed() {
    try (Scope scope = Scope.open();
        Run run = new Run("dense");
        Compiled infer =
            Compiled.unary(
                x -> {
                  run.model.setTraining(false);
                  return run.model.apply(x);
                })) {
      Tensor x = batch(0).get(0);
      for (int call = 0; call < 5; call++) {
        run.model.setTraining(true);
        if (call == 3) {
          run.model.to(DType.BFLOAT16).to(FLOAT64);
        }
        assertClose(infer.apply(x), run.model.apply(x));
      }
    }
  }

  @Test
  void aCallThatFailsStillRestoresTheMode() {
    try (Scope scope = Scope.open();
        Run run = new Run("dense");
        Compiled evaluate =
            Compiled.unary(
                labels -> {
                  run.model.setTraining(false);
                  try {
                    return Nn.crossEntropy(run.model.apply(Tensors.ones(FLOAT64, 1, 24)), labels);
                  } finally {
                    run.model.setTraining(true);
                  }
                })) {
      evaluate.apply(Tensors.of(new long[] {0}));
      assertThatThrownBy(() -> evaluate.apply(Tensors.of(new long[] {3})))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThat(run.model.parts().isTraining()).isTrue();
    }
  }

  @Test
  void stepsOfSeveralThreadsAllCount() {
    try (Scope scope = Scope.open()) {
      Tensor w = Tensors.zeros(FLOAT64, 1000);
      Tensor x = Tensors.ones(FLOAT64, 1000);
      try (Optimizer sgd = Optimizers.sgd(List.of(w), 1).setSchedule(step -> step);
          Compiled twice =
              Compiled.of(
                  given -> {
                    for (int i = 0; i < 2; i++) {
                      sgd.step(Gradients.of(List.of(w), given, given.get(0).sum()));
                    }
                    return List.of();
                  })) {
        IntStream.range(0, 500).parallel().forEach(i -> twice.apply(List.of(x)));
        assertThat(sgd.steps()).isEqualTo(1000);
        assertThat(w.toDoubleArray()).containsOnly(-1000.0 * 999 / 2);
        try (Compiled reads = Compiled.unary(y -> y.mul(sgd.rate()))) {
          assertThatThrownBy(() -> reads.apply(x)).hasMessageContaining("cannot be compiled");
        }
      }
    }
  }
}
