package dev.tandem.nn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.testing.Counted;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tensors that several parts of a model share. */
final class TiedWeightsTest extends Counted {
  private static Layer giving(Tensor value) {
    Parts parts = Parts.create();
    Weight weight = parts.parameter("weight", value);
    return Layers.of(parts, input -> weight.get());
  }

  private static Layer tied() {
    Tensor shared = Tensors.of(new float[] {1, 2});
    return Layers.sequential(giving(shared), giving(shared), giving(shared.reshape(2)));
  }

  @Test
  void stayTiedWhenMovedOrCast() {
    try (Layer model = tied()) {
      model.to(DType.FLOAT64).to(Device.virtual(0));
      assertThat(model.parameters()).hasSize(1);
      assertThat(model.parameters().get(0).dtype()).isEqualTo(DType.FLOAT64);
      assertThat(model.apply(Tensors.scalar(0)).toDoubleArray()).containsExactly(1, 2);
    }
  }

  @Test
  void loadUnderAnyOfTheirNames() {
    Tensor values = Tensors.of(new float[] {3, 4});
    try (Layer model = tied()) {
      model.load(Map.of("1.weight", values));
      assertThatThrownBy(
              () -> model.load(Map.of("0.weight", values.add(1), "2.weight", values.add(2))))
          .hasMessageContaining("is tied to an earlier tensor");
      assertThat(model.apply(values).toDoubleArray()).containsExactly(3, 4);
    }
  }

  @Test
  void aChainClosesNothingThatItsLinksOwn() {
    Tensor table = Tensors.of(new float[] {-1, 2});
    try (Layer model = Layers.sequential(input -> table, Layers.relu())) {
      model.apply(table).close();
      Grad.checkpoint(() -> table).close();
    }
    assertThat(table.isClosed()).isFalse();
  }

  @Test
  void anOptimizerRefusesAPartThatWasCast() {
    Layer part = giving(Tensors.scalar(1f));
    try (Layer model = Layers.sequential(part, giving(Tensors.scalar(2f)));
        Optimizer sgd = Optimizers.sgd(model.parameters(), 1)) {
      part.to(DType.FLOAT64);
      List<Tensor> now = model.parameters();
      assertThatThrownBy(() -> sgd.step(Grad.of(now, () -> now.get(0).add(now.get(1)))))
          .hasMessageStartingWith("step: parameter 0 is closed");
    }
  }
}
