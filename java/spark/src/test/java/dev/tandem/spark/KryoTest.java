package dev.tandem.spark;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.SerializerInstance;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The same under Kryo, in a session whose tasks also have two cores and a second attempt. */
class KryoTest extends TravelTest {
  @Override
  Map<String, String> settings() {
    return Map.of(
        "spark.master", "local[2,2]",
        "spark.task.cpus", "2",
        "spark.serializer", "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator", TandemKryoRegistrator.class.getName(),
        "spark.kryo.registrationRequired", "true",
        "spark.kryoserializer.buffer.max", "4m");
  }

  @Test
  void aFullBufferGivesSparksOwnAdvice() {
    Tensor large = Tensors.zeros(FLOAT32, 2 << 20);
    assertThatThrownBy(
            () -> SparkEnv.get().serializer().newInstance().serialize(large, Shipped.tag()))
        .hasMessageContaining("spark.kryoserializer.buffer.max");
  }

  @Test
  void withoutTheRegistratorKryoRefusesAndNamesIt() {
    SerializerInstance plain = new KryoSerializer(new SparkConf(false)).newInstance();
    assertThatThrownBy(() -> plain.serialize(Tensors.scalar(1), Shipped.tag()))
        .hasMessageContaining("spark.kryo.registrator=dev.tandem.spark.TandemKryoRegistrator");
  }

  @Test
  void threadsAndBudgetFollowTheCoresOfATask() {
    int before = Tandem.threads();
    Tandem.setThreads(4);
    try {
      List<long[]> seen =
          context
              .parallelize(List.of(0), 1)
              .map(
                  unused -> {
                    TandemTask task = TandemTask.current();
                    return task.inScope(() -> new long[] {Tandem.threads(), task.budget().limit()});
                  })
              .collect();
      assertThat(seen.get(0)).containsExactly(2, 2 * TASK_BUDGET);
    } finally {
      Tandem.setThreads(before);
    }
  }

  @Test
  void aTaskThatFailsHalfwayIsCountedAndWrittenOnce(@TempDir Path folder) throws IOException {
    spark.conf().set(BlockSize.SETTING, "8");
    Tensor x = Tensors.arange(FLOAT32, 12);
    RowTensor flaky =
        RowTensor.of(spark, x, 2)
            .map(
                block -> {
                  if (block.getLong(0) == 8 && TaskContext.get().attemptNumber() == 0) {
                    throw new IOException("the first attempt fails");
                  }
                  return block;
                });
    assertEqual(x.sum(), flaky.reduce(block -> block.sum(), Tensor::addi));
    flaky.writeNpy(Store.at(folder));
    assertEqual(x, RowTensor.readNpy(spark, Store.at(folder)).collect());
  }
}
