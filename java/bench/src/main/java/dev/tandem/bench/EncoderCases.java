package dev.tandem.bench;

import dev.tandem.Compiled;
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
import java.util.List;
import java.util.Random;

/** The sentence encoder of the examples, with the real weights. */
final class EncoderCases {
  private static final int BATCHES = 10_000;

  private EncoderCases() {}

  public static Work embed(Tensor ids, Tensor mask) throws IOException {
    Encoder encoder = load();
    return () -> encoder.embed(ids, mask);
  }

  public static Work compiled(Tensor ids, Tensor mask) throws IOException {
    Compiled embed = compile(load());
    return () -> embed.apply(List.of(ids, mask)).get(0);
  }

  private static Compiled compile(Encoder encoder) {
    return Compiled.of(given -> List.of(encoder.embed(given.get(0), given.get(1))));
  }

  /** What tracing and compiling add to the JVM's first two compiled calls, in microseconds. */
  static long firstCalls() throws IOException {
    List<Tensor> sentence =
        List.of(Tensors.ones(DType.INT64, 1, 16), Tensors.ones(DType.BOOL, 1, 16));
    try (Encoder encoder = load()) {
      long eager = Long.MAX_VALUE;
      for (int i = 0; i < 3; i++) {
        long start = System.nanoTime();
        encoder.embed(sentence.get(0), sentence.get(1)).close();
        eager = Math.min(eager, System.nanoTime() - start);
      }
      long start = System.nanoTime();
      try (Compiled embed = compile(encoder)) {
        embed.apply(sentence).get(0).close();
        embed.apply(sentence).get(0).close();
        return (System.nanoTime() - start - 2 * eager) / 1000;
      }
    }
  }

  private static Encoder load() throws IOException {
    return new Encoder(Model.standard(System.err), Device.cpu());
  }

  /**
   * The most native memory, in use or cached, for sentences of random lengths, in percent of the
   * weights.
   */
  static long peakPercent() throws IOException {
    try (Encoder encoder = load()) {
      long weights = Memory.stats().liveBytes();
      long most = 0;
      for (int tokens : new Random(1).ints(300, 2, 257).toArray()) {
        run(encoder, 1, tokens);
        most = Math.max(most, Memory.info(MemorySpace.unpinnedHost()).allocatedBytes());
      }
      return 100 * most / weights;
    }
  }

  /**
   * The resident bytes that the second half of the batches adds. Most are small, to keep the run
   * short, and every hundredth is of 1 to 32 sentences of 2 to 128 tokens.
   */
  static long growth() throws IOException {
    Random random = new Random(1);
    try (Encoder encoder = load()) {
      long halfway = 0;
      for (int i = 0; i < BATCHES; i++) {
        boolean large = i % 100 == 0;
        run(encoder, 1 + random.nextInt(large ? 32 : 2), 2 + random.nextInt(large ? 127 : 20));
        halfway = i == BATCHES / 2 ? settledBytes() : halfway;
      }
      return settledBytes() - halfway;
    }
  }

  /** The cache follows the sizes of the last few seconds, which would drown a slow leak. */
  private static long settledBytes() throws IOException {
    Memory.gc();
    return Probes.residentBytes();
  }

  private static void run(Encoder encoder, long sentences, long tokens) {
    try (Scope scope = Scope.open()) {
      encoder.embed(
          Tensors.ones(DType.INT64, sentences, tokens),
          Tensors.ones(DType.BOOL, sentences, tokens));
    }
  }
}
