package dev.tandem.pytorch;

import static dev.tandem.pytorch.Input.floats;
import static dev.tandem.pytorch.Input.indices;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.nn.Gru;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Lstm;
import dev.tandem.nn.MultiHeadAttention;
import dev.tandem.random.Rng;
import dev.tandem.train.AdamOptions;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import dev.tandem.train.RmsPropOptions;
import dev.tandem.train.Schedule;
import dev.tandem.train.SgdOptions;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** The layers and optimizers of {@link TrainingTest}, in both languages. */
final class Runs {
  /** {@code forward} runs the module {@code m} on {@code x}. */
  record Model(String torch, String forward, Function<Rng, Layer> java, Input input) {
    Model(String torch, Function<Rng, Layer> java, Input input) {
      this(torch, "m(x)", java, input);
    }
  }

  /**
   * {@code torch} has the parameters as {@code p}, and {@code schedule} the optimizer as {@code o}.
   */
  record Stepper(String torch, String schedule, Function<List<Tensor>, Optimizer> java) {
    Stepper(String torch, Function<List<Tensor>, Optimizer> java) {
      this(torch, "None", java);
    }
  }

  record Run(Model model, Stepper stepper) {
    @Override
    public String toString() {
      return String.join(", ", model.torch, model.forward, stepper.torch, stepper.schedule);
    }
  }

  private static final Input SEQUENCES = floats(3, 7, 6);
  private static final Input IMAGES = floats(3, 4, 9, 8);

  private static final Model MLP =
      new Model(
          "nn.Sequential(nn.Linear(6, 19), nn.GELU(), nn.Linear(19, 3))",
          rng ->
              Layers.sequential(
                  Layers.linear(6, 19, rng), Layers.gelu(), Layers.linear(19, 3, rng)),
          floats(8, 6));

  /** Adam would magnify the rounding of a gradient that is zero, as that of a key's bias is. */
  private static final Stepper MOMENTUM =
      new Stepper(
          "optim.SGD(p, 0.05, 0.9)",
          p -> Optimizers.sgd(p, 0.05, SgdOptions.defaults().withMomentum(0.9)));

  private Runs() {}

  static List<Run> all() {
    return Stream.concat(
            Stream.concat(models(), sequenceModels()).map(model -> new Run(model, MOMENTUM)),
            Stream.concat(steppers(), schedules()).map(stepper -> new Run(MLP, stepper)))
        .toList();
  }

  private static Stream<Model> models() {
    return Stream.of(
        new Model("nn.Linear(6, 5)", rng -> Layers.linear(6, 5, rng), SEQUENCES),
        new Model("nn.Linear(6, 5, False)", rng -> Layers.linear(6, 5, false, rng), floats(6)),
        new Model("nn.Conv1d(7, 5, 3)", rng -> Layers.conv1d(7, 5, 3, rng), SEQUENCES),
        new Model(
            "nn.Conv1d(4, 6, 3, 2, 1, 2, 2, False)",
            rng -> Layers.conv1d(4, 6, 3, 2, 1, 2, 2, false, rng),
            floats(3, 4, 11)),
        new Model("nn.Conv2d(4, 5, 3, 2, 1)", rng -> Layers.conv2d(4, 5, 3, 2, 1, rng), IMAGES),
        new Model(
            "nn.Conv2d(4, 6, (3, 2), (1, 2), (2, 0), (2, 1), 2)",
            rng ->
                Layers.conv2d(4, 6, pair(3, 2), pair(1, 2), pair(2, 0), pair(2, 1), 2, true, rng),
            IMAGES),
        new Model("nn.Embedding(9, 4)", rng -> Layers.embedding(9, 4, rng), indices(9, 3, 5)),
        new Model("nn.LayerNorm(6)", rng -> Layers.layerNorm(6), SEQUENCES),
        new Model("nn.RMSNorm(6)", rng -> Layers.rmsNorm(6), SEQUENCES),
        new Model("nn.RMSNorm(6, 0.1)", rng -> Layers.rmsNorm(6, 0.1), SEQUENCES),
        new Model("nn.BatchNorm1d(6)", rng -> Layers.batchNorm(6), floats(5, 6)),
        new Model("nn.BatchNorm2d(4, 0.01, 0.3)", rng -> Layers.batchNorm(4, 0.3, 0.01), IMAGES),
        new Model("nn.GroupNorm(2, 4)", rng -> Layers.groupNorm(2, 4), IMAGES),
        new Model(
            "nn.Sequential(nn.Conv2d(4, 3, 2), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(3, 2, 1),"
                + " nn.Dropout(0), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(12, 2))",
            rng ->
                Layers.sequential(
                    Layers.conv2d(4, 3, 2, rng),
                    Layers.batchNorm(3),
                    Layers.relu(),
                    Layers.maxPool2d(3, 2, 1),
                    Layers.dropout(0, rng),
                    Layers.maxPool2d(2),
                    Layers.flatten(),
                    Layers.linear(12, 2, rng)),
            IMAGES));
  }

  private static Stream<Model> sequenceModels() {
    String attention = "nn.MultiheadAttention(6, 2, batch_first=True)";
    return Stream.of(
        new Model(
            attention, "m(x, x, x)[0]", rng -> Layers.multiHeadAttention(6, 2, rng), SEQUENCES),
        new Model(
            attention,
            "m(x[:, :4], x, x.sin(), key_padding_mask=x[..., 0] >= x[..., 0].amax(1, True))[0]",
            rng -> {
              MultiHeadAttention m = Layers.multiHeadAttention(6, 2, rng);
              return Layers.of(
                  m.parts(),
                  x -> {
                    Tensor seen = x.get("..., 0").lt(x.get("..., 0").max(true, 1));
                    return m.apply(x.get(":, :4"), x, x.sin(), seen.expandDims(1, 2), false);
                  });
            },
            SEQUENCES),
        new Model(
            "nn.LSTM(6, 19, batch_first=True)",
            "m(x)[0]",
            rng -> Layers.lstm(6, 19, rng),
            SEQUENCES),
        new Model(
            "nn.GRU(6, 19, batch_first=True)", "m(x)[0]", rng -> Layers.gru(6, 19, rng), SEQUENCES),
        new Model(
            "nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True)",
            "torch.cat([y.flatten() for o, s in [m(x, m(-x)[1])] for y in (o, *s)])",
            rng -> {
              Lstm m = Layers.lstm(6, 5, 2, true, 0, rng);
              return Layers.of(
                  m.parts(),
                  x -> {
                    Lstm.Result first = m.run(x.neg());
                    return joined(m.run(x, first.hidden(), first.cell()).tensors());
                  });
            },
            SEQUENCES),
        new Model(
            "nn.GRU(6, 5, 3, batch_first=True, bidirectional=True)",
            "torch.cat([y.flatten() for y in m(x, m(-x)[1])])",
            rng -> {
              Gru m = Layers.gru(6, 5, 3, true, 0, rng);
              return Layers.of(m.parts(), x -> joined(m.run(x, m.run(x.neg()).hidden()).tensors()));
            },
            SEQUENCES));
  }

  private static Stream<Stepper> steppers() {
    SgdOptions sgd = SgdOptions.defaults().withMomentum(0.8).withWeightDecay(0.1);
    AdamOptions adam =
        AdamOptions.defaults().withBetas(0.8, 0.9).withEpsilon(1e-3).withWeightDecay(0.1);
    RmsPropOptions rmsProp =
        RmsPropOptions.defaults()
            .withAlpha(0.9)
            .withEpsilon(1e-3)
            .withWeightDecay(0.1)
            .withMomentum(0.5)
            .withCentered(true);
    return Stream.of(
        new Stepper("optim.SGD(p, 0.1)", p -> Optimizers.sgd(p, 0.1)),
        new Stepper(
            "optim.SGD(p, 0.1, 0.8, 0.3, 0.1)",
            p -> Optimizers.sgd(p, 0.1, sgd.withDampening(0.3))),
        new Stepper(
            "optim.SGD(p, 0.1, 0.8, 0, 0.1, True)",
            p -> Optimizers.sgd(p, 0.1, sgd.withNesterov(true))),
        new Stepper("optim.Adam(p, 0.01)", p -> Optimizers.adam(p, 0.01)),
        new Stepper(
            "optim.Adam(p, 0.01, (0.8, 0.9), 1e-3, 0.1)", p -> Optimizers.adam(p, 0.01, adam)),
        new Stepper("optim.AdamW(p, 0.01)", p -> Optimizers.adamW(p, 0.01)),
        new Stepper(
            "optim.AdamW(p, 0.01, (0.8, 0.9), 1e-3, 0.1, True)",
            p -> Optimizers.adamW(p, 0.01, adam.withAmsgrad(true))),
        new Stepper("optim.RMSprop(p, 0.001)", p -> Optimizers.rmsProp(p, 0.001)),
        new Stepper(
            "optim.RMSprop(p, 0.01, 0.9, 1e-3, 0.1, 0.5, True)",
            p -> Optimizers.rmsProp(p, 0.01, rmsProp)));
  }

  private static Stream<Stepper> schedules() {
    return Stream.of(
        scheduled("schedules.StepLR(o, 6, 0.5)", Schedule.step(6, 0.5)),
        scheduled("schedules.ExponentialLR(o, 0.9)", Schedule.exponential(0.9)),
        scheduled("schedules.CosineAnnealingLR(o, 20, 0.001)", Schedule.cosine(20, 0.1)),
        scheduled("schedules.LinearLR(o, 0.2, 0.9, 12)", Schedule.linear(12, 0.2, 0.9)));
  }

  private static Stepper scheduled(String torch, Schedule schedule) {
    return new Stepper(
        "optim.AdamW(p, 0.01)", torch, p -> Optimizers.adamW(p, 0.01).setSchedule(schedule));
  }

  private static int[] pair(int down, int across) {
    return new int[] {down, across};
  }

  private static Tensor joined(List<Tensor> tensors) {
    return Tensors.concat(0, tensors.stream().map(Tensor::flatten).toList());
  }
}
