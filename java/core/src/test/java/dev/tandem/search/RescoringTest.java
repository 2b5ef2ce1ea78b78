package dev.tandem.search;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.testing.Counted;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RescoringTest extends Counted {
  @ParameterizedTest
  @EnumSource(Metric.class)
  void anEmptyCorpusHasNoRowToFind(Metric metric) {
    Tensor corpus = Tensors.zeros(DType.FLOAT32, 0, 4);
    Tensor queries = Tensors.ones(DType.FLOAT32, 9, 4);
    Tensor none = Tensors.full(DType.INT64, -1, 9, 3);
    TopK best = Neighbors.rescore(corpus, queries, none, 2, metric);
    assertThat(best.indices().toLongArray()).hasSize(18).containsOnly(-1);
    assertThat(best.values().isNaN().all().getBoolean()).isTrue();

    TopK unasked = Neighbors.rescore(corpus, queries.get(":0"), none.get(":0"), 2, metric);
    assertThat(unasked.indices().shape()).containsExactly(0, 2);
    assertThatThrownBy(() -> Neighbors.rescore(corpus, queries, none.add(1), 2, metric))
        .isInstanceOf(IndexOutOfBoundsException.class);
  }
}
