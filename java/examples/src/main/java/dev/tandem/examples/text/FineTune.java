package dev.tandem.examples.text;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.examples.Command;
import dev.tandem.examples.Losses;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.io.FormatException;
import dev.tandem.io.Safetensors;
import dev.tandem.linalg.Linalg;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Parts;
import dev.tandem.random.Rng;
import dev.tandem.train.Optimizer;
import dev.tandem.train.Optimizers;
import dev.tandem.train.Schedule;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * Teaches a sentence encoder to rate sentences. It first fits a linear head to the frozen encoder,
 * which is the score before, and then trains that head together with {@link Lora}.
 */
public final class FineTune {
  private static final String USAGE =
      "[--ratings FILE] [--model NAME_OR_FOLDER] [--texts COUNT] [--epochs COUNT] [--rate RATE]"
          + " [--ridge PENALTY] [--validate] [--out FOLDER]";
  private static final String CREDIT =
      "Snippets of film reviews from B. Pang and L. Lee (2004), rated for VADER by C. J. Hutto and"
          + " E. Gilbert (2014), MIT licence";
  private static final int BATCH = 16;
  private static final int FEWEST_TEXTS = 20;

  private final Embedder embedder;
  private final Layer head;
  private final PrintStream out;

  private FineTune(Embedder embedder, Layer head, PrintStream out) {
    this.embedder = embedder;
    this.head = head;
    this.out = out;
  }

  /** Prints the scores and the progress, and saves what was learned and a picture of the loss. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.getenv(), System.out, System.err));
  }

  static int run(
      List<String> args, Map<String, String> environment, PrintStream out, PrintStream err) {
    return Command.run(USAGE, args, out, err, command -> tune(command, environment, out));
  }

  private static void tune(Command command, Map<String, String> environment, PrintStream out)
      throws IOException {
    Optional<Path> file = command.path("--ratings");
    String name = command.option("--model", ".+", "a name or a folder").orElse(Model.DEFAULT);
    int most = command.count("--texts").orElse(4000);
    int epochs = command.count("--epochs").orElse(1);
    double rate = command.number("--rate").orElse(3e-3);
    double ridge = command.number("--ridge").orElse(3.0);
    boolean validates = command.flag("--validate");
    Path folder = command.path("--out").orElse(Path.of("build/fineTune"));
    command.end();
    List<Rated> all = ratings(file, out);
    Files.createDirectories(folder);

    int tenth = all.size() / 10;
    List<Rated> scored = validates ? all.subList(tenth, 2 * tenth) : all.subList(0, tenth);
    List<Rated> learned = all.stream().skip(2L * tenth).limit(most).toList();
    String part = scored.size() + (validates ? " validation texts" : " held-out texts");
    Model model = Model.find(name, Hub.of(environment, out));
    Rng rng = Rng.seeded(1);
    Parts parts = Parts.create();
    Layer head = parts.layer("head", Layers.linear(model.width(), 1, rng));
    try (Layer trained = Layers.of(parts, head::apply);
        Tokenizer tokenizer = new Tokenizer(model);
        Encoder encoder = new Encoder(model, Device.cpu(), new Lora(model, parts, rng));
        Optimizer adam = Optimizers.adamW(trained.parameters(), rate)) {
      FineTune run = new FineTune(new Embedder(model, tokenizer, encoder), head, out);
      run.fitHead(learned, ridge);
      out.println("Before, on " + part + ": " + run.score(scored));
      out.printf(
          Locale.ROOT,
          "Training %,d parameters on %,d texts%n",
          trained.parameters().stream().mapToLong(Tensor::length).sum(),
          learned.size());
      Losses losses = run.train(learned, epochs, adam, rng);
      out.println("After, on " + part + ": " + run.score(scored));
      losses.draw("Fine-tuning", folder.resolve("loss.svg"));
      Path weights = folder.resolve("adapter.safetensors");
      Safetensors.write(trained.state(), weights);
      out.println("The adapter and the head are in " + weights);
    }
  }

  private static List<Rated> ratings(Optional<Path> named, PrintStream out) throws IOException {
    String standard = System.getProperty("examples.ratings");
    if (named.isEmpty() && standard == null) {
      throw new IllegalArgumentException("--ratings is needed, except under ./gradlew fineTune");
    } else if (named.isEmpty()) {
      out.println(CREDIT);
    }
    Path file = named.orElseGet(() -> Path.of(standard));
    List<Rated> all = Rated.read(file);
    if (all.size() < FEWEST_TEXTS) {
      throw new FormatException(
          "%s has %d different texts, and %d are needed".formatted(file, all.size(), FEWEST_TEXTS));
    }
    return all;
  }

  /** Ridge regression, from the vectors to the ratings. */
  private void fitHead(List<Rated> learned, double ridge) throws IOException {
    try (Scope scope = Scope.open()) {
      Tensor vectors = embed(learned).castTo(DType.FLOAT64);
      Tensor ratings = Tensors.of(Rated.ratings(learned));
      Tensor centred = vectors.sub(vectors.mean(0));
      Tensor penalty = Tensors.eye(DType.FLOAT64, vectors.size(1)).mul(ridge);
      Tensor gram = centred.transpose().mmul(centred).add(penalty);
      Tensor weight = Linalg.lstsq(gram, ratings.mmul(centred)).solution().expandDims(0);
      head.load(Map.of("weight", weight, "bias", ratings.mean().sub(weight.mmul(vectors.mean(0)))));
    }
  }

  private Losses train(List<Rated> learned, int epochs, Optimizer adam, Rng rng)
      throws IOException {
    // Texts of like length share a batch, so that little of it is padding.
    List<Rated> sorted = new ArrayList<>(learned);
    sorted.sort(Comparator.comparingInt(rated -> rated.text().length()));
    int batches = (sorted.size() + BATCH - 1) / BATCH;
    long steps = (long) epochs * batches;
    adam.setSchedule(Schedule.warmUp(steps / 10, Schedule.linear(steps - steps / 10, 1, 0)));
    Losses losses = new Losses(steps, out);
    for (int epoch = 0; epoch < epochs; epoch++) {
      try (Tensor order = rng.permutation(batches)) {
        for (int batch : order.toIntArray()) {
          int end = Math.min(sorted.size(), (batch + 1) * BATCH);
          losses.add(step(sorted.subList(batch * BATCH, end), adam));
        }
      }
    }
    return losses;
  }

  private double step(List<Rated> batch, Optimizer adam) throws IOException {
    try (Scope scope = Scope.open()) {
      Tokenizer.Batch tokens = embedder.tokenizer().encode(Rated.texts(batch));
      Tensor ratings = Tensors.of(Rated.ratings(batch));
      // Only the optimizer's tensors are inputs, so the encoder's own get no gradients.
      Gradients gradients =
          Grad.of(
              adam.parameters(),
              () -> {
                Tensor vectors = embedder.encoder().embed(tokens.ids(), tokens.mask());
                return Nn.mseLoss(head.apply(vectors).squeeze(1), ratings);
              });
      adam.step(gradients.clipNorm(1));
      return gradients.value().getDouble();
    }
  }

  private String score(List<Rated> scored) throws IOException {
    try (Scope scope = Scope.open()) {
      Tensor guesses = head.apply(embed(scored)).squeeze(1);
      Tensor ratings = Tensors.of(Rated.ratings(scored));
      return String.format(
          Locale.ROOT,
          "correlation %.3f, mean squared error %.3f",
          Tensors.stack(0, guesses, ratings).correlation().getDouble(0, 1),
          Nn.mseLoss(guesses, ratings).getDouble());
    }
  }

  private Tensor embed(List<Rated> some) throws IOException {
    try (ProgressBar bar = new ProgressBar(out, "reading " + some.size() + " texts", some.size())) {
      return embedder.embed(Rated.texts(some), bar::add);
    }
  }
}
