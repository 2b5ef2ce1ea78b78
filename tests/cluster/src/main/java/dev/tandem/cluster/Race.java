package dev.tandem.cluster;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Times ways to one answer in turns, so that a slow spell of the machine hits them all. */
final class Race {
  private final List<Supplier<Tensor>> runners = new ArrayList<>();
  private double[][] seconds = new double[0][];

  /** The first runner is the reference, in speed and for the answer. */
  Race add(Supplier<Tensor> runner) {
    runners.add(runner);
    return this;
  }

  Race run(int warmUps, int rounds) {
    seconds = new double[runners.size()][rounds];
    for (int round = -warmUps; round < rounds; round++) {
      try (Scope scope = Scope.open()) {
        List<Tensor> answers = new ArrayList<>();
        for (int i = 0; i < runners.size(); i++) {
          long start = System.nanoTime();
          answers.add(runners.get(i).get());
          seconds[i][Math.max(round, 0)] = (System.nanoTime() - start) / 1e9;
          check(answers.get(0), answers.get(i));
        }
      }
    }
    return this;
  }

  /** A fast wrong answer is no figure. The bound allows for float32 sums of a million terms. */
  private static void check(Tensor expected, Tensor actual) {
    double error = actual.sub(expected).abs().max().getDouble();
    if (!(error <= 1e-4 * expected.abs().max().getDouble())) {
      throw new IllegalStateException("the answers differ by " + error);
    }
  }

  double seconds(int runner) {
    return median(seconds[runner]);
  }

  /** The runner's time, and its speed beside the reference's in the same round. */
  String cell(int runner) {
    if (runner >= seconds.length) {
      return "";
    }
    String time = String.format(Locale.ROOT, "%.2f s", seconds(runner));
    double[] shares =
        IntStream.range(0, seconds[0].length)
            .mapToDouble(round -> 100 * seconds[0][round] / seconds[runner][round])
            .sorted()
            .toArray();
    String range =
        shares.length == 1
            ? ""
            : String.format(Locale.ROOT, " (%.0f–%.0f)", shares[0], shares[shares.length - 1]);
    return runner == 0
        ? time
        : String.format(Locale.ROOT, "%s, %.0f%%%s", time, median(shares), range);
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
