package dev.tandem.train;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT32;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.DeviceException;
import dev.tandem.Lease;
import dev.tandem.NativeMemoryException;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.internal.Internals;
import dev.tandem.io.Safetensors;
import dev.tandem.junit.DeviceSource;
import dev.tandem.junit.LeakCheckExtension;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.memory.Budget;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith({LeakCheckExtension.class, ScopeExtension.class})
final class OptimizerTest {
  private static final int STEPS = 20;
  private static final double RATE = 0.01;

  private final Rng rng = Rng.seeded(5);

  /** One parameter, as plain doubles that follow a formula. */
  private static final class Twin {
    final Tensor parameter;
    final double[] weights;
    final List<Published.Formula> formulas;

    Twin(Tensor parameter, Published published) {
      this.parameter = parameter;
      weights = parameter.toDoubleArray();
      formulas = Stream.generate(published.formula()).limit(weights.length).toList();
    }

    void step(Tensor gradient, double rate) {
      double[] values = gradient.toDoubleArray();
      Arrays.setAll(weights, i -> formulas.get(i).next(weights[i], values[i], rate));
    }

    /** Weights are below 8, and each step rounds them once or twice. */
    void check(Tensor actual) {
      double epsilon = actual.dtype() == FLOAT64 ? 0x1p-52 : 0x1p-23;
      assertThat(actual.toDoubleArray()).containsExactly(weights, within(4 * STEPS * epsilon));
    }
  }

  private static Gradients gradients(List<Tensor> inputs, Tensor... gradients) {
    return Gradients.of(inputs, List.of(gradients), Tensors.scalar(0.0));
  }

  private Gradients random(List<Tensor> inputs) {
    return gradients(
        inputs, inputs.stream().map(p -> rng.normal(p.dtype(), p.shape())).toArray(Tensor[]::new));
  }

  @ParameterizedTest
  @MethodSource("dev.tandem.train.Published#all")
  void twentyStepsFollowThePublishedFormula(Published published) {
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      List<Tensor> parameters = new ArrayList<>();
      for (DType dtype : List.of(FLOAT32, FLOAT64, BFLOAT16, FLOAT16)) {
        Tensor matrix = rng.normal(dtype, 7, 38).dup(device);
        // Two views that interleave, one of them also reversed and transposed.
        parameters.addAll(List.of(matrix.get(":, ::2"), matrix.get("::-1, 1::2").transpose()));
        parameters.add(rng.normal(dtype, 2, 21).dup(device));
        parameters.add(rng.normal(dtype).dup(device));
        parameters.add(rng.normal(dtype, 3, 0).dup(device));
      }
      List<Twin> twins = parameters.stream().map(p -> new Twin(p, published)).toList();
      try (Optimizer optimizer = published.make().apply(parameters, RATE)) {
        optimizer.setSchedule(step -> 1.0 / (double) (1 + step % 3));
        for (int step = 0; step < STEPS; step++) {
          // Each parameter rests now and then, and so has a count of steps of its own.
          List<Tensor> active = new ArrayList<>(parameters);
          active.remove(step);
          Gradients gradients = random(active);
          optimizer.step(gradients);
          for (Twin twin : twins) {
            if (gradients.has(twin.parameter)) {
              twin.step(gradients.get(twin.parameter), RATE / (1 + step % 3));
            }
          }
        }
        assertThat(optimizer.steps()).isEqualTo(STEPS);
        for (int i = 0; i < twins.size(); i++) {
          Tensor parameter = parameters.get(i);
          Tensor exact = optimizer.state().getOrDefault(i + ".master", parameter);
          twins.get(i).check(exact);
          assertEqual(exact.castTo(parameter.dtype()), parameter);
        }
      }
    }
  }

  @ParameterizedTest
  @DeviceSource
  void itFindsTheLeastOfAQuadratic(Device device) {
    Tensor target = rng.normal(FLOAT32, 40).to(device);
    List<Tensor> x = List.of(Tensors.zeros(FLOAT32, 40).to(device));
    try (Optimizer adam = Optimizers.adam(x, 0.2).setSchedule(Schedule.cosine(300))) {
      for (int step = 0; step < 300; step++) {
        try (Scope scope = Scope.open()) {
          adam.step(Grad.of(x, () -> x.get(0).sub(target).square().sum()));
        }
      }
    }
    assertThat(x.get(0).toDoubleArray()).containsExactly(target.toDoubleArray(), within(1e-4));
  }

  @Test
  void stepsTooSmallForBfloat16AddUpAndAWriteFromOutsideCounts() {
    List<Tensor> p = List.of(Tensors.ones(BFLOAT16, 2));
    Gradients ones = gradients(p, Tensors.ones(BFLOAT16, 2));
    try (Optimizer sgd = Optimizers.sgd(p, 0x1p-12)) {
      for (int step = 0; step < 128; step++) {
        if (step == 64) {
          p.get(0).setDouble(1, 2);
        }
        sgd.step(ones);
      }
    }
    assertThat(p.get(0).toDoubleArray()).containsExactly(1 - 0x1p-5, 2 - 0x1p-6);
  }

  @Test
  void aTiedParameterIsUpdatedOnce() {
    Tensor weight = Tensors.full(FLOAT64, 3.0, 2);
    List<Tensor> tied = List.of(weight, weight, weight.to(Device.cpu()));
    try (Optimizer sgd = Optimizers.sgd(tied, 0.25)) {
      sgd.step(Grad.of(tied, () -> tied.get(0).mul(tied.get(2)).sum()));
      assertThat(sgd.parameters()).containsExactly(weight);
    }
    assertThat(weight.toDoubleArray()).containsExactly(1.5, 1.5);
  }

  @Test
  void groupsHaveTheirOwnRateAndDecayAndOthersAreLeftAlone() {
    List<Tensor> p = Stream.generate(() -> Tensors.scalar(8.0)).limit(4).toList();
    Tensor one = Tensors.scalar(1.0);
    try (Optimizer sgd =
        Optimizers.sgd(p.subList(0, 3), 1, SgdOptions.defaults().withWeightDecay(0.25))) {
      sgd.setRate(4, p.subList(1, 2)).setWeightDecay(0, p.subList(2, 3)).setSchedule(step -> 0.5);
      assertThat(List.of(sgd.rate(), sgd.rate(p.get(1)))).containsExactly(0.5, 2.0);
      sgd.step(gradients(p, one, one, one, one));
      assertThatThrownBy(() -> sgd.setRate(0, p)).hasMessageContaining("not a parameter");
      assertThat(sgd.rate()).isEqualTo(0.5);
    }
    assertThat(p).extracting(Tensor::getDouble).containsExactly(6.5, 2.0, 7.5, 8.0);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 8, 9, 40})
  void aGradientMayBeABroadcastOrAnotherParameter(int count) {
    List<Tensor> p = new ArrayList<>();
    List<Tensor> g = new ArrayList<>(List.of(Tensors.scalar(-1f).broadcastTo(50)));
    for (int i = 0; i < count; i++) {
      p.add(Tensors.full(FLOAT32, i, 50));
    }
    g.addAll(p.subList(0, count - 1));
    try (Optimizer sgd = Optimizers.sgd(p, 1)) {
      sgd.step(gradients(p, g.toArray(Tensor[]::new)));
    }
    p.forEach(parameter -> assertThat(parameter.toDoubleArray()).containsOnly(1));
  }

  @Test
  void aMomentDecaysToZeroAndNotToSubnormalNumbers() {
    List<Tensor> p = List.of(Tensors.of(new float[] {1, Float.NEGATIVE_INFINITY}));
    Gradients zeros = gradients(p, Tensors.zeros(FLOAT32, 2));
    try (Optimizer adam = Optimizers.adam(p, RATE, AdamOptions.defaults().withBetas(0.9, 0.9))) {
      adam.step(gradients(p, Tensors.ones(FLOAT32, 2)));
      for (int step = 0; step < 1000; step++) {
        adam.step(zeros);
      }
      assertThat(adam.state().get("0.exp_avg").toDoubleArray()).containsOnly(0);
      assertThat(adam.state().get("0.exp_avg_sq").toDoubleArray()).containsOnly(0);
    }
    assertThat(p.get(0).getDouble(1)).isEqualTo(Double.NEGATIVE_INFINITY);
  }

  @Test
  void aStepThatFailsChangesNothing() {
    List<Tensor> p =
        Stream.generate(() -> rng.normal(FLOAT32, 5).to(Device.virtual(0))).limit(2).toList();
    try (Optimizer adam = Optimizers.adamW(p, RATE)) {
      adam.step(random(p));
      Map<String, Tensor> before = new HashMap<>();
      adam.state().forEach((name, tensor) -> before.put(name, tensor.dup()));
      Tensor first = p.get(0).dup();

      assertThatThrownBy(() -> adam.step(random(List.of(first))))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContaining("none of the gradients");
      Gradients closed = random(p);
      closed.get(p.get(1)).close();
      assertThatThrownBy(() -> adam.step(closed)).isInstanceOf(ClosedException.class);
      assertThatThrownBy(() -> adam.setSchedule(step -> Double.NaN).step(random(p)))
          .hasMessageContaining("the schedule's factor");
      try (Lease open = p.get(1).leaseWritable()) {
        assertThatThrownBy(() -> adam.setSchedule(Schedule.constant()).step(random(p)))
            .hasMessageContaining("lease");
      }

      assertEqual(first, p.get(0));
      adam.state().forEach((name, tensor) -> assertEqual(before.get(name), tensor));
    }
  }

  @Test
  void aStepCountsAsAWrite() {
    List<Tensor> p = List.of(Tensors.ones(FLOAT32, 3));
    int version = Internals.owner(p.get(0)).writeVersion("test");
    try (Optimizer sgd = Optimizers.sgd(p, RATE)) {
      sgd.step(random(p));
    }
    assertThat(Internals.owner(p.get(0)).writeVersion("test")).isNotEqualTo(version);
  }

  @Test
  void itsStateOutlivesItsScopeAndEndsWithIt() {
    List<Tensor> p = List.of(Tensors.ones(FLOAT32, 3));
    Optimizer adam;
    try (Scope scope = Scope.open()) {
      adam = Optimizers.adam(p, 0.5);
    }
    adam.step(gradients(p, Tensors.ones(FLOAT32, 3)));
    adam.close();
    adam.close();
    assertThat(p.get(0).getDouble(0)).isCloseTo(0.5, within(1e-6));
    assertThatThrownBy(() -> adam.step(random(p))).hasMessage("step: the optimizer is closed");
  }

  @Test
  void withoutRoomForItsStateItLeaksNothing() {
    List<Tensor> p = List.of(Tensors.ones(FLOAT32, 1 << 10), Tensors.ones(FLOAT32, 1 << 16));
    Budget budget = Budget.of("small", 1 << 16);
    try (Scope scope = Scope.open(ScopeOptions.defaults().withBudget(budget))) {
      assertThatThrownBy(() -> Optimizers.adam(p, RATE)).isInstanceOf(NativeMemoryException.class);
      assertThat(budget.usedBytes()).isZero();
    }
  }

  @Test
  void aSavedStateGoesOnWithTheSameBits(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("adam.safetensors");
    List<Tensor> p = List.of(rng.normal(FLOAT32, 4, 5), rng.normal(BFLOAT16, 9));
    try (Optimizer first = Optimizers.adamW(p, RATE).setRate(0.5, p.subList(0, 1))) {
      first.step(random(p));
      first.step(random(p.subList(1, 2)));
      Safetensors.write(first.state(), file);
      List<Tensor> q = p.stream().map(Tensor::dup).toList();
      try (Optimizer second = Optimizers.adamW(q, 7);
          Optimizer other = Optimizers.rmsProp(q, 7);
          Safetensors saved = Safetensors.open(file)) {
        assertThatThrownBy(() -> other.load(saved))
            .hasMessageContainingAll(
                "'0.square_avg' is missing", "'1.exp_avg' is not in the optimizer");
        assertThat(other.steps()).isZero();
        second.load(saved);
        Gradients next = random(p);
        first.step(next);
        second.step(gradients(q, next.get(p.get(0)), next.get(p.get(1))));
        assertThat(second.steps()).isEqualTo(3);
      }
      assertEqual(p.get(0), q.get(0));
      assertEqual(p.get(1), q.get(1));
    }
  }

  @Test
  void badParametersAndOptionsAreRefused() {
    Tensor w = Tensors.ones(FLOAT32, 4, 4);
    assertThatThrownBy(() -> Optimizers.sgd(List.of(), 1)).hasMessageContaining("no parameters");
    assertThatThrownBy(() -> Optimizers.sgd(List.of(w, w.castTo(INT32)), 1))
        .isInstanceOf(DTypeException.class)
        .hasMessageContaining("parameter 1");
    assertThatThrownBy(() -> Optimizers.sgd(List.of(w.broadcastTo(2, 4, 4)), 1))
        .hasMessageContaining("read-only");
    assertThatThrownBy(() -> Optimizers.sgd(List.of(w, w.dup(Device.virtual(0))), 1))
        .isInstanceOf(DeviceException.class);
    assertThatThrownBy(() -> Optimizers.sgd(List.of(w.get("0"), w.get("1"), w.get(":, 3")), 1))
        .hasMessageContaining("parameter 2 shares elements");
    assertThatThrownBy(() -> Optimizers.adam(List.of(w), -1)).hasMessageContaining("the rate");
    assertThatThrownBy(() -> AdamOptions.defaults().withBetas(0.9, 1))
        .hasMessageContaining("beta2");
    assertThatThrownBy(() -> RmsPropOptions.defaults().withEpsilon(Double.NaN))
        .hasMessageContaining("epsilon");
    assertThatThrownBy(
            () -> Optimizers.sgd(List.of(w), 1, SgdOptions.defaults().withNesterov(true)))
        .hasMessageContaining("needs momentum");
  }
}
