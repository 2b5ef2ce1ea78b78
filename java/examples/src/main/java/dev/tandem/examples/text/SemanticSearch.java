package dev.tandem.examples.text;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.examples.Command;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Prints the passages of a folder's text files that best answer a question. */
public final class SemanticSearch {
  private static final String USAGE =
      "FOLDER 'a question' [-k COUNT] [--model NAME_OR_FOLDER] [--device"
          + " cpu|best|cuda:N|virtual:N]";

  private SemanticSearch() {}

  /** Runs the search that the arguments ask for. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.getenv(), System.out, System.err));
  }

  static int run(
      List<String> args, Map<String, String> environment, PrintStream out, PrintStream err) {
    return Command.run(USAGE, args, out, err, command -> search(command, environment, out, err));
  }

  private static void search(
      Command command, Map<String, String> environment, PrintStream out, PrintStream err)
      throws IOException {
    int k = command.count("-k").orElse(5);
    String name = command.option("--model", ".+", "a name or a folder").orElse(Model.DEFAULT);
    Device device = command.device();
    List<String> operands = command.operands();
    if (operands.size() != 2 || operands.get(1).isBlank()) {
      throw new IllegalArgumentException("a folder and one question, in quotes, are needed");
    }
    Path folder = Path.of(operands.get(0));
    Map<Path, String> texts = TextFiles.read(folder, err);
    Model model = Model.find(name, Hub.of(environment, err));
    try (Tokenizer tokenizer = new Tokenizer(model);
        Encoder encoder = new Encoder(model, device);
        Scope scope = Scope.open()) {
      List<Passage> passages = new ArrayList<>();
      texts.forEach((file, text) -> passages.addAll(tokenizer.split(file, text)));
      Embedder embedder = new Embedder(model, tokenizer, encoder);
      VectorStore store = VectorStore.of(Caches.folder(environment), folder, embedder, err);
      Tensor vectors = store.vectors(passages.stream().map(Passage::text).toList());
      Tensor question = embedder.embed(List.of(operands.get(1)), unused -> {});
      TopK best = Neighbors.search(vectors, question, Math.min(k, passages.size()), Metric.DOT);
      for (long i = 0; i < best.values().length(); i++) {
        Passage passage = passages.get((int) best.indices().getLong(0, i));
        out.printf(
            Locale.ROOT,
            "%n%.3f  %s:%d%n%s%n",
            best.values().getDouble(0, i),
            passage.file(),
            passage.line(),
            passage.text());
      }
    }
  }
}
