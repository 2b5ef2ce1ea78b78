package dev.tandem.nn;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.random.Rng;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the hand-written backward passes to the tape's, on the textbook formulas. */
@ExtendWith(ScopeExtension.class)
class RecurrenceTest {
  private final Rng rng = Rng.seeded(1);

  @ParameterizedTest
  @CsvSource({
    "true,1,1,1,2",
    "true,2,2,4,2",
    "true,1,2,4,7",
    "false,1,1,1,2",
    "false,2,2,4,2",
    "false,1,2,4,7"
  })
  void hasTheValuesAndTwoOrdersOfGradientsOfItsFormulas(
      boolean isLstm, int layers, int directions, int steps, int batch) {
    try (Layer layer =
        isLstm
            ? Layers.lstm(3, 5, layers, directions == 2, 0, rng)
            : Layers.gru(3, 5, layers, directions == 2, 0, rng)) {
      layer.to(FLOAT64);
      Tensor x = rng.normal(FLOAT64, batch, steps, 3);
      Tensor h = rng.normal(FLOAT64, (long) layers * directions, batch, 5);
      Tensor c = rng.normal(FLOAT64, h.shape());
      List<Tensor> inputs = new ArrayList<>(List.of(x, h, c));
      inputs.addAll(layer.parameters());
      Supplier<Tensor> ours =
          () -> joined((isLstm ? ((Lstm) layer).run(x, h, c) : ((Gru) layer).run(x, h)).tensors());
      Supplier<Tensor> plain = () -> joined(formulas(layer, layers, directions, x, h, c));
      for (int order = 0; order <= 2; order++) {
        assertClose(plain.get(), ours.get(), 1e-10, 1e-10);
        ours = derived(inputs, ours);
        plain = derived(inputs, plain);
      }
    }
  }

  private static Supplier<Tensor> derived(List<Tensor> inputs, Supplier<Tensor> f) {
    return () -> {
      Gradients gradients = Grad.of(inputs, () -> f.get().sin().sum());
      return joined(inputs.stream().map(gradients::get).toList());
    };
  }

  private static Tensor joined(List<Tensor> tensors) {
    return Tensors.concat(0, tensors.stream().map(Tensor::flatten).toList());
  }

  private static List<Tensor> formulas(
      Layer layer, int layers, int directions, Tensor x, Tensor firstH, Tensor firstC) {
    Map<String, Tensor> w = layer.state();
    List<Tensor> hs = new ArrayList<>();
    List<Tensor> cs = new ArrayList<>();
    for (int l = 0; l < layers; l++) {
      List<Tensor> both = new ArrayList<>();
      for (int back = 0; back < directions; back++) {
        String end = "_l" + l + (back == 1 ? "_reverse" : "");
        Tensor h = firstH.get(Index.point(hs.size()));
        Tensor c = firstC.get(Index.point(hs.size()));
        Tensor[] outputs = new Tensor[(int) x.size(1)];
        for (int step = 0; step < outputs.length; step++) {
          int t = back == 1 ? outputs.length - 1 - step : step;
          Tensor now = x.get(Index.all(), Index.point(t));
          Tensor a = Nn.linear(now, w.get("weight_ih" + end), w.get("bias_ih" + end));
          Tensor b = Nn.linear(h, w.get("weight_hh" + end), w.get("bias_hh" + end));
          if (layer instanceof Lstm) {
            List<Tensor> g = a.add(b).split(4, 1);
            c = g.get(1).sigmoid().mul(c).add(g.get(0).sigmoid().mul(g.get(2).tanh()));
            h = g.get(3).sigmoid().mul(c.tanh());
          } else {
            List<Tensor> g = a.add(b).sigmoid().split(3, 1);
            Tensor n = a.split(3, 1).get(2).add(g.get(0).mul(b.split(3, 1).get(2))).tanh();
            h = g.get(1).rsub(1).mul(n).add(g.get(1).mul(h));
          }
          outputs[t] = h;
        }
        hs.add(h);
        cs.add(c);
        both.add(Tensors.stack(1, outputs));
      }
      x = Tensors.concat(2, both);
    }
    return List.of(x, Tensors.stack(0, hs), Tensors.stack(0, cs))
        .subList(0, layer instanceof Lstm ? 3 : 2);
  }

  /** A state of another dtype, or another device, takes the loops that are written in Java. */
  @ParameterizedTest
  @CsvSource({"true,1", "true,9", "false,1", "false,9"})
  void theLoopsInJavaAgreeWithTheNativeOnes(boolean isLstm, int batch) {
    try (Layer layer = isLstm ? Layers.lstm(3, 19, rng) : Layers.gru(3, 19, rng)) {
      layer.to(FLOAT64);
      Tensor x = rng.normal(FLOAT64, batch, 6, 3);
      Tensor narrow = rng.normal(FLOAT32, 1, batch, 19);
      Function<Tensor, Supplier<Tensor>> from =
          h -> () -> isLstm ? ((Lstm) layer).run(x, h, h).cell() : ((Gru) layer).run(x, h).hidden();
      Tensor expected = derived(layer.parameters(), from.apply(narrow.castTo(FLOAT64))).get();
      assertClose(expected, derived(layer.parameters(), from.apply(narrow)).get(), 1e-12, 1e-12);

      layer.to(Device.virtual(0));
      Tensor there = x.to(Device.virtual(0));
      Tensor h = narrow.castTo(FLOAT64).to(Device.virtual(0));
      Supplier<Tensor> onDevice =
          () ->
              isLstm
                  ? ((Lstm) layer).run(there, h, h).cell()
                  : ((Gru) layer).run(there, h).hidden();
      Tensor actual = derived(layer.parameters(), onDevice).get();
      assertClose(expected, actual.to(Device.cpu()), 1e-12, 1e-12);
    }
  }

  @Test
  void aSequenceCanBeRunInPieces() {
    Tensor x = rng.normal(FLOAT32, 3, 7, 4);
    try (Lstm lstm = Layers.lstm(4, 9, 2, false, 0, rng)) {
      Lstm.Result start = lstm.run(x.get(":, :3"));
      Lstm.Result none = lstm.run(x.get(":, 3:3"), start.hidden(), start.cell());
      assertThat(none.output().shape()).containsExactly(3, 0, 9);
      Lstm.Result rest = lstm.run(x.get(":, 3:"), none.hidden(), none.cell());
      assertClose(lstm.apply(x), Tensors.concat(1, start.output(), rest.output()));
    }
  }

  @Test
  void anEmptyBatchOrSequenceHasGradientsOfZero() {
    try (Gru gru = Layers.gru(4, 2, 2, true, 0, rng)) {
      for (Tensor x : List.of(Tensors.ones(FLOAT32, 0, 3, 4), Tensors.ones(FLOAT32, 3, 0, 4))) {
        assertThat(Grad.of(gru.parameters(), () -> gru.apply(x).sum()).norm().getDouble()).isZero();
      }
    }
  }

  @Test
  void dropoutLiesBetweenLayersInTraining() {
    Tensor x = rng.normal(FLOAT32, 2, 3, 4);
    try (Gru gru = Layers.gru(4, 8, 2, false, 1, rng)) {
      Tensor dropped = gru.run(x).hidden();
      assertEqual(dropped.get("1, 0"), dropped.get("1, 1"));
      gru.setTraining(false);
      Tensor whole = gru.run(x).hidden();
      assertEqual(dropped.get("0"), whole.get("0"));
      assertThat(whole.get("1, 0").contentEquals(whole.get("1, 1"))).isFalse();
    }
  }

  @Test
  void aWrongShapeIsNamed() {
    Tensor x = Tensors.ones(FLOAT32, 2, 3, 4);
    try (Gru gru = Layers.gru(4, 5, rng)) {
      assertThatThrownBy(() -> gru.apply(x.get("0")))
          .isInstanceOf(ShapeException.class)
          .hasMessageContainingAll("gru", "[3, 4]", "[batch, steps, 4]");
      assertThatThrownBy(() -> gru.run(x, Tensors.ones(FLOAT32, 2, 5)))
          .hasMessageContainingAll("[2, 5]", "[1, 2, 5]");
    }
  }
}
