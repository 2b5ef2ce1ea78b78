package dev.tandem.examples.text;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.nn.Nn;
import java.io.IOException;
import java.util.List;

/** A BERT encoder with mean pooling, such as all-MiniLM-L6-v2. It runs on any device. */
public final class Encoder implements AutoCloseable {
  private final Model model;
  private final Device device;
  private final Weights weights;
  private final Adapter adapter;

  /** Changes what the encoder's linear layers give. */
  interface Adapter {
    /** Returns what takes the place of {@code output}, which it may overwrite. */
    Tensor adapt(String layer, Tensor input, Tensor output);
  }

  /** Reads the model's weights, for ops on {@code device}. */
  public Encoder(Model model, Device device) throws IOException {
    this(model, device, (layer, input, output) -> output);
  }

  Encoder(Model model, Device device, Adapter adapter) throws IOException {
    this.adapter = adapter;
    this.model = model;
    this.device = device;
    this.weights = Weights.read(model, device);
  }

  /**
   * Returns a vector of length 1 for each sentence: {@code [sentences, width]}, on the device.
   *
   * @param ids integers {@code [sentences, tokens]}
   * @param mask BOOL {@code [sentences, tokens]}, which is false for padding
   */
  public Tensor embed(Tensor ids, Tensor mask) {
    try (Scope scope = Scope.open()) {
      Tensor real = mask.to(device);
      Tensor x = embeddings(ids.to(device));
      for (int i = 0; i < model.layers(); i++) {
        try (Tensor input = x) {
          x = layer("encoder.layer." + i + ".", input, real);
        }
      }
      // The sum of the real tokens has the direction of their mean.
      Tensor sum = real.castTo(DType.FLOAT32).expandDims(1).mmul(x).squeeze(1);
      return Nn.normalize(sum, -1).keep();
    }
  }

  private Tensor embeddings(Tensor ids) {
    try (Scope scope = Scope.open()) {
      Tensor x = Nn.embedding(ids, weights.get("embeddings.word_embeddings.weight"));
      x.addi(weights.get("embeddings.token_type_embeddings.weight").get(Index.point(0)));
      x.addi(weights.get("embeddings.position_embeddings.weight").get(Index.until(ids.size(1))));
      return norm("embeddings.LayerNorm", x).keep();
    }
  }

  private Tensor layer(String name, Tensor x, Tensor real) {
    try (Scope scope = Scope.open()) {
      Tensor attended = attention(name + "attention.", x, real);
      Tensor hidden = linear(name + "intermediate.dense", attended).gelui();
      Tensor sum = linear(name + "output.dense", hidden).addi(attended);
      return norm(name + "output.LayerNorm", sum).keep();
    }
  }

  private Tensor attention(String name, Tensor x, Tensor real) {
    try (Scope scope = Scope.open()) {
      Tensor mixed =
          Nn.multiHeadAttention(
              linear(name + "self.query", x),
              linear(name + "self.key", x),
              linear(name + "self.value", x),
              model.heads(),
              real.expandDims(1, 2),
              /* causal= */ false);
      return norm(name + "output.LayerNorm", linear(name + "output.dense", mixed).addi(x)).keep();
    }
  }

  private Tensor linear(String name, Tensor x) {
    return adapter.adapt(
        name, x, Nn.linear(x, weights.get(name + ".weight"), weights.get(name + ".bias")));
  }

  private Tensor norm(String name, Tensor x) {
    return Nn.layerNorm(
        x, weights.get(name + ".weight"), weights.get(name + ".bias"), model.epsilon());
  }

  /** Returns the weights themselves, for training all of them. */
  public List<Tensor> parameters() {
    return weights.all();
  }

  /** Frees the weights. */
  @Override
  public void close() {
    weights.close();
  }
}
