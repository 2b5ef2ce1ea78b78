package dev.tandem.bench;

import static dev.tandem.DType.FLOAT32;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.random.Rng;
import java.util.Arrays;

/** How the cost of an element changes when a case of the table is made ten times as large. */
final class Scaling {
  private static final int TIMES = 10;
  private static final int ROUNDS = 5;

  private Scaling() {}

  /** The large case's time for each element, in percent of the small one's. They take turns. */
  static long percent(String name) {
    try (Scope scope = Scope.open()) {
      Work small = work(name, 1);
      Work large = work(name, TIMES);
      nanoseconds(small, TIMES);
      nanoseconds(large, 1);
      double[] ratios = new double[ROUNDS];
      Arrays.setAll(ratios, round -> nanoseconds(large, 1) / nanoseconds(small, TIMES));
      return Math.round(100 * Probes.median(ratios));
    }
  }

  private static double nanoseconds(Work work, int calls) {
    long start = System.nanoTime();
    for (int i = 0; i < calls; i++) {
      work.release(work.run());
    }
    return (double) (System.nanoTime() - start);
  }

  private static Work work(String name, long times) {
    long big = times << 24;
    long rows = times * 4096;
    return switch (name) {
      case "add" -> TandemCases.add(draw(big), draw(big));
      case "exp" -> TandemCases.exp(draw(times << 20));
      case "sum0" -> TandemCases.sum(draw(rows, 4096), 0);
      case "max1" -> TandemCases.max(draw(rows, 4096), 1);
      case "transpose" -> TandemCases.transposedCopy(draw(rows, 4096));
      case "softmax" -> TandemCases.softmax(draw(rows, 1024));
      case "layerNorm" -> TandemCases.layerNorm(draw(rows, 1024), draw(1024), draw(1024));
      case "fused" -> TandemCases.fused(draw(big), draw(big), draw(big), draw(big), draw(big));
      case "mmul" -> {
        long side = Math.round(2048 * Math.cbrt((double) times));
        yield TandemCases.mmul(draw(side, side), draw(side, side));
      }
      case "search" -> TandemCases.search(draw(times * 200_000, 384), draw(100, 384));
      case "sort" -> TandemCases.sort(draw(times * 10_000_000));
      default -> throw new IllegalArgumentException("no case " + name);
    };
  }

  private static Tensor draw(long... shape) {
    return Rng.seeded(1).uniform(FLOAT32, shape);
  }
}
