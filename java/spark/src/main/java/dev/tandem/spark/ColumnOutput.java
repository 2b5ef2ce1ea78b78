package dev.tandem.spark;

import static org.apache.spark.sql.functions.col;

import dev.tandem.DType;
import dev.tandem.Tensor;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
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
  /** The bits of a double's significand. */
  private static final int PRECISION = 53;

  private interface Cutter<A, T> extends Serializable {
    T cut(A elements, int from, int to);
  }

  private ColumnOutput() {}

  static Dataset<Row> arrays(SparkSession spark, Rows rows, String column, String idColumn) {
    rows.form().real("toDataFrame").width("toDataFrame");
    Dataset<?> pairs =
        switch (rows.form().dtype()) {
          case FLOAT16, BFLOAT16, FLOAT32 ->
              pairs(spark, rows, float[].class, Tensor::toFloatArray, Arrays::copyOfRange);
          case INT64 -> pairs(spark, rows, long[].class, Tensor::toLongArray, Arrays::copyOfRange);
          // Spark has no unsigned type, and reads Parquet's as this one.
          case UINT64 ->
              pairs(spark, rows, BigDecimal[].class, ColumnOutput::bits, ColumnOutput::unsigned)
                  .select(col("_1"), col("_2").cast("array<decimal(20,0)>"));
          default -> pairs(spark, rows, double[].class, Tensor::toDoubleArray, Arrays::copyOfRange);
        };
    return pairs.toDF(idColumn, column);
  }

  /** A class of its own, so that nothing else needs MLlib's jars. */
  static final class OfVectors {
    private OfVectors() {}

    static Dataset<Row> vectors(SparkSession spark, Rows rows, String column, String idColumn) {
      rows.form().real("toVectorDataFrame").width("toVectorDataFrame");
      Cutter<double[], Vector> cutter =
          (elements, from, to) -> Vectors.dense(Arrays.copyOfRange(elements, from, to));
      return pairs(spark, rows, Vector.class, ColumnOutput::exactDoubles, cutter)
          .toDF(idColumn, column);
    }
  }

  private static double[] exactDoubles(Tensor block) {
    boolean signed = block.dtype() == DType.INT64;
    if (signed || block.dtype() == DType.UINT64) {
      for (long value : bits(block)) {
        long size = signed ? Math.abs(value) : value;
        if (Long.SIZE - Long.numberOfLeadingZeros(size) - Long.numberOfTrailingZeros(size)
            > PRECISION) {
          throw new ArithmeticException(
              "toVectorDataFrame: a vector's doubles cannot hold %s; use toDataFrame, or cast to FLOAT64 in a map to round"
                  .formatted(signed ? Long.toString(value) : Long.toUnsignedString(value)));
        }
      }
    }
    return block.toDoubleArray();
  }

  /** The elements of 64-bit integers, signed or not. */
  private static long[] bits(Tensor block) {
    long[] bits = new long[Math.toIntExact(block.length())];
    byte[] bytes = new byte[Math.multiplyExact(bits.length, Long.BYTES)];
    PackedTensor.copy(block, bytes);
    ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asLongBuffer().get(bits);
    return bits;
  }

  private static BigDecimal[] unsigned(long[] bits, int from, int to) {
    return Arrays.stream(bits, from, to)
        .mapToObj(value -> new BigDecimal(Long.toUnsignedString(value)))
        .toArray(BigDecimal[]::new);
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
