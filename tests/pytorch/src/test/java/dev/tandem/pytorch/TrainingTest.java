package dev.tandem.pytorch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.nn.Layer;
import dev.tandem.random.Rng;
import dev.tandem.train.Optimizer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/**
 * Twenty steps of each layer and optimizer follow PyTorch's. It loads the first weights from
 * Tandem's file, and Tandem loads the last from its.
 */
class TrainingTest {
  private static final int STEPS = 20;

  @TestFactory
  Stream<DynamicTest> twentySteps(@TempDir Path folder) throws IOException {
    PyTorch torch = new PyTorch(folder);
    return Runs.all().stream()
        .filter(run -> PyTorch.isWanted(run.toString()))
        .flatMap(
            run ->
                Stream.of(DType.FLOAT64, DType.FLOAT32)
                    .map(
                        dtype ->
                            dynamicTest(run + " in " + dtype, () -> compare(torch, run, dtype))))
        .onClose(torch::close);
  }

  private static void compare(PyTorch torch, Runs.Run run, DType dtype) throws IOException {
    Rng rng = Rng.seeded(1);
    try (Scope scope = Scope.open();
        Layer model = run.model().java().apply(rng).to(dtype);
        Layer loaded = run.model().java().apply(rng).to(dtype);
        Optimizer optimizer = run.stepper().java().apply(model.parameters())) {
      List<Tensor> inputs =
          Stream.generate(() -> run.model().input().draw(Input.Values.RANDOM, dtype, rng))
              .limit(STEPS)
              .toList();
      Map<String, Tensor> given = new HashMap<>(model.state());
      given.put("inputs", Tensors.stack(0, inputs));
      Map<String, Tensor> theirs =
          torch.call(
              "train",
              given,
              run.model().torch(),
              run.model().forward(),
              run.stepper().torch(),
              run.stepper().schedule());

      List<Tensor> losses = new ArrayList<>();
      for (Tensor x : inputs) {
        Gradients gradients =
            Grad.of(model.parameters(), () -> model.apply(x).sub(0.5).square().mean());
        optimizer.step(gradients);
        losses.add(gradients.value());
      }
      Agreement.require("the losses", theirs.remove("losses"), Tensors.stack(0, losses));
      long place = 0;
      for (Map.Entry<String, Tensor> ours : model.state().entrySet()) {
        String name = ours.getKey();
        Agreement.require(name, theirs.get(name), ours.getValue());
        assertThat(theirs.remove("place " + name).getLong())
            .as("the place of " + name)
            .isEqualTo(place++);
      }
      Tensor inferred = theirs.remove("inferred");
      loaded.load(theirs);
      loaded.setTraining(false);
      Agreement.require("inference", inferred, loaded.apply(inputs.get(0)));
    }
  }
}
