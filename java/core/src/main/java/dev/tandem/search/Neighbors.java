package dev.tandem.search;

import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/**
 * Exact comparisons between vectors, which are the rows of matrices of any dtype and layout.
 *
 * <p>Scores are FLOAT64 if an operand is FLOAT64 or has integers of 32 bits or more, and otherwise
 * FLOAT32. Distances are accurate for near-duplicates, and are exactly 0 for duplicates.
 */
public final class Neighbors {
  private Neighbors() {}

  /**
   * Finds the rows of the corpus that are nearest to each query. It works in blocks, so it neither
   * copies the corpus nor holds all the scores.
   *
   * @param corpus of shape {@code [n, d]}
   * @param queries of shape {@code [q, d]}, or one vector of shape {@code [d]}
   * @param k how many to find for each query, from 0 to {@code n}
   * @param metric what nearness means
   * @return scores and row numbers of shape {@code [q, k]}, or {@code [k]} for one vector. The
   *     nearest comes first, a tie goes to the lower row, and a score of NaN comes last.
   */
  public static TopK search(Tensor corpus, Tensor queries, int k, Metric metric) {
    Tensor[] best = Call.of(Ops.SEARCH).input(corpus).input(queries).ints(metric.code, k).runAll();
    return Internals.topK(best[0], best[1]);
  }

  /**
   * {@return the score of each row of {@code a} with each row of {@code b}, of shape {@code [m,
   * n]}}
   *
   * @param a of shape {@code [m, d]}, or one vector, which gives a result of shape {@code [n]}
   * @param b of shape {@code [n, d]}
   * @param metric the score
   */
  public static Tensor pairwise(Tensor a, Tensor b, Metric metric) {
    return Call.of(Ops.PAIRWISE).input(a).input(b).ints(metric.code).run();
  }
}
