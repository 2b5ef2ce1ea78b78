package dev.tandem.spark;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT32;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ColumnsTest extends OnSpark {
  private static final AtomicLong KEPT = new AtomicLong();

  @Test
  void arraysGoThereAndBack(@TempDir Path folder) {
    spark.conf().set(BlockSize.SETTING, "64");
    Tensor x = Rng.seeded(1).normal(FLOAT32, 23, 3);
    Dataset<Row> frame = RowTensor.of(spark, x, 3).toDataFrame("v", "id");
    assertThat(frame.schema().simpleString()).isEqualTo("struct<id:bigint,v:array<float>>");
    assertThat(frame.where("id = 20").first().<Float>getList(1).get(2))
        .isEqualTo((float) x.getDouble(20, 2));
    assertEqual(x, RowTensor.fromColumn(frame, "v").collect());

    String parquet = Store.at(folder.resolve("table"));
    frame.coalesce(1).write().parquet(parquet);
    assertEqual(x, RowTensor.fromColumn(spark.read().parquet(parquet), "v").collect());

    Tensor whole = Tensors.arange(INT32, 6).reshape(3, 2);
    Dataset<Row> doubles = RowTensor.of(spark, whole, 7).toDataFrame("v", "id");
    assertEqual(whole.castTo(FLOAT64), RowTensor.fromColumn(doubles, "v").collect());
  }

  @Test
  void denseAndSparseVectorsGoThereAndBack() {
    spark.conf().set(BlockSize.SETTING, "24");
    List<Row> vectors =
        List.of(
            RowFactory.create(Vectors.dense(1, 2, 3)),
            RowFactory.create(Vectors.sparse(3, new int[] {1}, new double[] {5})));
    Dataset<Row> frame =
        spark.createDataFrame(vectors, new StructType().add("v", SQLDataTypes.VectorType()));
    RowTensor rows = RowTensor.fromColumn(frame.coalesce(1), "v");
    assertEqual(Tensors.of(new double[][] {{1, 2, 3}, {0, 5, 0}}), rows.collect());
    assertThat(rows.toVectorDataFrame("v", "id").collectAsList())
        .extracting(row -> row.<Vector>getAs("v"))
        .containsExactly(Vectors.dense(1, 2, 3), Vectors.dense(0, 5, 0));
  }

  @Test
  void narrowIntegersKeepTheirDtype() {
    Map.of("array(-1Y, 2Y)", DType.INT8, "array(-1S, 2S)", DType.INT16, "array(-1, 2)", INT32)
        .forEach(
            (array, dtype) ->
                assertEqual(
                    Tensors.of(new int[][] {{-1, 2}, {-1, 2}}).castTo(dtype),
                    RowTensor.fromColumn(column(array).where("id < 2"), "v").collect()));
  }

  @Test
  void aVectorThatHasLostItsTypeIsReadAndChecked() {
    String struct = "named_struct('type', 0Y, 'size', 3, 'indices', %s, 'values', array(5D))";
    Dataset<Row> frame = column(struct.formatted("array(2)")).where("id = 0");
    assertEqual(Tensors.of(new double[][] {{0, 0, 5}}), RowTensor.fromColumn(frame, "v").collect());
    for (String indices : List.of("array(3)", "array(0, 1)", "null")) {
      refuses(
          struct.formatted("if(id = 6, " + indices + ", array(0))"),
          "row 6 of column 'v' is not a valid MLlib vector");
    }
  }

  @Test
  void idsOfYourOwnSurviveAMapAndComeBackFromASearch() {
    Dataset<Row> frame =
        column("array(float(id), 1F)").where("id > 3").withColumn("key", expr("int(-10 * id)"));
    RowTensor rows = RowTensor.fromColumn(frame, "v", "key").map(Tensor::neg);
    Tensor found = rows.search(Tensors.of(new float[] {-6.9f, -1}), 3, Metric.EUCLIDEAN).indices();
    assertThat(found.toLongArray()).containsExactly(-70, -60, -80);
    assertThat(rows.toDataFrame("v", "key").first().getLong(0)).isEqualTo(-40);
  }

  @Test
  void aBadRowIsNamed() {
    refuses("if(id = 7, null, array(1F))", "row 7 of column 'v' is null");
    refuses("array(1D, if(id = 4, null, 2D))", "row 4 of column 'v' has a null at index 1");
    // Row 6 starts a partition, and row 7 does not.
    for (int row : new int[] {6, 7}) {
      refuses(
          "if(id = " + row + ", array(1F), array(1F, 2F))",
          "row " + row + " of column 'v' has 1 elements, but the rows before it have 2");
    }
    Dataset<Row> frame = column("array(1F)").withColumn("key", expr("nullif(id, 5)"));
    assertThatThrownBy(() -> RowTensor.fromColumn(frame, "v", "key"))
        .hasMessage("row 5 of column 'v' has a null id");
  }

  @Test
  void aColumnOfAnotherTypeIsNamed() {
    assertThatThrownBy(() -> RowTensor.fromColumn(column("array('1')"), "v"))
        .isInstanceOf(DTypeException.class)
        .hasMessageContaining("column 'v' is array<string>");
    assertThatThrownBy(() -> RowTensor.fromColumn(column("array(1F)"), "v", "v"))
        .hasMessage("the id column 'v' is array<float>, not an integer");
  }

  @Test
  void anEmptyDatasetHasNoWidth() {
    for (String nothing : List.of("false", "id > 99")) {
      assertEqual(
          Tensors.zeros(FLOAT32, 0, 0),
          RowTensor.fromColumn(column("array(1F)").where(nothing), "v").collect());
    }
  }

  @Test
  void rowsAreFixedOnceAndOthersNeverTakeTheirPlace() {
    KEPT.set(7);
    FilterFunction<Row> kept = row -> row.getLong(0) != KEPT.get();
    RowTensor rows = RowTensor.fromColumn(column("array(float(id))").filter(kept), "v");
    Tensor first = Tensors.of(new float[] {0, 1, 2, 3, 4, 5, 6, 8}, 8, 1);
    // As many rows but other ones, then more rows, and then the same.
    for (long left : new long[] {8, 9, 7}) {
      KEPT.set(left);
      if (left == 8) {
        assertEqual(first, rows.persist(StorageLevel.MEMORY_ONLY()).unpersist().collect());
      }
      for (int rdd : context.getPersistentRDDs().keySet()) {
        SparkEnv.get().blockManager().master().removeRdd(rdd, true);
      }
      if (left != 7) {
        assertThatThrownBy(rows::gram).hasMessageContaining("have changed near row 6");
      }
    }
    assertEqual(first, rows.collect());
  }

  @Test
  void idsStayWithTheirRowsWhenBlocksAreCutToTheBudget() {
    spark.conf().set(BlockSize.SETTING, "1g");
    // 12 MiB, in blocks of 8.
    Dataset<Row> frame =
        spark.range(0, 12, 1, 1).selectExpr("array_repeat(float(id), 262144) AS v", "-id AS key");
    RowTensor firsts = RowTensor.fromColumn(frame, "v", "key").map(block -> block.get(":, :1"));
    Tensor found = firsts.search(Tensors.of(new float[] {9.9f}), 3, Metric.EUCLIDEAN).indices();
    assertThat(found.toLongArray()).containsExactly(-10, -9, -11);
    assertThat(firsts.reduce(block -> Tensors.scalar(1L), Tensor::addi).getLong()).isEqualTo(2);
  }

  @Test
  void noIntegerIsRounded() {
    long odd = (1L << 53) + 1;
    Tensor x = Tensors.of(new long[] {odd, -1, Long.MAX_VALUE, Long.MIN_VALUE}, 2, 2);
    Dataset<Row> signed = RowTensor.of(spark, x, 2).toDataFrame("v", "id");
    assertThat(signed.first().<Long>getList(1)).containsExactly(odd, -1L);
    assertEqual(x, RowTensor.fromColumn(signed, "v").collect());

    RowTensor unsigned = RowTensor.of(spark, x.castTo(DType.UINT64), 1);
    assertThat(unsigned.toDataFrame("v", "id").first().<BigDecimal>getList(1))
        .containsExactly(new BigDecimal(odd), new BigDecimal("18446744073709551615"));

    for (RowTensor rows : List.of(RowTensor.of(spark, x, 1), unsigned)) {
      assertThatThrownBy(() -> rows.toVectorDataFrame("v", "id").first())
          .hasMessageContaining("cannot hold " + odd);
    }
    Tensor exact = Tensors.of(new long[] {0, 1 - (1L << 53), odd + 1, Long.MIN_VALUE}, 1, 4);
    assertThat(RowTensor.of(spark, exact, 1).toVectorDataFrame("v", "id").first().<Vector>getAs(1))
        .isEqualTo(Vectors.dense(0, 1 - 0x1p53, 0x1p53 + 2, -0x1p63));
  }

  /** Nine rows in three partitions. */
  private Dataset<Row> column(String sql) {
    return spark.range(0, 9, 1, 3).withColumn("v", expr(sql));
  }

  private void refuses(String sql, String message) {
    assertThatThrownBy(() -> RowTensor.fromColumn(column(sql), "v"))
        .isInstanceOf(ShapeException.class)
        .hasMessage(message);
  }
}
