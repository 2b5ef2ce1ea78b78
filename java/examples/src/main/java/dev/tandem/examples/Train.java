package dev.tandem.examples;

import dev.tandem.Compiled;
import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.io.Safetensors;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.train.Batch;
import dev.tandem.train.Batches;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import dev.tandem.train.Schedule;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Trains a small convolutional network on the digits, and tests it on others. */
public final class Train {
  private static final String USAGE =
      "[--epochs COUNT] [--rate RATE] [--seed SEED] [--validate] [--out FOLDER]";
  private static final int SIDE = 8;
  private static final int BATCH = 32;

  /** For choosing settings, the known digits are split again. */
  private static final Index FITTED = Index.until(700);

  private static final Index VALIDATED = Index.interval(700, 1000);

  private Train() {}

  /** Prints the progress and the score, and saves the weights and a picture of the loss. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.out, System.err));
  }

  static int run(List<String> args, PrintStream out, PrintStream err) {
    return Command.run(USAGE, args, out, err, command -> train(command, out));
  }

  static Layer network(Rng rng) {
    return Layers.sequential(
        Layers.conv2d(1, 32, 3, 1, 1, rng),
        Layers.batchNorm(32),
        Layers.relu(),
        Layers.conv2d(32, 64, 3, 1, 1, rng),
        Layers.batchNorm(64),
        Layers.relu(),
        Layers.maxPool2d(2),
        Layers.flatten(),
        Layers.dropout(0.25, rng),
        Layers.linear(64 * 4 * 4, 128, rng),
        Layers.relu(),
        Layers.linear(128, 10, rng));
  }

  private static void train(Command command, PrintStream out) throws IOException {
    int epochs = command.count("--epochs").orElse(30);
    double rate = command.number("--rate").orElse(3e-3);
    Rng rng = Rng.seeded(command.count("--seed").orElse(1));
    boolean validates = command.flag("--validate");
    Path folder = command.path("--out").orElse(Path.of("build/train"));
    command.end();
    Files.createDirectories(folder);
    out.println(Digits.CREDIT);
    try (Scope scope = Scope.open();
        Layer model = network(rng);
        Optimizer adam = Optimizers.adamW(model.parameters(), rate);
        Compiled step = Compiled.of(batch -> step(model, adam, rng, batch))) {
      out.println(model.summary());
      Digits digits = Digits.load();
      Tensor images = digits.pixels().div(16).reshape(-1, 1, SIDE, SIDE);
      Index seen = validates ? FITTED : Digits.KNOWN;
      Batches batches =
          Batches.of(BATCH, images.get(seen), digits.labels().get(seen))
              .shuffled(rng)
              .epochs(epochs);
      long steps = epochs * batches.perEpoch();
      adam.setSchedule(Schedule.warmUp(steps / 10, Schedule.cosine(steps - steps / 10)));
      Losses losses = new Losses(steps, out);
      for (Batch batch : batches) {
        try (Scope each = Scope.open()) {
          losses.add(step.apply(List.of(batch.get(0), batch.get(1))).get(0).getDouble());
        }
      }
      model.setTraining(false);
      Index unseen = validates ? VALIDATED : Digits.UNKNOWN;
      Tensor right = model.apply(images.get(unseen)).argMax(1).eq(digits.labels().get(unseen));
      out.printf(
          Locale.ROOT,
          "%d of %d %s images are right: %.2f%%%n",
          right.sum().getLong(),
          right.length(),
          validates ? "validation" : "unseen",
          100 * right.mean().getDouble());
      losses.draw("The digits", folder.resolve("loss.svg"));
      Path weights = folder.resolve("model.safetensors");
      Safetensors.write(model.state(), weights);
      out.println("The weights are in " + weights);
    }
  }

  /** Learns from a batch of images and their labels, and gives the loss. */
  private static List<Tensor> step(Layer model, Optimizer adam, Rng rng, List<Tensor> batch) {
    Tensor input = shifted(batch.get(0), rng);
    Gradients gradients =
        Grad.of(model.parameters(), () -> Nn.crossEntropy(model.apply(input), batch.get(1)));
    adam.step(gradients);
    return List.of(gradients.value());
  }

  /** Moves each image by up to a pixel along each axis, so that the network sees more shapes. */
  private static Tensor shifted(Tensor images, Rng rng) {
    long count = images.size(0);
    Tensor framed = images.pad(new long[][] {{0, 0}, {0, 0}, {1, 1}, {1, 1}});
    Tensor line = Tensors.arange(DType.INT64, SIDE);
    Tensor rows = rng.integers(0, 3, DType.INT64, count, 1, 1, 1).add(line.expandDims(1));
    Tensor columns = rng.integers(0, 3, DType.INT64, count, 1, 1, 1).add(line);
    return framed.takeAlongAxis(rows, 2).takeAlongAxis(columns, 3);
  }
}
