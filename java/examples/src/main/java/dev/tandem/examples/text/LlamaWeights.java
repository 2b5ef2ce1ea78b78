package dev.tandem.examples.text;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.Archive;
import dev.tandem.io.FormatException;
import dev.tandem.io.Gguf;
import dev.tandem.io.Safetensors;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The weights of a {@link Llama}, from a GGUF file or a folder. Conversations can share them. */
public final class LlamaWeights implements AutoCloseable {
  static final String ROPE_FACTORS = "rope_freqs.weight";

  /** Parts of the names in {@code transformers}, each followed by what GGUF has in its place. */
  private static final List<String> NAMES =
      List.of(
          """
          model.embed_tokens token_embd  model.norm output_norm  lm_head output  model.layers blk
          input_layernorm attn_norm  post_attention_layernorm ffn_norm
          self_attn.q_proj attn_q  self_attn.k_proj attn_k  self_attn.v_proj attn_v
          self_attn.o_proj attn_output  self_attn.q_norm attn_q_norm  self_attn.k_norm attn_k_norm
          mlp.gate_proj ffn_gate  mlp.up_proj ffn_up  mlp.down_proj ffn_down\
          """
              .split("\\s+", -1));

  /** A linear layer, or a table of embeddings. */
  sealed interface Matrix {
    Tensor apply(Tensor x);

    /** In float32. */
    Tensor rows(Tensor ids);
  }

  private record Plain(Tensor weight, @Nullable Tensor bias) implements Matrix {
    @Override
    public Tensor apply(Tensor x) {
      return Nn.linear(x, weight, bias);
    }

    @Override
    public Tensor rows(Tensor ids) {
      return Nn.embedding(ids, weight).castTo(DType.FLOAT32);
    }
  }

  private record Packed(Quantized weight, @Nullable Tensor bias) implements Matrix {
    @Override
    public Tensor apply(Tensor x) {
      return Nn.linear(x, weight, bias);
    }

    @Override
    public Tensor rows(Tensor ids) {
      return Nn.embedding(ids, weight);
    }
  }

  record Block(
      Tensor attentionNorm,
      Matrix query,
      Matrix key,
      Matrix value,
      @Nullable Tensor queryNorm,
      @Nullable Tensor keyNorm,
      Matrix out,
      Tensor feedNorm,
      Matrix gate,
      Matrix up,
      Matrix down) {}

  final Matrix embeddings;
  final List<Block> blocks = new ArrayList<>();
  final Tensor norm;
  final Matrix output;

  private final LlamaConfig config;
  private final Scope owner;

  private LlamaWeights(LlamaConfig config, Reader reader, Scope owner) throws IOException {
    this.config = config;
    this.owner = owner;
    embeddings = reader.matrix("token_embd");
    for (int i = 0; i < config.layers(); i++) {
      String block = "blk." + i + ".";
      blocks.add(
          new Block(
              reader.vector(block + "attn_norm.weight"),
              reader.matrix(block + "attn_q"),
              reader.matrix(block + "attn_k"),
              reader.matrix(block + "attn_v"),
              reader.vectorIfAny(block + "attn_q_norm.weight"),
              reader.vectorIfAny(block + "attn_k_norm.weight"),
              reader.matrix(block + "attn_output"),
              reader.vector(block + "ffn_norm.weight"),
              reader.matrix(block + "ffn_gate"),
              reader.matrix(block + "ffn_up"),
              reader.matrix(block + "ffn_down")));
    }
    norm = reader.vector("output_norm.weight");
    output = reader.unread.containsKey("output.weight") ? reader.matrix("output") : embeddings;
    reader.checkAllRead();
  }

  /**
   * Opens a GGUF file, or a folder in the layout of {@code transformers}.
   *
   * @param packing what to pack the matrices of floats as, or null to keep them
   */
  public static LlamaWeights open(Path path, @Nullable Quantization packing, Device device)
      throws IOException {
    Path index = path.resolve(Model.WEIGHTS + ".index.json");
    Scope owner = Scope.create();
    try (Scope.Binding inside = owner.enter();
        Archive file =
            Files.isDirectory(path)
                ? Safetensors.open(Files.exists(index) ? index : path.resolve(Model.WEIGHTS))
                : Gguf.open(path)) {
      LlamaConfig config =
          file instanceof Gguf gguf ? LlamaConfig.of(gguf, path) : LlamaConfig.in(path);
      return new LlamaWeights(config, new Reader(file, path, packing, device), owner);
    } catch (IOException | RuntimeException e) {
      owner.close();
      throw e;
    }
  }

  /** Returns what GGUF calls the tensor that has this name in {@code transformers}. */
  public static String ggufName(String name) {
    for (int i = 0; i < NAMES.size(); i += 2) {
      name = name.replace(NAMES.get(i), NAMES.get(i + 1));
    }
    return name;
  }

  /** Returns the settings that came with them. */
  public LlamaConfig config() {
    return config;
  }

  /** Frees the weights. */
  @Override
  public void close() {
    owner.close();
  }

  /**
   * Takes tensors by GGUF's names. On the CPU they are mapped; a GPU would copy those each time.
   */
  private static final class Reader {
    final Map<String, String> unread = new LinkedHashMap<>();

    private final Archive file;
    private final Path path;
    private final @Nullable Quantization packing;
    private final Device device;

    Reader(Archive file, Path path, @Nullable Quantization packing, Device device) {
      this.file = file;
      this.path = path;
      this.packing = packing;
      this.device = device;
      file.names().forEach(name -> unread.put(ggufName(name), name));
      unread.keySet().removeIf(name -> name.equals(ROPE_FACTORS) || name.endsWith(".inv_freq"));
    }

    Tensor vector(String name) throws IOException {
      try (Tensor stored = file.get(take(name))) {
        return stored.castTo(DType.FLOAT32).to(device);
      }
    }

    @Nullable Tensor vectorIfAny(String name) throws IOException {
      return unread.containsKey(name) ? vector(name) : null;
    }

    Matrix matrix(String layer) throws IOException {
      String name = take(layer + ".weight");
      Tensor bias = vectorIfAny(layer + ".bias");
      boolean maps = device == Device.cpu();
      if (file instanceof Gguf gguf && gguf.quantization(name).isPresent()) {
        return new Packed((maps ? gguf.mapQuantized(name) : gguf.quantized(name)).to(device), bias);
      }
      try (Tensor floats = maps ? file.map(name) : file.get(name)) {
        Quantization format = formatOf(layer, floats.size(-1));
        return format == null
            ? new Plain(floats.to(device), bias)
            : new Packed(Quantized.of(floats, format).to(device), bias);
      }
    }

    /** The tables of tokens suffer most from few bits. Rows must be whole blocks. */
    private @Nullable Quantization formatOf(String layer, long columns) {
      if (packing == null || columns % Quantization.Q8_0.blockSize() != 0) {
        return null;
      } else if (!layer.startsWith("blk.")) {
        return Quantization.Q8_0;
      } else if (columns % packing.blockSize() == 0) {
        return packing;
      }
      return packing == Quantization.Q4_K ? Quantization.Q5_0 : Quantization.Q8_0;
    }

    private String take(String name) throws FormatException {
      String stored = unread.remove(name);
      if (stored == null) {
        throw new FormatException(path + " is no Llama-style model: it has nothing for " + name);
      }
      return stored;
    }

    void checkAllRead() throws FormatException {
      if (!unread.isEmpty()) {
        String name = unread.values().iterator().next();
        throw new FormatException(path + " is no Llama-style model: nothing would use " + name);
      }
    }
  }
}
