package dev.tandem.examples.text;

import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A folder in the layout of sentence-transformers, and the sizes that its configuration gives.
 *
 * @param longest the most tokens of a sentence that are read
 */
public record Model(
    Path folder,
    int layers,
    int heads,
    int width,
    int hiddenWidth,
    int vocabulary,
    int positions,
    int tokenTypes,
    int longest,
    double epsilon) {
  public static final String DEFAULT = "sentence-transformers/all-MiniLM-L6-v2";

  static final String CONFIG = "config.json";
  static final String TOKENIZER = "tokenizer.json";
  static final String WEIGHTS = "model.safetensors";
  private static final String LENGTH = "sentence_bert_config.json";
  private static final String POOLING = "1_Pooling/config.json";
  private static final String MEAN = "pooling_mode_mean_tokens";
  static final List<String> FILES = List.of(CONFIG, LENGTH, POOLING, TOKENIZER, WEIGHTS);

  /** The default model, from the user's cache or else from the hub. */
  public static Model standard(PrintStream progress) throws IOException {
    return find(DEFAULT, Hub.of(System.getenv(), progress));
  }

  /** The model in the folder {@code name}, or else the one of that name on the hub. */
  static Model find(String name, Hub hub) throws IOException {
    if (Files.isDirectory(Path.of(name))) {
      return in(Path.of(name));
    }
    if (!Hub.isName(name)) {
      throw new IOException(name + " is neither a folder nor a model's name, such as " + DEFAULT);
    }
    // A model of another kind is refused before its weights are fetched.
    configured(hub.fetch(name, List.of(CONFIG, LENGTH, POOLING)));
    return in(hub.fetch(name, FILES));
  }

  /** The model in a folder. */
  public static Model in(Path folder) throws IOException {
    List<String> missing =
        FILES.stream().filter(file -> !Files.isRegularFile(folder.resolve(file))).toList();
    if (!missing.isEmpty()) {
      throw new FormatException(
          folder + " is no sentence-transformers model: it lacks " + String.join(", ", missing));
    }
    return configured(folder);
  }

  private static Model configured(Path folder) throws IOException {
    Settings config = Settings.read(folder.resolve(CONFIG));
    config.require("model_type", "bert");
    config.require("hidden_act", "gelu");
    if (config.values().has("position_embedding_type")) {
      config.require("position_embedding_type", "absolute");
    }
    Settings pooling = Settings.read(folder.resolve(POOLING));
    pooling.require(MEAN, "true");
    for (String key : pooling.values().keySet()) {
      if (key.startsWith("pooling_mode_") && !key.equals(MEAN)) {
        pooling.require(key, "false");
      }
    }
    if (config.size("hidden_size") % config.size("num_attention_heads") != 0) {
      throw new FormatException(
          config.path() + ": num_attention_heads does not divide hidden_size");
    }
    int positions = config.size("max_position_embeddings");
    return new Model(
        folder,
        config.size("num_hidden_layers"),
        config.size("num_attention_heads"),
        config.size("hidden_size"),
        config.size("intermediate_size"),
        config.size("vocab_size"),
        positions,
        config.size("type_vocab_size"),
        Math.min(positions, Settings.read(folder.resolve(LENGTH)).size("max_seq_length")),
        config.positive("layer_norm_eps"));
  }
}
