package dev.tandem.bench;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT32;
import static dev.tandem.DType.INT8;

import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.nn.Nn;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.LongStream;

/** Packed search and products against Tandem's own in float32, as Markdown tables. */
final class PackedRace {
  private static final int ROUNDS = 5;
  private static final int ROWS = 200_000;
  private static final int DEPTH = 384;
  private static final int K = 10;
  private static final int CANDIDATES = 4 * K;
  private static final int QUERIES = 100;

  private static final int SIDE = 1024;
  private static final int[] COUNTS = {1, 2, 3, 4, 8, 32, 256};

  /** So many layers take turns that none stays in a cache, as in a model. */
  private static final int LAYERS = 128;

  private PackedRace() {}

  public static void main(String[] arguments) {
    List<String> wanted = List.of(arguments);
    try (Scope scope = Scope.open()) {
      if (wanted.isEmpty() || wanted.contains("search")) {
        search();
      }
      if (wanted.isEmpty() || wanted.contains("linear")) {
        linear();
      }
      if (wanted.isEmpty() || wanted.contains("mmul")) {
        mmul();
      }
    }
  }

  private static void search() {
    Rng rng = Rng.seeded(1);
    Tensor corpus = rng.normal(FLOAT32, ROWS, DEPTH);
    Tensor queries = rng.normal(FLOAT32, QUERIES, DEPTH);
    Tensor one = queries.get(Index.point(0));
    System.out.printf("%nThe best %d of %,d x %d normal rows, for one query%n%n", K, ROWS, DEPTH);
    System.out.println(
        "| Format | Metric | ms | x float32 | Recall | x float32, rescored | Recall, rescored |");
    System.out.println("|---|---|---|---|---|---|---|");
    for (Quantization format : List.of(Quantization.Q8_0, Quantization.Q4_0)) {
      Quantized packed = Quantized.of(corpus, format);
      for (Metric metric : Metric.values()) {
        double[] times =
            seconds(
                List.of(
                    () -> Neighbors.search(corpus, one, K, metric),
                    () -> Neighbors.search(packed, one, K, metric),
                    () -> rescored(corpus, packed, one, metric)));
        Tensor exact = Neighbors.search(corpus, queries, K, metric).indices();
        System.out.printf(
            "| %s | %s | %.2f | %.2f | %.3f | %.2f | %.3f |%n",
            format,
            metric,
            times[1] * 1e3,
            times[0] / times[1],
            recall(exact, Neighbors.search(packed, queries, K, metric).indices()),
            times[0] / times[2],
            recall(exact, rescored(corpus, packed, queries, metric)));
      }
    }
  }

  private static Tensor rescored(Tensor corpus, Quantized packed, Tensor queries, Metric metric) {
    Tensor candidates = Neighbors.search(packed, queries, CANDIDATES, metric).indices();
    return Neighbors.rescore(corpus, queries, candidates, K, metric).indices();
  }

  private static double recall(Tensor exact, Tensor found) {
    return exact.expandDims(2).eq(found.expandDims(1)).sum().getDouble() / exact.length();
  }

  private static void linear() {
    Rng rng = Rng.seeded(2);
    Tensor floats = rng.normal(FLOAT32, SIDE, SIDE);
    Tensor x = rng.normal(FLOAT32, COUNTS[COUNTS.length - 1], SIDE);
    System.out.printf(
        "%nMicroseconds for a layer of %d x %d from memory, by the input's rows%n%n", SIDE, SIDE);
    System.out.println(
        "| Format | " + Arrays.toString(COUNTS).replaceAll("\\[|]", "").replace(",", " |") + " |");
    System.out.println("|---".repeat(1 + COUNTS.length) + "|");
    try (Scope scope = Scope.open()) {
      List<Tensor> weights = layers(layer -> floats.dup());
      line("float32", x, (input, layer) -> Nn.linear(input, weights.get(layer)).close());
    }
    for (Quantization format : Quantization.values()) {
      try (Scope scope = Scope.open()) {
        Tensor blocks = Quantized.of(floats, format).blocks();
        List<Quantized> weights = layers(layer -> Quantized.ofBlocks(blocks.dup(), format));
        line(format.name(), x, (input, layer) -> Nn.linear(input, weights.get(layer)).close());
      }
    }
  }

  private static <T> List<T> layers(LongFunction<T> make) {
    return LongStream.range(0, LAYERS).mapToObj(make).toList();
  }

  private interface Product {
    void run(Tensor input, int layer);
  }

  private static void line(String name, Tensor x, Product product) {
    System.out.print("| " + name);
    for (int count : COUNTS) {
      Tensor input = x.get(Index.until(count));
      // With many rows the weights' source does not matter.
      int layers = count > 32 ? 4 : LAYERS;
      Runnable pass =
          () -> {
            for (int layer = 0; layer < layers; layer++) {
              product.run(input, layer);
            }
          };
      System.out.printf(" | %.0f", seconds(List.of(pass))[0] / layers * 1e6);
    }
    System.out.println(" |");
  }

  private static void mmul() {
    Tensor bytes = Rng.seeded(3).integers(-128, 128, INT8, SIDE, SIDE);
    Tensor floats = bytes.castTo(FLOAT32);
    double[] times = seconds(List.of(() -> floats.mmul(floats), () -> bytes.mmul(bytes, INT32)));
    System.out.printf(
        "%nint8 into int32, %d a side: %.1f ms, %.2f x float32%n",
        SIDE, times[1] * 1e3, times[0] / times[1]);
  }

  /** The least time of each contender, which take turns. */
  private static double[] seconds(List<Runnable> contenders) {
    double[] least = new double[contenders.size()];
    Arrays.fill(least, Double.POSITIVE_INFINITY);
    for (int turn = 0; turn < ROUNDS * least.length; turn++) {
      try (Scope scope = Scope.open()) {
        long start = System.nanoTime();
        contenders.get(turn % least.length).run();
        least[turn % least.length] =
            Math.min(least[turn % least.length], (System.nanoTime() - start) / 1e9);
      }
    }
    return least;
  }
}
