package dev.tandem.examples.text;

import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Hugging Face's tokenizer, through DJL. */
final class Tokenizer implements AutoCloseable {
  static {
    // Otherwise DJL reports its use over the network, and may download a build for CUDA.
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.setProperty("RUST_FLAVOR", "cpu");
  }

  /** The tokens around each text: [CLS] and [SEP]. */
  private static final int MARKS = 2;

  /** Sentences, padded to the longest. The mask is false for the padding. */
  record Batch(Tensor ids, Tensor mask) {}

  private final HuggingFaceTokenizer tokenizer;
  private final Model model;
  private final Map<String, Integer> counts = new HashMap<>();

  Tokenizer(Model model) throws IOException {
    this.model = model;
    Path path = model.folder().resolve(Model.TOKENIZER);
    String longest = String.valueOf(model.longest());
    Map<String, String> options =
        Map.of(
            "truncation",
            "true",
            "padding",
            "true",
            "maxLength",
            longest,
            "modelMaxLength",
            longest);
    tokenizer = open(path, options);
  }

  static HuggingFaceTokenizer open(Path path, Map<String, String> options) throws IOException {
    try {
      return HuggingFaceTokenizer.newInstance(path, options);
    } catch (RuntimeException e) {
      throw (IOException)
          new FormatException(path + " is not a tokenizer: " + e.getMessage()).initCause(e);
    }
  }

  /** Cuts a file's text into passages that the model reads to their end. */
  List<Passage> split(Path file, String content) {
    return Passage.split(file, content, model.longest() - MARKS, this::count);
  }

  private int count(String word) {
    return counts.computeIfAbsent(word, each -> tokenizer.encode(each).getIds().length - MARKS);
  }

  Batch encode(List<String> sentences) throws FormatException {
    List<Encoding> encodings = Arrays.asList(tokenizer.batchEncode(sentences));
    Tensor ids = Tensors.of(encodings.stream().map(Encoding::getIds).toArray(long[][]::new));
    try (Tensor largest = ids.max();
        Tensor mask =
            Tensors.of(encodings.stream().map(Encoding::getAttentionMask).toArray(long[][]::new))) {
      if (largest.getLong() >= model.vocabulary()) {
        throw new FormatException(
            "%s: the tokenizer gives id %d, but the model has only %d tokens"
                .formatted(model.folder(), largest.getLong(), model.vocabulary()));
      }
      return new Batch(ids, mask.castTo(DType.BOOL));
    }
  }

  @Override
  public void close() {
    tokenizer.close();
  }
}
