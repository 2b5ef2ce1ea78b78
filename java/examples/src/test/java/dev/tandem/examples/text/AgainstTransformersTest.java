package dev.tandem.examples.text;

import static dev.tandem.junit.TensorAssertions.assertClose;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import dev.tandem.Device;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.io.Npy;
import dev.tandem.junit.DeviceSource;
import dev.tandem.junit.ScopeExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;

/** The real model, against what python/transformers_reference.py wrote. */
@Tag("model")
@ExtendWith(ScopeExtension.class)
class AgainstTransformersTest {
  private static final Path REFERENCE = Path.of(System.getProperty("examples.reference", ""));

  private record Sentences(List<String> texts, List<long[]> ids) {
    static Sentences read() throws IOException {
      String json = Files.readString(REFERENCE.resolve("sentences.json"));
      return new Gson().fromJson(json, Sentences.class);
    }
  }

  @Test
  void tokenIdsAreEqual() throws IOException {
    Sentences sentences = Sentences.read();
    assertThat(sentences.texts()).hasSizeGreaterThanOrEqualTo(100);
    Model model = Model.standard(System.err);
    try (Tokenizer tokenizer = new Tokenizer(model)) {
      Tokenizer.Batch batch = tokenizer.encode(sentences.texts());
      for (int i = 0; i < sentences.texts().size(); i++) {
        Tensor real = batch.ids().get(Index.point(i), Index.of(batch.mask().get(Index.point(i))));
        assertThat(real.toLongArray())
            .as(sentences.texts().get(i))
            .isEqualTo(sentences.ids().get(i));
      }
    }
  }

  @ParameterizedTest
  @DeviceSource
  void embeddingsAgree(Device device) throws IOException {
    Model model = Model.standard(System.err);
    try (Tokenizer tokenizer = new Tokenizer(model);
        Encoder encoder = new Encoder(model, device)) {
      Tensor ours =
          new Embedder(model, tokenizer, encoder).embed(Sentences.read().texts(), n -> {});
      Tensor theirs = Npy.read(REFERENCE.resolve("vectors.npy"));
      assertClose(theirs, ours, 0, 1e-4);
      System.out.printf(
          "%s: %d embeddings differ by at most %.1e%n",
          device, ours.size(0), ours.sub(theirs).abs().max().getDouble());
    }
  }
}
