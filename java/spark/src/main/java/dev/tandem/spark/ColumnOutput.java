package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.Tensor;
import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Cuts blocks into rows of primitive arrays, which Spark's encoders copy in bulk. */
final class ColumnOutput {
  private interface Cutter<A, T> extends Serializable {
    T cut(A elements, int from, int to);
  }

  private ColumnOutput() {}

  static Dataset<Row> arrays(SparkSession spark, Rows rows, String column, String idColumn) {
    rows.form().width("toDataFrame");
    DType dtype = rows.form().dtype();
    Dataset<?> pairs =
        dtype.isFloatingPoint() && dtype != DType.FLOAT64
            ? pairs(spark, rows, float[].class, Tensor::toFloatArray, Arrays::copyOfRange)
            : pairs(spark, rows, double[].class, Tensor::toDoubleArray, Arrays::copyOfRange);
    return pairs.toDF(idColumn, column);
  }

  /** A class of its own, so that nothing else needs MLlib's jars. */
  static final class OfVectors {
    private OfVectors() {}

    static Dataset<Row> vectors(SparkSession spark, Rows rows, String column, String idColumn) {
      rows.form().width("toVectorDataFrame");
      Cutter<double[], Vector> cutter =
          (elements, from, to) -> Vectors.dense(Arrays.copyOfRange(elements, from, to));
      return pairs(spark, rows, Vector.class, Tensor::toDoubleArray, cutter).toDF(idColumn, column);
    }
  }

  private static <A, T> Dataset<Tuple2<Long, T>> pairs(
      SparkSession spark, Rows rows, Class<T> type, Function<Tensor, A> read, Cutter<A, T> cutter) {
    int width = Math.toIntExact(rows.form().rowLength());
    JavaRDD<Tuple2<Long, T>> pairs =
        rows.blocks()
            .flatMap(
                block -> {
                  A elements = TandemTask.current().inScope(() -> read.call(block.load()));
                  return IntStream.range(0, (int) block.rows)
                      .mapToObj(
                          i ->
                              new Tuple2<>(
                                  block.id(i), cutter.cut(elements, i * width, (i + 1) * width)))
                      .iterator();
                });
    return spark.createDataset(pairs.rdd(), Encoders.tuple(Encoders.LONG(), Encoders.bean(type)));
  }
}
