package dev.tandem.spark;

import static dev.tandem.DType.FLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT64;
import static dev.tandem.DType.INT8;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.io.Npz;
import dev.tandem.linalg.Linalg;
import dev.tandem.linalg.Svd;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Results are those of one machine, however the rows are spread. */
class ResultsTest extends OnSpark {
  @ParameterizedTest
  @ValueSource(ints = {1, 7, 64})
  void theDigitsGive770Of797(int partitions) throws IOException {
    try (Npz digits = Npz.open(Path.of(System.getProperty("tandem.test.digits")))) {
      Tensor pixels = digits.get("images").reshape(-1, 64).castTo(FLOAT32);
      Tensor labels = digits.get("labels");
      Tensor corpus = pixels.get(":1000");
      Tensor queries = pixels.get("1000:");

      TopK best = RowTensor.of(spark, corpus, partitions).search(queries, 5, Metric.COSINE);

      Tensor guesses = labels.take(best.indices().get(":, 0"));
      assertThat(guesses.eq(labels.get("1000:")).sum().getLong()).isEqualTo(770);
      assertSame(Neighbors.search(corpus, queries, 5, Metric.COSINE), best);
    }
  }

  /** With 50 rows, 14 of 64 partitions are empty. */
  @ParameterizedTest
  @ValueSource(ints = {1, 7, 64})
  void tiesAndNanRankAsOnOneMachine(int partitions) {
    spark.conf().set(BlockSize.SETTING, "64");
    Tensor corpus = Rng.seeded(1).normal(FLOAT32, 50, 3).round();
    corpus.get("3::11, 1").assign(Double.NaN);
    Tensor queries = corpus.get(":6");
    RowTensor rows = RowTensor.of(spark, corpus, partitions);
    for (Metric metric : Metric.values()) {
      assertSame(Neighbors.search(corpus, queries, 48, metric), rows.search(queries, 48, metric));
    }
  }

  @Test
  void oneQueryNoQueriesAndNoNeighbours() {
    Tensor corpus = Rng.seeded(2).normal(FLOAT64, 30, 4);
    RowTensor rows = RowTensor.of(spark, corpus, 3);
    for (Tensor queries : List.of(corpus.get("7"), corpus.get(":0"))) {
      for (int k : new int[] {0, 30}) {
        assertSame(
            Neighbors.search(corpus, queries, k, Metric.DOT), rows.search(queries, k, Metric.DOT));
      }
    }
  }

  @Test
  void idsGoPastTheRangeOfAnInt() {
    BroadcastTensor query = BroadcastTensor.of(spark, Tensors.of(new float[] {0, 1}));
    List<Long> found =
        context
            .parallelize(List.of(5_000_000_000L), 1)
            .map(
                first -> {
                  Block block = new Block(first, 2, null, () -> Tensors.eye(FLOAT32, 2));
                  Nearest nearest = new Nearest(query, 1, Metric.DOT);
                  return TandemTask.current()
                      .inScope(() -> nearest.summarize(block).get(1).getLong(0));
                })
            .collect();
    query.close();
    assertThat(found).containsExactly(5_000_000_001L);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 64})
  void sumsAgreeWithinRounding(int partitions) {
    spark.conf().set(BlockSize.SETTING, "256");
    Tensor x = Rng.seeded(3).normal(FLOAT64, 50, 6).muli(Tensors.arange(FLOAT64, 1, 7)).addi(3);
    RowTensor rows = RowTensor.of(spark, x, partitions);

    assertClose(x.transpose().mmul(x), rows.gram());
    assertStatistics(x, rows.columnStatistics());

    Svd svd = Linalg.svd(x.sub(x.mean(0)));
    Tensor variances = svd.s().square().div(49);
    Pca pca = rows.pca(4);
    assertClose(x.mean(0), pca.mean());
    assertClose(variances.get(":4"), pca.explainedVariance());
    assertClose(variances.get(":4").div(variances.sum()), pca.explainedVarianceRatio());
    assertClose(Tensors.eye(FLOAT64, 4, 6), pca.components().mmul(svd.vh().transpose()).abs());
    assertEqual(pca.components().abs().max(1), pca.components().max(1));
  }

  @Test
  void aLargeMeanCostsFloat32NoAccuracy() {
    Tensor x = Rng.seeded(4).normal(FLOAT32, 5000, 5).addi(100_000);
    Tensor wide = x.castTo(FLOAT64);
    Tensor centred = wide.sub(wide.mean(0));
    RowTensor rows = RowTensor.of(spark, x, 3);
    assertClose(centred.transpose().mmul(centred).div(4999), rows.covariance(), 1e-10, 1e-11);
    assertStatistics(x, rows.columnStatistics());
  }

  @ParameterizedTest
  @ValueSource(strings = {"256", "8m"})
  void float32ColumnsThatMoveTogetherKeepTheirSmallVariance(String blockSize) {
    spark.conf().set(BlockSize.SETTING, blockSize);
    // Whole numbers, so that the exact sums fit a long.
    int n = 4000;
    Random random = new Random(1);
    float[] rows = new float[2 * n];
    long fees = 0;
    long squares = 0;
    for (int i = 0; i < n; i++) {
      long fee = 40L + random.nextInt(20);
      rows[2 * i] = random.nextInt(600_000);
      rows[2 * i + 1] = rows[2 * i] + (float) fee;
      fees += fee;
      squares += fee * fee;
    }
    RowTensor x = RowTensor.of(spark, Tensors.of(rows, n, 2), 3);
    Tensor difference = Tensors.of(new double[] {-1, 1});
    double variance = (double) (n * squares - fees * fees) / n / (n - 1);

    assertThat(difference.mmul(x.gram()).mmul(difference).getDouble()).isEqualTo((double) squares);
    assertThat(difference.mmul(x.covariance()).mmul(difference).getDouble())
        .isCloseTo(variance, withinPercentage(1e-3));
    // The sample's slight correlation of fee and price takes about 1/n of it.
    assertThat(x.pca(2).explainedVariance().getDouble(1))
        .isCloseTo(variance / 2, withinPercentage(0.5));
  }

  @Test
  void aWideGramMatrixIsWhole() {
    Tensor x = Rng.seeded(8).normal(FLOAT64, 20, 401);
    assertClose(x.transpose().mmul(x), RowTensor.of(spark, x, 2).gram());
  }

  @Test
  void narrowDtypesDoNotOverflow() {
    for (DType dtype : List.of(INT8, FLOAT16)) {
      RowTensor rows = RowTensor.of(spark, Tensors.full(dtype, 100, 1000, 2), 2);
      assertEqual(Tensors.full(FLOAT64, 1e7, 2, 2), rows.gram());
      assertEqual(Tensors.full(FLOAT64, 1e5, 2), rows.columnStatistics().sum());
    }
  }

  @Test
  void statisticsTakeAnyRankAndSpreadNanToOneColumn() {
    Tensor x = Rng.seeded(5).normal(FLOAT64, 9, 2, 3);
    x.get("4, 0, 0").assign(Double.NaN);
    x.get("7, 1, 1").assign(Double.POSITIVE_INFINITY);
    assertStatistics(x, RowTensor.of(spark, x, 4).columnStatistics());
    assertStatistics(x.get(":, 1, 2"), RowTensor.of(spark, x.get(":, 1, 2"), 4).columnStatistics());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 64})
  void mapsAndProductsKeepTheOrderOfRows(int partitions) {
    spark.conf().set(BlockSize.SETTING, "256");
    Tensor x = Rng.seeded(6).normal(FLOAT32, 50, 6);
    Tensor weights = Rng.seeded(7).normal(FLOAT64, 6, 2);
    try (BroadcastTensor shared = BroadcastTensor.of(spark, weights)) {
      RowTensor result = RowTensor.of(spark, x, partitions).map(Tensor::tanhi).mmul(shared);
      assertThat(result)
          .hasToString(
              "RowTensor(50 rows of float64 of shape [2] in " + partitions + " partitions)");
      assertClose(x.tanh().mmul(weights), result.collect());
    }
  }

  /** Joining is associative and not commutative, and 70 partitions need a level of merges. */
  @Test
  void aReductionMergesInTheOrderOfRows() {
    spark.conf().set(BlockSize.SETTING, "16");
    Tensor x = Tensors.arange(INT64, 300);
    assertEqual(x, RowTensor.of(spark, x, 70).reduce(b -> b, (a, b) -> Tensors.concat(0, a, b)));
    assertEqual(x.get(":2"), RowTensor.of(spark, x, 3).reduce(b -> b, (a, b) -> a));
  }

  @Test
  void largeSummariesMergeInADeeperTree() {
    Tensor x = Tensors.arange(INT64, 9);
    Reduction joining = new Reduction(b -> b, (a, b) -> Tensors.concat(0, a, b));
    assertEqual(x, Tree.aggregate(Rows.of(spark, x, 11).blocks(), joining, 1e12).get(0));
  }

  @Test
  void noRowsKeepTheirShape() {
    RowTensor none = RowTensor.of(spark, Tensors.zeros(FLOAT32, 0, 3), 4);
    assertEqual(Tensors.zeros(FLOAT64, 3, 3), none.gram());
    assertEqual(Tensors.zeros(FLOAT32, 0, 2), none.map(b -> b.get(":, :2")).collect());
    assertEqual(Tensors.zeros(FLOAT32, 3), none.reduce(b -> b.sum(0), Tensor::add));
  }

  private static void assertSame(TopK expected, TopK actual) {
    assertEqual(expected.indices(), actual.indices());
    assertClose(expected.values(), actual.values());
  }

  private static void assertStatistics(Tensor x, ColumnStatistics actual) {
    Tensor wide = x.castTo(FLOAT64);
    assertThat(actual.count()).isEqualTo(x.size(0));
    assertClose(wide.sum(0), actual.sum());
    assertClose(wide.mean(0), actual.mean());
    assertClose(wide.variance(0), actual.variance());
    assertClose(wide.std(0), actual.std());
    assertEqual(x.min(0), actual.min());
    assertEqual(x.max(0), actual.max());
  }
}
