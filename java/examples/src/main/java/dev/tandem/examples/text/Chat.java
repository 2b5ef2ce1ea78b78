package dev.tandem.examples.text;

import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.examples.Command;
import dev.tandem.nn.Quantization;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Streams a language model's answer to a question. */
public final class Chat {
  /** The model that is fetched unless another is named. */
  public static final String DEFAULT = "HuggingFaceTB/SmolLM2-135M-Instruct";

  private static final String FORMATS =
      Arrays.stream(Quantization.values()).map(Enum::name).collect(Collectors.joining("|"));
  private static final String USAGE =
      "[NAME|FOLDER|FILE.gguf] 'a question' [--tokenizer tokenizer.json] [--temperature T]"
          + " [--top-k COUNT] [--top-p SHARE] [--seed SEED] [--tokens MOST] [--quantize "
          + FORMATS
          + "] [--device cpu|best|cuda:N|virtual:N]";

  private final double temperature;
  private final int topK;
  private final double topP;
  private final int mostTokens;
  private final Rng rng;

  private Chat(Command command) {
    temperature = command.number("--temperature").orElse(0.2);
    topK = command.count("--top-k").orElse(0);
    topP = command.number("--top-p").orElse(0.9);
    mostTokens = command.count("--tokens").orElse(512);
    rng = Rng.seeded(command.count("--seed").map(Long::valueOf).orElseGet(System::nanoTime));
  }

  /** Answers the question in the arguments. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.getenv(), System.out, System.err));
  }

  static int run(
      List<String> args, Map<String, String> environment, PrintStream out, PrintStream err) {
    return Command.run(USAGE, args, out, err, command -> chat(command, environment, out, err));
  }

  private static void chat(
      Command command, Map<String, String> environment, PrintStream out, PrintStream err)
      throws IOException {
    Chat chat = new Chat(command);
    Device device = command.device();
    Optional<Quantization> packing =
        command
            .option("--quantize", "(?i)" + FORMATS, "one of " + FORMATS)
            .map(name -> Quantization.valueOf(name.toUpperCase(Locale.ROOT)));
    Optional<Path> vocabulary = command.path("--tokenizer");
    Optional<String> named = command.option("--model", ".+", "a name, a folder or a GGUF file");
    List<String> operands = command.operands();
    int count = operands.size();
    if (count == 0 || count > (named.isPresent() ? 1 : 2) || operands.get(count - 1).isBlank()) {
      throw new IllegalArgumentException("one question, in quotes, is needed");
    }
    Path model =
        find(named.orElse(count == 2 ? operands.get(0) : DEFAULT), Hub.of(environment, err));
    if (vocabulary.isEmpty() && !Files.isDirectory(model)) {
      throw new IllegalArgumentException("a GGUF file needs --tokenizer, with its tokenizer.json");
    }
    try (HuggingFaceTokenizer tokenizer =
            Tokenizer.open(
                vocabulary.orElse(model.resolve(Model.TOKENIZER)),
                Map.of("truncation", "false", "padding", "false"));
        LlamaWeights weights = LlamaWeights.open(model, packing.orElse(null), device)) {
      chat.answer(operands.get(count - 1), weights, tokenizer, out, err);
    }
  }

  /** Returns the file or folder {@code name}, or else that of the model of that name on the hub. */
  public static Path find(String name, Hub hub) throws IOException {
    if (Files.exists(Path.of(name))) {
      return Path.of(name);
    } else if (!Hub.isName(name) || name.endsWith(".gguf")) {
      throw new IOException(name + " is no file, folder or model's name, such as " + DEFAULT);
    }
    // A model of another kind is refused before its weights are fetched.
    LlamaConfig.in(hub.fetch(name, List.of(Model.CONFIG, LlamaConfig.TEMPLATE)));
    return hub.fetch(name, List.of(Model.TOKENIZER, Model.WEIGHTS));
  }

  private void answer(
      String question,
      LlamaWeights weights,
      HuggingFaceTokenizer tokenizer,
      PrintStream out,
      PrintStream err)
      throws IOException {
    LlamaConfig config = weights.config();
    ChatFormat format = ChatFormat.of(config.template());
    if (format.equals(ChatFormat.PLAIN)) {
      err.println("The model has no chat template of a known kind, so it continues the text.");
    }
    long[] prompt = tokenizer.encode(format.prompt(question)).getIds();
    long room = Math.min(mostTokens, config.context() - prompt.length);
    if (prompt.length == 0 || room <= 0) {
      throw new IOException(
          "the question has %d tokens, and the model reads from 1 to %d"
              .formatted(prompt.length, config.context() - 1));
    }
    List<Long> answer = new ArrayList<>();
    try (Llama llama = new Llama(weights, DType.FLOAT16, prompt.length + Math.min(room, 512))) {
      long start = System.nanoTime();
      long token = draw(llama, prompt);
      long first = System.nanoTime();
      int drawn = 0;
      for (int printed = 0; !ends(token, config, format, tokenizer); drawn++) {
        answer.add(token);
        String text = tokenizer.decode(answer.stream().mapToLong(Long::longValue).toArray(), true);
        // A token may end inside a character.
        if (text.length() > printed && !text.endsWith("\ufffd")) {
          out.print(text.substring(printed));
          out.flush();
          printed = text.length();
        }
        if (answer.size() == room) {
          break;
        }
        token = draw(llama, token);
      }
      out.printf(
          Locale.ROOT,
          "%n%n[read %d tokens at %.0f a second; wrote %d at %.1f a second]%n",
          prompt.length,
          prompt.length * 1e9 / (double) (first - start),
          answer.size(),
          drawn * 1e9 / (double) (System.nanoTime() - first));
    } catch (IndexOutOfBoundsException e) {
      throw new IOException("the tokenizer is not the model's: " + e.getMessage(), e);
    }
  }

  private long draw(Llama llama, long... tokens) {
    try (Scope scope = Scope.open()) {
      return rng.categorical(llama.next(tokens), temperature, topK, topP).getLong();
    }
  }

  private static boolean ends(
      long token, LlamaConfig config, ChatFormat format, HuggingFaceTokenizer tokenizer) {
    String text = tokenizer.decode(new long[] {token}, false);
    return config.ends().contains(token) || (!text.isEmpty() && text.equals(format.end()));
  }
}
