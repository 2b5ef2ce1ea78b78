package dev.tandem.bench;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.examples.text.LlamaConfig;
import dev.tandem.examples.text.LlamaWeights;
import dev.tandem.io.Gguf;
import dev.tandem.io.GgufType;
import dev.tandem.io.GgufValue;
import dev.tandem.io.Safetensors;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Writes the GGUF files of the race with llama.cpp. */
final class LlamaFiles {
  // The larger model has layers of TinyLlama's sizes.
  private static final int LAYERS = 6;
  private static final int WIDTH = 2048;
  private static final int HIDDEN = 5632;
  private static final int KEY_WIDTH = 256;

  // llama.cpp's codes for kinds of tokens.
  private static final int NORMAL = 1;
  private static final int CONTROL = 3;

  private LlamaFiles() {}

  /** Converts SmolLM2's folder, with its matrices in bfloat16. */
  static void convert(Path folder, Path out) throws IOException {
    int head = LlamaConfig.in(folder).headWidth();
    try (Scope scope = Scope.open();
        Safetensors file = Safetensors.open(folder.resolve("model.safetensors"))) {
      Map<String, Tensor> tensors = new LinkedHashMap<>();
      for (String stored : file.names()) {
        String name = LlamaWeights.ggufName(stored);
        Tensor weight = file.map(stored);
        if (name.matches(".*attn_[qk].weight")) {
          // GGUF has the two features of each rotated pair side by side.
          weight =
              weight
                  .reshape(-1, 2, head / 2, weight.size(1))
                  .swapAxes(1, 2)
                  .reshape(weight.shape());
        }
        tensors.put(name, weight.rank() == 1 ? weight.castTo(FLOAT32) : weight);
      }
      write(folder, tensors, out);
    }
  }

  /** A model with SmolLM2's vocabulary and settings, and larger weights that are drawn. */
  static void seed(Path folder, Path out) throws IOException {
    Rng rng = Rng.seeded(1);
    try (Scope scope = Scope.open()) {
      Map<String, Tensor> tensors = new LinkedHashMap<>();
      long tokens = json(folder, "config.json").get("vocab_size").getAsLong();
      tensors.put("token_embd.weight", rng.normal(0, 0.02, BFLOAT16, tokens, WIDTH));
      tensors.put("output_norm.weight", Tensors.ones(FLOAT32, WIDTH));
      for (int i = 0; i < LAYERS; i++) {
        for (String part :
            List.of(
                "attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")) {
          long rows =
              part.matches("attn_[kv]") ? KEY_WIDTH : part.matches(".*(gate|up)") ? HIDDEN : WIDTH;
          long columns = part.equals("ffn_down") ? HIDDEN : WIDTH;
          tensors.put(
              "blk." + i + "." + part + ".weight", rng.normal(0, 0.02, BFLOAT16, rows, columns));
        }
        tensors.put("blk." + i + ".attn_norm.weight", Tensors.ones(FLOAT32, WIDTH));
        tensors.put("blk." + i + ".ffn_norm.weight", Tensors.ones(FLOAT32, WIDTH));
      }
      write(folder, tensors, out);
    }
  }

  private static void write(Path folder, Map<String, Tensor> tensors, Path out) throws IOException {
    LlamaConfig config = LlamaConfig.in(folder);
    Map<String, GgufValue> metadata = new LinkedHashMap<>();
    metadata.put("general.architecture", GgufValue.of("llama"));
    Map.of(
            "block_count",
                tensors.keySet().stream().filter(name -> name.contains("ffn_up")).count(),
            "context_length", config.context(),
            "embedding_length", size(tensors, "token_embd.weight", 1),
            "feed_forward_length", size(tensors, "blk.0.ffn_up.weight", 0),
            "attention.head_count", size(tensors, "blk.0.attn_q.weight", 0) / config.headWidth(),
            "attention.head_count_kv", size(tensors, "blk.0.attn_k.weight", 0) / config.headWidth())
        .forEach((key, size) -> metadata.put("llama." + key, GgufValue.of(GgufType.UINT32, size)));
    double base = json(folder, "config.json").get("rope_theta").getAsDouble();
    metadata.put("llama.rope.freq_base", GgufValue.of(GgufType.FLOAT32, base));
    metadata.put(
        "llama.attention.layer_norm_rms_epsilon", GgufValue.of(GgufType.FLOAT32, config.epsilon()));
    addVocabulary(json(folder, "tokenizer.json"), metadata);
    metadata.put(
        "tokenizer.ggml.eos_token_id", GgufValue.of(GgufType.UINT32, config.ends().get(0)));
    metadata.put("tokenizer.chat_template", GgufValue.of(config.template()));
    Gguf.write(tensors, Map.of(), metadata, out);
  }

  private static long size(Map<String, Tensor> tensors, String name, int axis) {
    return Objects.requireNonNull(tensors.get(name), name).size(axis);
  }

  private static void addVocabulary(JsonObject tokenizer, Map<String, GgufValue> metadata) {
    JsonObject model = tokenizer.getAsJsonObject("model");
    Map<String, JsonElement> ids = model.getAsJsonObject("vocab").asMap();
    GgufValue[] tokens = new GgufValue[ids.size()];
    ids.forEach((token, id) -> tokens[id.getAsInt()] = GgufValue.of(token));
    List<GgufValue> kinds = new ArrayList<>();
    ids.forEach((token, id) -> kinds.add(GgufValue.of(GgufType.INT32, NORMAL)));
    for (JsonElement added : tokenizer.getAsJsonArray("added_tokens")) {
      kinds.set(
          added.getAsJsonObject().get("id").getAsInt(), GgufValue.of(GgufType.INT32, CONTROL));
    }
    List<GgufValue> merges =
        model.getAsJsonArray("merges").asList().stream()
            .map(merge -> GgufValue.of(merge.getAsString()))
            .toList();
    metadata.put("tokenizer.ggml.model", GgufValue.of("gpt2"));
    metadata.put("tokenizer.ggml.pre", GgufValue.of("smollm"));
    metadata.put("tokenizer.ggml.tokens", GgufValue.arrayOf(GgufType.STRING, List.of(tokens)));
    metadata.put("tokenizer.ggml.token_type", GgufValue.arrayOf(GgufType.INT32, kinds));
    metadata.put("tokenizer.ggml.merges", GgufValue.arrayOf(GgufType.STRING, merges));
  }

  /** Packs each tensor of {@code floats} in the format that it has in {@code like}. */
  static void pack(Path floats, Path like, Path out) throws IOException {
    try (Scope scope = Scope.open();
        Gguf source = Gguf.open(floats);
        Gguf formats = Gguf.open(like)) {
      Map<String, Tensor> plain = new LinkedHashMap<>();
      Map<String, Quantized> packed = new LinkedHashMap<>();
      for (String name : source.names()) {
        Optional<Quantization> format = formats.quantization(name);
        if (format.isPresent()) {
          packed.put(name, Quantized.of(source.map(name), format.get()));
        } else {
          plain.put(name, source.map(name));
        }
      }
      Gguf.write(plain, packed, formats.metadata(), out);
    }
  }

  private static JsonObject json(Path folder, String name) throws IOException {
    return JsonParser.parseString(Files.readString(folder.resolve(name))).getAsJsonObject();
  }
}
