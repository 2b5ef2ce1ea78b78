package consumer;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.util.Arrays;

/** Fails unless rows that were moved a little are still nearest to themselves. */
public final class Search {
  private Search() {}

  public static void main(String[] arguments) {
    try (Scope scope = Scope.open()) {
      Tensor corpus = Rng.seeded(1).normal(DType.FLOAT32, 1000, 64);
      Tensor queries = corpus.get("42:44").add(0.01);
      long[] found = Neighbors.search(corpus, queries, 1, Metric.COSINE).indices().toLongArray();
      if (!Arrays.equals(found, new long[] {42, 43})) {
        throw new AssertionError("found " + Arrays.toString(found));
      }
      System.out.println("Found rows " + Arrays.toString(found));
    }
  }
}
