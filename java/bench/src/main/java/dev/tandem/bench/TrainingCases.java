package dev.tandem.bench;

import dev.tandem.Compiled;
import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.examples.text.Encoder;
import dev.tandem.examples.text.Model;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Whole training steps. python/steps.py has the same models, and explains the two rates. */
final class TrainingCases {
  private static final double FIRST_RATE = 1e-4;
  private static final double TIMED_RATE = 1e-8;
  private static final Rng RNG = Rng.seeded(1);

  private TrainingCases() {}

  public static Work mlp(Tensor rows, Tensor labels, Tensor values) {
    Layer model = perceptron();
    return step(() -> model.apply(rows), filled(values, model), labels);
  }

  public static Work compiledMlp(Tensor rows, Tensor labels, Tensor values) {
    Layer model = perceptron();
    Optimizer adam = Optimizers.adamW(filled(values, model), FIRST_RATE);
    Compiled step =
        Compiled.of(batch -> List.of(update(adam, () -> model.apply(batch.get(0)), batch.get(1))));
    return warmed(() -> step.apply(List.of(rows, labels)).get(0), adam);
  }

  private static Layer perceptron() {
    return Layers.sequential(
        Layers.linear(64, 128, RNG), Layers.relu(), Layers.linear(128, 10, RNG));
  }

  public static Work cnn(Tensor images, Tensor labels, Tensor values) {
    Layer model =
        Layers.sequential(
            Layers.conv2d(1, 16, 3, 1, 1, RNG),
            Layers.relu(),
            Layers.maxPool2d(2),
            Layers.conv2d(16, 32, 3, 1, 1, RNG),
            Layers.relu(),
            Layers.maxPool2d(2),
            Layers.flatten(),
            Layers.linear(32 * 7 * 7, 10, RNG));
    return step(() -> model.apply(images), filled(values, model), labels);
  }

  public static Work lstm(Tensor sequences, Tensor labels, Tensor values) {
    Layer model =
        Layers.sequential(
            Layers.lstm(64, 128, RNG),
            outputs -> outputs.get(Index.all(), Index.point(-1)),
            Layers.linear(128, 10, RNG));
    return step(() -> model.apply(sequences), filled(values, model), labels);
  }

  public static Work minilm(Tensor ids, Tensor labels, Tensor values) throws IOException {
    Encoder encoder = new Encoder(Model.standard(System.err), Device.cpu());
    Layer head = Layers.linear(384, 10, RNG);
    Tensor mask = Tensors.ones(DType.BOOL, ids.shape());
    List<Tensor> parameters = new ArrayList<>(encoder.parameters());
    parameters.addAll(filled(values, head));
    return step(() -> head.apply(encoder.embed(ids, mask)), parameters, labels);
  }

  /** The most resident memory in three steps of MiniLM, beyond that of the loaded library. */
  static long peakBytes() throws IOException {
    Tensor ids = Tensors.ones(DType.INT64, 16, 128);
    long before = Probes.residentBytes();
    minilm(ids, Tensors.ones(DType.INT64, 16), RNG.normal(DType.FLOAT32, 3840)).run();
    return Probes.statusBytes("VmHWM") - before;
  }

  private static List<Tensor> filled(Tensor values, Layer model) {
    try (Scope scope = Scope.open()) {
      for (Tensor parameter : model.parameters()) {
        parameter.assign(values.get(Index.until(parameter.length())).reshape(parameter.shape()));
      }
    }
    return model.parameters();
  }

  private static Work step(Supplier<Tensor> forward, List<Tensor> parameters, Tensor labels) {
    Optimizer adam = Optimizers.adamW(parameters, FIRST_RATE);
    return warmed(() -> update(adam, forward, labels), adam);
  }

  private static Tensor update(Optimizer adam, Supplier<Tensor> forward, Tensor labels) {
    try (Scope scope = Scope.open()) {
      Gradients gradients =
          Grad.of(adam.parameters(), () -> Nn.crossEntropy(forward.get(), labels));
      adam.step(gradients);
      return gradients.value().keep();
    }
  }

  private static Work warmed(Work step, Optimizer adam) {
    step.release(step.run());
    step.release(step.run());
    adam.setRate(TIMED_RATE);
    return step;
  }
}
