package dev.tandem.search;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.TopK;
import dev.tandem.io.Npy;
import dev.tandem.memory.Budget;
import dev.tandem.random.Rng;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class NeighborsTest {
  @ParameterizedTest
  @EnumSource(Metric.class)
  void searchesAMappedCorpusWithoutCopyingItOrHoldingTheScores(Metric metric, @TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("corpus.npy");
    // As FLOAT32, the corpus would take 20 MB and the scores 16 MB.
    Budget budget = Budget.of("search", 3 << 20);
    try (Scope scope = Scope.open()) {
      Npy.write(Rng.seeded(3).normal(DType.FLOAT32, 40_000, 128).castTo(DType.FLOAT16), file);
      Tensor corpus = Npy.map(file);
      Tensor queries = corpus.get("::400");
      try (Scope bounded = Scope.open(ScopeOptions.defaults().withBudget(budget).withThreads(2))) {
        TopK best = Neighbors.search(corpus, queries, 10, metric);
        for (long query = 0; query < 100; query++) {
          assertThat(best.indices().getLong(query, 0)).isEqualTo(400 * query);
        }
      }
    }
  }
}
