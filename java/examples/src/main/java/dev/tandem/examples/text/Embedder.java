package dev.tandem.examples.text;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/** Turns any number of texts into vectors, a batch at a time. */
record Embedder(Model model, Tokenizer tokenizer, Encoder encoder) {
  private static final int BATCH = 32;

  /** Returns {@code [texts, width]} on the CPU, and tells {@code progress} each batch's size. */
  Tensor embed(List<String> texts, LongConsumer progress) throws IOException {
    // Texts of like length share a batch, so that little of it is padding.
    int[] order =
        IntStream.range(0, texts.size())
            .boxed()
            .sorted(Comparator.comparingInt(i -> -texts.get(i).length()))
            .mapToInt(i -> i)
            .toArray();
    Tensor vectors = Tensors.zeros(DType.FLOAT32, texts.size(), model.width());
    for (int start = 0; start < order.length; start += BATCH) {
      int[] rows = Arrays.copyOfRange(order, start, Math.min(order.length, start + BATCH));
      try (Scope scope = Scope.open()) {
        Tokenizer.Batch batch = tokenizer.encode(Arrays.stream(rows).mapToObj(texts::get).toList());
        Tensor embedded = encoder.embed(batch.ids(), batch.mask());
        vectors.put(Index.of(Tensors.of(rows)), embedded.to(Device.cpu()));
      }
      progress.accept(rows.length);
    }
    return vectors;
  }
}
