package dev.tandem.examples;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.io.Npy;
import dev.tandem.memory.Memory;
import dev.tandem.memory.MemoryStats;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Finds nearest neighbours: of the digits, or of the rows of the user's own npy files. */
public final class NearestNeighbors {
  private static final String USAGE =
      "[CORPUS.npy QUERIES.npy [-k COUNT] [--metric cosine|dot|euclidean]]";

  private NearestNeighbors() {}

  /** Runs the search that the arguments ask for. */
  public static void main(String[] args) {
    System.exit(run(List.of(args), System.out, System.err));
  }

  static int run(List<String> args, PrintStream out, PrintStream err) {
    return Command.run(
        USAGE,
        args,
        out,
        err,
        command -> {
          if (args.isEmpty()) {
            out.println(Digits.CREDIT);
            out.println(machine());
            classifyDigits(Device.cpu(), out);
            classifyDigits(Device.virtual(0), out);
          } else {
            searchFiles(command, out, err);
          }
        });
  }

  private static void classifyDigits(Device device, PrintStream out) throws IOException {
    MemoryStats before = Memory.stats();
    try (Scope scope = Scope.open()) {
      Digits digits = Digits.load();
      Tensor pixels = digits.pixels().to(device);
      Tensor corpus = pixels.get(Digits.KNOWN);
      Tensor queries = pixels.get(Digits.UNKNOWN);
      long start = System.nanoTime();
      Tensor nearest =
          Neighbors.search(corpus, queries, 1, Metric.COSINE).indices().to(Device.cpu());
      double millis = millisSince(start);
      Tensor guesses = digits.labels().take(nearest.reshape(-1), 0);
      long correct = guesses.eq(digits.labels().get(Digits.UNKNOWN)).sum().getLong();
      out.printf(
          Locale.ROOT,
          "%n%s: %d of %d correct (%.1f%%) in %.2f ms%n",
          device,
          correct,
          queries.size(0),
          100.0 * correct / queries.size(0),
          millis);
    }
    MemoryStats after = Memory.stats();
    out.printf(
        "  copies: %d to the device (%d bytes), %d to the host (%d bytes)%n",
        after.hostToDeviceCopies() - before.hostToDeviceCopies(),
        after.hostToDeviceBytes() - before.hostToDeviceBytes(),
        after.deviceToHostCopies() - before.deviceToHostCopies(),
        after.deviceToHostBytes() - before.deviceToHostBytes());
    out.println("  " + counters());
  }

  /** Prints a line a query: the index and score of each neighbour, best first. */
  private static void searchFiles(Command command, PrintStream out, PrintStream err)
      throws IOException {
    Optional<Integer> count = command.count("-k");
    String metric = command.option("--metric", "cosine|dot|euclidean", "a metric").orElse("cosine");
    List<String> files = command.operands();
    if (files.size() != 2) {
      throw new IllegalArgumentException("two files are needed, not " + files.size());
    }
    try (Scope scope = Scope.open()) {
      Tensor corpus = rows(Npy.map(Path.of(files.get(0))));
      Tensor queries = rows(Npy.map(Path.of(files.get(1))));
      int k = count.orElse((int) Math.min(10, corpus.size(0)));
      long start = System.nanoTime();
      TopK best =
          Neighbors.search(corpus, queries, k, Metric.valueOf(metric.toUpperCase(Locale.ROOT)));
      double millis = millisSince(start);
      for (long query = 0; query < queries.size(0); query++) {
        StringBuilder line = new StringBuilder(query + ":");
        for (int i = 0; i < k; i++) {
          line.append(
              String.format(
                  Locale.ROOT,
                  " %d (%.6f)",
                  best.indices().getLong(query, i),
                  best.values().getDouble(query, i)));
        }
        out.println(line);
      }
      err.printf(
          Locale.ROOT,
          "%d queries in %d rows took %.2f ms%n",
          queries.size(0),
          corpus.size(0),
          millis);
    }
    err.println(machine() + "\n" + counters());
  }

  /** A vector is one row, and an image is a row of all its pixels. */
  private static Tensor rows(Tensor array) {
    if (array.rank() == 2) {
      return array;
    }
    return array.rank() < 2 ? array.reshape(1, -1) : array.reshape(array.size(0), -1);
  }

  private static String machine() {
    return "instruction set " + Tandem.instructionSet() + ", threads " + Tandem.threads();
  }

  private static String counters() {
    MemoryStats stats = Memory.stats();
    return "live: %d buffers, %d bytes, %d TAD packs"
        .formatted(stats.liveBuffers(), stats.liveBytes(), stats.liveTadPacks());
  }

  private static double millisSince(long start) {
    return (System.nanoTime() - start) / 1e6;
  }
}
