package dev.tandem.search;

import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.nn.Quantized;

/**
 * Comparisons between vectors, which are the rows of matrices of any dtype and layout.
 *
 * <p>Scores are FLOAT64 if an operand is FLOAT64 or has integers of 32 bits or more, and otherwise
 * FLOAT32. They are exact unless the corpus is packed: distances are accurate for near-duplicates,
 * and are exactly 0 for duplicates.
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
    return best(exact(corpus, queries, k, metric));
  }

  /**
   * {@return {@link #search(Tensor, Tensor, int, Metric)} among the allowed rows} If a query has
   * fewer than {@code k} of them, its last results are row -1 with a score of NaN.
   *
   * @param allowed BOOL of shape {@code [n]}, or {@code [q, n]} for a mask of each query's own
   */
  public static TopK search(Tensor corpus, Tensor queries, int k, Metric metric, Tensor allowed) {
    return best(exact(corpus, queries, k, metric).input(allowed));
  }

  /**
   * {@return {@link #search(Tensor, Tensor, int, Metric)} over a packed corpus, with FLOAT32
   * scores} They are approximate: the corpus was rounded, and the CPU rounds each block of a query
   * to 8 bits. {@link #rescore} makes them exact.
   *
   * @param queries floats of shape {@code [q, d]} or {@code [d]}
   */
  public static TopK search(Quantized corpus, Tensor queries, int k, Metric metric) {
    return best(packed(corpus, queries, k, metric));
  }

  /** {@return {@link #search(Tensor, Tensor, int, Metric, Tensor)} over a packed corpus} */
  public static TopK search(
      Quantized corpus, Tensor queries, int k, Metric metric, Tensor allowed) {
    return best(packed(corpus, queries, k, metric).input(allowed));
  }

  /**
   * Finds the nearest of each query's candidates, by exact scores. It reads only those rows of the
   * corpus, which may therefore be a mapped file that is larger than memory.
   *
   * @param corpus of shape {@code [n, d]}
   * @param queries of shape {@code [q, d]} or {@code [d]}
   * @param candidates signed row numbers of shape {@code [q, c]} or {@code [c]}, such as the
   *     indices that a packed search gave. A negative one stands for no row.
   * @param k how many to keep, from 0 to {@code c}
   * @param metric what nearness means
   * @return as {@link #search(Tensor, Tensor, int, Metric, Tensor)} gives
   */
  public static TopK rescore(
      Tensor corpus, Tensor queries, Tensor candidates, int k, Metric metric) {
    return Rescoring.of(corpus, queries, candidates, k, metric);
  }

  private static Call exact(Tensor corpus, Tensor queries, int k, Metric metric) {
    return Call.of(Ops.SEARCH).input(corpus).input(queries).ints(metric.code, k);
  }

  private static Call packed(Quantized corpus, Tensor queries, int k, Metric metric) {
    return Call.of(Ops.QUANTIZED_SEARCH)
        .input(corpus.tensors().get(0))
        .input(queries)
        .ints(metric.code, k, corpus.quantization().code());
  }

  private static TopK best(Call search) {
    Tensor[] best = search.runAll();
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
