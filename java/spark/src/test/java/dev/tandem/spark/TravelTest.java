package dev.tandem.spark;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT32;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.search.Metric;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.LongAccumulator;
import org.apache.spark.util.SizeEstimator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tensors in Spark's hands, under Java's serialization. */
class TravelTest extends OnSpark {
  private static List<Tensor> samples() {
    List<Tensor> samples =
        new ArrayList<>(List.of(Tensors.scalar(7), Tensors.zeros(FLOAT32, 0, 2)));
    for (DType dtype : DType.values()) {
      samples.add(Tensors.arange(INT32, 6).castTo(dtype).reshape(2, 3).transpose());
    }
    samples.add(Tensors.arange(FLOAT32, 200_000));
    return samples;
  }

  @Test
  void tensorsCrossAShuffle() {
    List<Tensor> sent = samples();
    assertArrived(sent, context.parallelize(sent, 1).repartition(1).collect());
  }

  @Test
  void sparkClosesNoTensorThatItDrops() {
    needsCollector = true;
    Tensor own = Tensors.ones(FLOAT32, 4);
    context.broadcast(own).destroy(true);
    assertThat(own.isClosed()).isFalse();

    JavaRDD<Tensor> all =
        context.parallelize(List.of(1, 2, 3), 2).map(i -> Tensors.full(INT32, i, 2)).cache();
    JavaRDD<Tensor> odd = all.filter(tensor -> tensor.getLong(0) != 2).cache();
    odd.count();
    all.unpersist(true);
    assertThat(odd.map(tensor -> tensor.getLong(1)).collect()).containsExactly(1L, 3L);
    odd.unpersist(true);
  }

  @Test
  void whatSparkDeserializesJoinsNoScope() {
    SerializerInstance serializer = SparkEnv.get().serializer().newInstance();
    ByteBuffer bytes = serializer.serialize(Tensors.scalar(7), Shipped.tag());
    Tensor read;
    try (Scope scope = Scope.open()) {
      read = serializer.deserialize(bytes, Shipped.tag());
    }
    try (read) {
      assertThat(read.getLong()).isEqualTo(7);
    }
  }

  @Test
  void sparkSeesATensorsShareOfTheLimit() {
    long bytes = 32 << 20;
    double expected = (double) bytes / Memory.limit() * Runtime.getRuntime().maxMemory();
    Tensor whole = Tensors.zeros(DType.INT8, bytes);
    assertThat(SizeEstimator.estimate(whole)).isGreaterThanOrEqualTo((long) expected);
    Footprint view = new Footprint(whole.get(":1"));
    whole.close();
    assertThat((double) view.estimatedSize()).isCloseTo(expected, withinPercentage(1));
    assertThat(new Footprint(whole).estimatedSize()).isLessThan((long) expected / 1000);
  }

  @Test
  void aDatasetOfTensorsGoesThroughParquet(@TempDir Path folder) {
    List<Tensor> sent = samples();
    String table = Store.at(folder.resolve("table"));
    MapFunction<Tensor, Tensor> copy = Tensor::dup;
    Dataset<Tensor> dataset = spark.createDataset(sent, TensorType.encoder());
    dataset.map(copy, TensorType.encoder()).coalesce(1).write().parquet(table);
    assertArrived(sent, spark.read().parquet(table).as(TensorType.encoder()).collectAsList());
  }

  private void assertArrived(List<Tensor> sent, List<Tensor> arrived) {
    // The copies that Spark makes by itself are in no scope.
    needsCollector = true;
    assertThat(arrived).hasSameSizeAs(sent);
    for (int i = 0; i < sent.size(); i++) {
      assertEqual(sent.get(i), arrived.get(i));
    }
    arrived.forEach(Tensor::close);
  }

  @Test
  void everythingThatARowTensorSendsArrives(@TempDir Path folder) throws IOException {
    Tensor x = Tensors.arange(FLOAT32, 80).reshape(40, 2);
    RowTensor.of(spark, x, 2).writeNpy(Store.at(folder));
    RowTensor rows = RowTensor.readNpy(spark, Store.at(folder), 33).map(Tensor::neg);
    assertThat(rows.search(x.get("9").neg(), 1, Metric.EUCLIDEAN).indices().getLong(0))
        .isEqualTo(9);
    Dataset<?> frame = RowTensor.of(spark, x, 2).toDataFrame("v", "id");
    assertEqual(x, RowTensor.fromColumn(frame, "v", "id").collect());
  }

  @Test
  void persistedBlocksAreComputedOnceAndHoldNoNativeMemory() {
    Tensor x = Tensors.arange(FLOAT32, 20_000).reshape(-1, 2);
    LongAccumulator computed = spark.sparkContext().longAccumulator();
    for (StorageLevel level : List.of(StorageLevel.MEMORY_ONLY(), StorageLevel.DISK_ONLY())) {
      computed.reset();
      RowTensor rows =
          RowTensor.of(spark, x, 2)
              .map(
                  block -> {
                    computed.add(block.size(0));
                    return block;
                  })
              .persist(level);
      long live = Memory.stats().liveBuffers();
      rows.map(Tensor::negi).collect().close();
      assertThat(Memory.stats().liveBuffers()).isEqualTo(live);
      assertEqual(x, rows.collect());
      assertThat(computed.value()).isEqualTo(10_000);
      assertEqual(x, rows.unpersist().collect());
      assertThat(computed.value()).isEqualTo(20_000);
    }
  }

  @Test
  void aTensorIsPackedInSeveralArrays() {
    Tensor x = Tensors.arange(INT32, PackedTensor.CHUNK_BYTES / Integer.BYTES + 3);
    assertThat(PackedTensor.of(x).unpack().contentEquals(x)).isTrue();
  }

  @Test
  void aRowRefusesWhatItCannotHoldOrIsDamaged() {
    TensorType type = new TensorType();
    assertThatThrownBy(() -> type.serialize(Tensors.scalar(1f).broadcastTo(1L << 29)))
        .hasMessageContaining("over the 2 GiB");
    GenericInternalRow row = (GenericInternalRow) type.serialize(Tensors.zeros(FLOAT32, 2));
    row.update(2, new byte[7]);
    assertThatThrownBy(() -> type.deserialize(row)).hasMessageContaining("has 7 bytes");
    row.update(0, UTF8String.fromString("float128"));
    assertThatThrownBy(() -> type.deserialize(row)).hasMessageContaining("unknown dtype float128");
    row.setNullAt(1);
    assertThatThrownBy(() -> type.deserialize(row)).hasMessageContaining("lacks");
  }
}
