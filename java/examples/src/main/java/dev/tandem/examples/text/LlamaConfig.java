package dev.tandem.examples.text;

import dev.tandem.Tensor;
import dev.tandem.io.FormatException;
import dev.tandem.io.Gguf;
import dev.tandem.io.GgufValue;
import dev.tandem.nn.Rope;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * What the weights of a {@link Llama} do not say.
 *
 * @param context the most tokens that it can read
 * @param ends the tokens that end a text
 * @param template its chat template, or nothing
 */
public record LlamaConfig(
    int layers,
    int headWidth,
    long context,
    double epsilon,
    Rope rope,
    List<Long> ends,
    String template) {
  static final String TEMPLATE = "tokenizer_config.json";

  private static final List<String> KINDS = List.of("llama", "mistral", "qwen2", "qwen3");
  private static final double USUAL_BASE = 10_000;

  /** Reads the JSON files of a folder in the layout of {@code transformers}. */
  public static LlamaConfig in(Path folder) throws IOException {
    Settings json = Settings.read(folder.resolve(Model.CONFIG));
    checkKind(json.path(), json.text("model_type", "not given"));
    json.require("hidden_act", "silu");
    int headWidth =
        json.has("head_dim")
            ? json.size("head_dim")
            : json.size("hidden_size") / json.size("num_attention_heads");
    long context = json.size("max_position_embeddings");
    // Within its window, a sliding one sees all.
    if (json.has("sliding_window") && json.text("use_sliding_window", "true").equals("true")) {
      context = Math.min(context, json.size("sliding_window"));
    }
    Settings scaling = json.part(json.has("rope_parameters") ? "rope_parameters" : "rope_scaling");
    Rope rope =
        Rope.of(headWidth, scaling.positive("rope_theta", json.positive("rope_theta", USUAL_BASE)));
    Path jinja = folder.resolve("chat_template.jinja");
    return new LlamaConfig(
        json.size("num_hidden_layers"),
        headWidth,
        context,
        json.positive("rms_norm_eps"),
        scaled(rope, scaling),
        json.integers("eos_token_id"),
        Files.exists(jinja)
            ? Files.readString(jinja)
            : Settings.read(folder.resolve(TEMPLATE)).text("chat_template", ""));
  }

  private static Rope scaled(Rope rope, Settings json) throws FormatException {
    String kind = json.text("rope_type", json.text("type", "default"));
    String context = "original_max_position_embeddings";
    return switch (kind) {
      case "default" -> rope;
      case "linear" -> rope.withLinearScaling(json.positive("factor"));
      case "llama3" ->
          rope.withLlama3Scaling(
              json.positive("factor"),
              json.positive("low_freq_factor"),
              json.positive("high_freq_factor"),
              json.size(context));
      case "yarn" -> {
        Rope yarn =
            rope.withYarnScaling(
                json.positive("factor"),
                json.size(context),
                json.positive("beta_fast", 32),
                json.positive("beta_slow", 1));
        yield yarn.withAmplitude(json.positive("attention_factor", yarn.amplitude()));
      }
      default -> throw new FormatException(json.path() + ": rope of type " + kind + " is unknown");
    };
  }

  static LlamaConfig of(Gguf file, Path path) throws IOException {
    Map<String, GgufValue> all = file.metadata();
    String kind = String.valueOf(all.get("general.architecture"));
    checkKind(path, kind);
    Keys keys = new Keys(all, kind + ".", path);
    double evenWidth = keys.number("embedding_length") / keys.number("attention.head_count");
    int headWidth = (int) keys.number("attention.key_length", evenWidth);
    int turned = (int) keys.number("rope.dimension_count", headWidth);
    // The rows of Llama's queries and keys are stored in another order than on the hub.
    Rope rope =
        Rope.of(turned, keys.number("rope.freq_base", USUAL_BASE))
            .withPairing(kind.equals("llama") ? Rope.Pairing.INTERLEAVED : Rope.Pairing.HALVES);
    if (file.names().contains(LlamaWeights.ROPE_FACTORS)) {
      try (Tensor factors = file.get(LlamaWeights.ROPE_FACTORS)) {
        rope = rope.withScaling(factors.toDoubleArray());
      }
    }
    double factor = keys.number("rope.scaling.factor", 1);
    String scaling = Objects.toString(all.get(kind + ".rope.scaling.type"), "linear");
    rope =
        switch (scaling) {
          case "none" -> rope;
          case "linear" -> rope.withLinearScaling(factor);
          case "yarn" ->
              rope.withYarnScaling(
                  factor, (long) keys.number("rope.scaling.original_context_length"));
          default -> throw new FormatException(path + ": rope of type " + scaling + " is unknown");
        };
    return new LlamaConfig(
        (int) keys.number("block_count"),
        headWidth,
        (long) keys.number("context_length"),
        keys.number("attention.layer_norm_rms_epsilon"),
        rope,
        Stream.of("eos", "eot")
            .map(end -> all.get("tokenizer.ggml." + end + "_token_id"))
            .filter(Objects::nonNull)
            .map(GgufValue::asLong)
            .toList(),
        all.getOrDefault("tokenizer.chat_template", GgufValue.of("")).asString());
  }

  private static void checkKind(Path path, String kind) throws FormatException {
    if (!KINDS.contains(kind)) {
      throw new FormatException(path + ": its kind is " + kind + ", and not one of " + KINDS);
    }
  }

  /** The metadata of one architecture. */
  private record Keys(Map<String, GgufValue> all, String prefix, Path path) {
    double number(String key) throws FormatException {
      GgufValue value = all.get(prefix + key);
      if (value == null) {
        throw new FormatException(path + " has no " + prefix + key);
      }
      return value.asDouble();
    }

    double number(String key, double usual) throws FormatException {
      return all.containsKey(prefix + key) ? number(key) : usual;
    }
  }
}
