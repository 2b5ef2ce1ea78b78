package dev.tandem.cluster;

import static dev.tandem.cluster.Reports.outcome;
import static dev.tandem.cluster.Reports.report;
import static org.apache.spark.sql.functions.expr;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npy;
import dev.tandem.search.Metric;
import dev.tandem.spark.RowTensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Reports whether a tensor keeps its rows and values, whatever its source does afterwards. */
public final class Sources {
  private static final int ROWS = 600;

  private final SparkSession spark;
  private final Path folder;

  private Sources(SparkSession spark, Path folder) {
    this.spark = spark;
    this.folder = folder;
  }

  /** Takes a folder for files. */
  public static void main(String[] args) throws Exception {
    try (SparkSession spark = SparkSession.builder().appName("Sources").getOrCreate();
        Scope scope = Scope.open()) {
      Sources sources = new Sources(spark, Path.of(args[0]));
      sources.values();
      sources.replacedFile();
      sources.shuffledRows();
    }
  }

  private void values() {
    // Each of 100 prices meets the fees 40 and 60 equally often, and all are exact in float32.
    Dataset<Row> sales =
        spark
            .range(0, 200_000, 1, 4)
            .selectExpr("1000 * (id div 2 % 100) + 250000 AS price", "40 + 20 * (id % 2) AS fee")
            .selectExpr("array(float(price), float(price + fee)) AS e");
    report(
        "fee variance", RowTensor.fromColumn(sales, "e").pca(2).explainedVariance().getDouble(1));
    Tensor large = Tensors.of(new long[] {(1L << 53) + 1, Long.MIN_VALUE + 1}, 1, 2);
    report("int64", RowTensor.of(spark, large, 2).toDataFrame("v", "id").first().getList(1));
  }

  private void replacedFile() throws IOException {
    Path file = folder.resolve("replaced.npy");
    Npy.write(Tensors.ones(DType.FLOAT32, 100, 4), file);
    RowTensor rows = RowTensor.readNpy(spark, file.toString(), 2);
    Npy.write(Tensors.ones(DType.INT32, 100, 4), file);
    report("replaced", outcome(rows::collect));
  }

  private void shuffledRows() throws Exception {
    // A task fetches its own executor's part of a shuffle first, so the order follows its place.
    Dataset<Row> table =
        spark.range(0, ROWS, 1, 4).selectExpr("array(float(id), 1F) AS e").repartition(5);
    RowTensor numbered = RowTensor.fromColumn(table, "e");
    RowTensor labelled =
        RowTensor.fromColumn(
            table.withColumn("key", expr("monotonically_increasing_id()")), "e", "key");
    RowTensor random =
        RowTensor.fromColumn(table.selectExpr("array(double(hash(uuid()))) AS e"), "e");
    Tensor rows = numbered.collect();
    Tensor labelledRows = labelled.collect();
    Tensor randomRows = random.collect();
    Map<Float, Long> ids = idsOf(labelled);
    Tensor labels =
        Tensors.of(
            IntStream.range(0, ROWS)
                .mapToLong(row -> ids.getOrDefault((float) labelledRows.getDouble(row, 0), -1L))
                .toArray());

    for (String round : List.of("at first", "after a lost executor")) {
      String shards = folder.resolve(round.replace(' ', '-')).toString();
      labelled.writeNpy(shards);
      report(
          "rows " + round,
          List.of(
              nearest(numbered, rows).contentEquals(Tensors.arange(DType.INT64, ROWS)),
              nearest(labelled, labelledRows).contentEquals(labels),
              RowTensor.readNpy(spark, shards).collect().contentEquals(labelledRows),
              idsOf(labelled).equals(ids),
              random.collect().contentEquals(randomRows)));
      haltOneExecutorOnce();
    }
  }

  private static Tensor nearest(RowTensor corpus, Tensor queries) {
    return corpus.search(queries, 1, Metric.EUCLIDEAN).indices().reshape(-1);
  }

  private static Map<Float, Long> idsOf(RowTensor rows) {
    return rows.toDataFrame("e", "key").collectAsList().stream()
        .collect(Collectors.toMap(row -> row.<Float>getList(1).get(0), row -> row.getLong(0)));
  }

  private void haltOneExecutorOnce() {
    String mark = folder.resolve("halted").toString();
    JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(List.of(0), 1)
        .foreach(
            unused -> {
              if (!Files.exists(Path.of(mark))) {
                Files.createFile(Path.of(mark));
                Runtime.getRuntime().halt(1);
              }
            });
  }
}
