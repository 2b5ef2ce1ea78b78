package dev.tandem.examples.text;

import dev.tandem.Tensor;
import dev.tandem.nn.Layer;
import dev.tandem.nn.Layers;
import dev.tandem.nn.Parts;
import dev.tandem.random.Rng;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Low-rank adaptation (Hu and others, 2021): beside a frozen matrix, the product of two thin ones
 * is learned.
 */
final class Lora implements Encoder.Adapter {
  private static final int RANK = 8;
  private static final List<String> ADAPTED =
      List.of("self.query", "self.key", "self.value", "output.dense");

  private final Map<String, Layer> changes = new HashMap<>();

  /** Adds a pair of matrices to {@code parts} for each linear layer of attention. */
  Lora(Model model, Parts parts, Rng rng) {
    for (int i = 0; i < model.layers(); i++) {
      for (String adapted : ADAPTED) {
        String name = "encoder.layer." + i + ".attention." + adapted;
        changes.put(name, parts.layer(name, change(model.width(), rng)));
      }
    }
  }

  private static Layer change(long width, Rng rng) {
    Parts parts = Parts.create();
    Layer down = parts.layer("lora_A", Layers.linear(width, RANK, /* bias= */ false, rng));
    Layer up = parts.layer("lora_B", Layers.linear(RANK, width, /* bias= */ false, rng));
    // Training then starts from the model as it is.
    up.parameters().get(0).assign(0);
    return Layers.of(parts, x -> up.apply(down.apply(x)));
  }

  @Override
  public Tensor adapt(String layer, Tensor input, Tensor output) {
    Layer change = changes.get(layer);
    if (change == null) {
      return output;
    }
    try (Tensor added = change.apply(input)) {
      return output.addi(added);
    }
  }
}
