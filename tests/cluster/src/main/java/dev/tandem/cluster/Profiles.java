package dev.tandem.cluster;

import static dev.tandem.cluster.Reports.report;

import dev.tandem.DType;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.spark.RowTensor;
import dev.tandem.spark.TandemTask;
import java.util.Arrays;
import org.apache.spark.resource.ExecutorResourceRequests;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import org.apache.spark.sql.SparkSession;

/** Reports the threads, budget and limit of stages whose resource profiles differ. */
public final class Profiles {
  private Profiles() {}

  /** Takes no arguments. It needs dynamic allocation. */
  public static void main(String[] args) throws Exception {
    try (SparkSession spark = SparkSession.builder().appName("Profiles").getOrCreate()) {
      RowTensor rows = RowTensor.of(spark, Tensors.zeros(DType.INT8, 1), 1);
      for (int cpus = 1; cpus <= 2; cpus++) {
        ResourceProfileBuilder profile = new ResourceProfileBuilder();
        profile.require(new ExecutorResourceRequests().cores(2).memory("1g").memoryOverhead("1g"));
        profile.require(new TaskResourceRequests().cpus(cpus));
        Tensor seen = rows.withResources(profile.build()).reduce(block -> given(), (a, b) -> a);
        report("tasks of " + cpus, Arrays.toString(seen.toLongArray()));
      }
    }
  }

  private static Tensor given() {
    long budget = TandemTask.current().budget().limit();
    return Tensors.of(new long[] {Tandem.threads(), budget >> 20, Memory.limit() >> 20});
  }
}
