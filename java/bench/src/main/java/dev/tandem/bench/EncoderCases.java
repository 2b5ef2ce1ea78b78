package dev.tandem.bench;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.examples.text.Encoder;
import dev.tandem.examples.text.Model;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemorySpace;
import java.io.IOException;
import java.util.Random;

/** The sentence encoder of the examples, with the real weights. */
final class EncoderCases {
  private static final int BATCHES = 10_000;

  private EncoderCases() {}

  public static Work embed(Tensor ids, Tensor mask) throws IOException {
    Encoder encoder = load();
    return () -> encoder.embed(ids, mask);
  }

  private static Encoder load() throws IOException {
    return new Encoder(Model.standard(System.err), Device.cpu());
  }

  /** The most native memory in use for the longest sentence, in percent of the weights. */
  static long peakPercent() throws IOException {
    try (Encoder encoder = load()) {
      long weights = Memory.stats().liveBytes();
      run(encoder, 1, Model.standard(System.err).longest());
      return 100 * Memory.stats().peakBytes() / weights;
    }
  }

  /** The native bytes, in use or cached, that batches of random sizes add after the first 1,000. */
  static long growth() throws IOException {
    Random random = new Random(1);
    try (Encoder encoder = load()) {
      long warm = 0;
      for (int i = 0; i < BATCHES; i++) {
        run(encoder, 1 + random.nextInt(2), 2 + random.nextInt(20));
        warm = i < BATCHES / 10 ? allocated() : warm;
      }
      return allocated() - warm;
    }
  }

  private static long allocated() {
    return Memory.info(MemorySpace.unpinnedHost()).allocatedBytes();
  }

  private static void run(Encoder encoder, long sentences, long tokens) {
    try (Scope scope = Scope.open()) {
      encoder.embed(
          Tensors.ones(DType.INT64, sentences, tokens),
          Tensors.ones(DType.BOOL, sentences, tokens));
    }
  }
}
