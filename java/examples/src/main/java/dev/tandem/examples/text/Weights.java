package dev.tandem.examples.text;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.io.FormatException;
import dev.tandem.io.Safetensors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The float32 weights of an {@link Encoder}, checked against its configuration. */
final class Weights implements AutoCloseable {
  private final Map<String, Tensor> tensors = new LinkedHashMap<>();

  private Weights() {}

  static Weights read(Model model, Device device) throws IOException {
    Path path = model.folder().resolve(Model.WEIGHTS);
    Weights weights = new Weights();
    try (Safetensors file = Safetensors.open(path);
        Scope scope = Scope.open()) {
      for (Map.Entry<String, long[]> wanted : shapes(model).entrySet()) {
        String name = wanted.getKey();
        if (!file.names().contains(name)) {
          throw new FormatException(path + " has no tensor " + name);
        }
        Tensor stored = file.get(name);
        if (!Arrays.equals(stored.shape(), wanted.getValue())) {
          throw new FormatException(
              "%s: %s has shape %s, but %s asks for %s"
                  .formatted(
                      path,
                      name,
                      Arrays.toString(stored.shape()),
                      Model.CONFIG,
                      Arrays.toString(wanted.getValue())));
        }
        Tensor floats = stored.dtype() == DType.FLOAT32 ? stored : stored.castTo(DType.FLOAT32);
        weights.tensors.put(name, floats.to(device));
      }
      // Only now, so that the scope frees them all if one is wrong.
      weights.tensors.values().forEach(Tensor::detach);
    }
    return weights;
  }

  private static Map<String, long[]> shapes(Model model) {
    Map<String, long[]> shapes = new LinkedHashMap<>();
    long width = model.width();
    shapes.put("embeddings.word_embeddings.weight", new long[] {model.vocabulary(), width});
    shapes.put("embeddings.position_embeddings.weight", new long[] {model.positions(), width});
    shapes.put("embeddings.token_type_embeddings.weight", new long[] {model.tokenTypes(), width});
    addBiased(shapes, "embeddings.LayerNorm", width);
    for (int i = 0; i < model.layers(); i++) {
      String layer = "encoder.layer." + i + ".";
      for (String part : new String[] {"self.query", "self.key", "self.value", "output.dense"}) {
        addBiased(shapes, layer + "attention." + part, width, width);
      }
      addBiased(shapes, layer + "attention.output.LayerNorm", width);
      addBiased(shapes, layer + "intermediate.dense", model.hiddenWidth(), width);
      addBiased(shapes, layer + "output.dense", width, model.hiddenWidth());
      addBiased(shapes, layer + "output.LayerNorm", width);
    }
    return shapes;
  }

  private static void addBiased(Map<String, long[]> shapes, String name, long... shape) {
    shapes.put(name + ".weight", shape);
    shapes.put(name + ".bias", new long[] {shape[0]});
  }

  Tensor get(String name) {
    return Objects.requireNonNull(tensors.get(name), name);
  }

  List<Tensor> all() {
    return List.copyOf(tensors.values());
  }

  @Override
  public void close() {
    tensors.values().forEach(Tensor::close);
  }
}
