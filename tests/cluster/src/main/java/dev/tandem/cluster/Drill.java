package dev.tandem.cluster;

import static dev.tandem.cluster.Reports.onEach;
import static dev.tandem.cluster.Reports.outcome;
import static dev.tandem.cluster.Reports.report;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.grad.Grad;
import dev.tandem.grad.Gradients;
import dev.tandem.io.Npz;
import dev.tandem.memory.Memory;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.spark.BroadcastTensor;
import dev.tandem.spark.RowTensor;
import dev.tandem.spark.TandemTask;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.TreeSet;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.api.java.function.Function3;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;

/** Repeats the example's jobs with a gate in them, and reports on the executors. */
public final class Drill {
  private static final int PARTITIONS = 40;

  /** By then each executor holds output of the stage, which a kill loses. */
  private static final int GATED_PARTITION = 30;

  private final SparkSession spark;
  private final Path folder;

  private Drill(SparkSession spark, Path folder) {
    this.spark = spark;
    this.folder = folder;
  }

  /** Takes the path of {@code digits.npz}, and a folder for gates and shards. */
  public static void main(String[] args) throws Exception {
    try (SparkSession spark = SparkSession.builder().appName("Drill").getOrCreate();
        Scope scope = Scope.open();
        Npz digits = Npz.open(Path.of(args[0]))) {
      Tensor pixels = digits.get("images").reshape(-1, 64).castTo(DType.FLOAT32);
      Drill drill = new Drill(spark, Path.of(args[1]));
      drill.survive(pixels.get(":1000"), pixels.get("1000:"), digits.get("labels"));
      drill.differentiate(pixels, digits.get("labels"));
      drill.inspect(pixels);
    }
  }

  private void survive(Tensor corpus, Tensor queries, Tensor labels) throws Exception {
    String shards = folder.resolve("shards").toString();
    RowTensor.of(spark, corpus, PARTITIONS).map(gate("write")).writeNpy(shards);
    RowTensor rows = RowTensor.readNpy(spark, shards, PARTITIONS);
    report("same rows", rows.collect().contentEquals(corpus));

    TopK best = rows.map(gate("search")).search(queries, 3, Metric.COSINE);
    Tensor alone = Neighbors.search(corpus, queries, 3, Metric.COSINE).indices();
    report("same neighbours", best.indices().contentEquals(alone));
    report(
        "correct", labels.take(best.indices().get(":, 0")).eq(labels.get("1000:")).sum().getLong());

    Tensor covariance = rows.map(gate("covariance")).covariance();
    report("same bits", covariance.contentEquals(rows.covariance()));
  }

  private void differentiate(Tensor pixels, Tensor labels) {
    List<Tensor> weights = List.of(Rng.seeded(1).normal(0, 0.01, DType.FLOAT32, 64, 10));
    RowTensor rows = RowTensor.of(spark, pixels, PARTITIONS);
    Function3<List<Tensor>, Tensor, Tensor, Tensor> loss =
        (own, block, ids) -> loss(own, block, labels.take(ids));
    Gradients gated = rows.map(gate("gradients")).gradients(weights, loss);
    Tensor gradient = gated.get(weights.get(0));
    Gradients alone = Grad.of(weights, () -> loss(weights, pixels, labels));
    report("close gradient", gradient.allClose(alone.get(weights.get(0)), 0, 1e-5));
    report(
        "same gradient", gradient.contentEquals(rows.gradients(weights, loss).get(weights.get(0))));
  }

  private static Tensor loss(List<Tensor> weights, Tensor pixels, Tensor labels) {
    Tensor errors = pixels.div(16).mmul(weights.get(0)).sub(labels.oneHot(DType.FLOAT32, 10));
    return errors.square().mean();
  }

  /** Holds one task, with its block loaded, and says which process has it, until the gate opens. */
  private Function<Tensor, Tensor> gate(String name) {
    String held = folder.resolve(name + ".held").toString();
    String open = folder.resolve(name + ".open").toString();
    return block -> {
      if (TaskContext.getPartitionId() == GATED_PARTITION && !Files.exists(Path.of(open))) {
        Files.writeString(Path.of(held), ProcessHandle.current().pid() + "\n");
        Standalone.await("the gate", () -> Files.exists(Path.of(open)));
      }
      return block;
    };
  }

  private void inspect(Tensor pixels) throws Exception {
    // SQL jobs have a class loader of their own on an executor, and must find the same Tandem.
    RowTensor kept = RowTensor.of(spark, pixels, 4).persist(StorageLevel.MEMORY_ONLY_2());
    Tensor gram = kept.gram();
    report(
        "same column",
        RowTensor.fromColumn(kept.toDataFrame("v", "id"), "v").gram().contentEquals(gram));
    report(
        "devices",
        new TreeSet<>(onEach(spark, unused -> "" + TandemTask.current().device()).values()));
    report("limits", onEach(spark, unused -> "" + (Memory.limit() >> 20)).values());

    try (BroadcastTensor shared = BroadcastTensor.of(spark, pixels.transpose())) {
      kept.mmul(shared).columnStatistics();
      Function<Integer, String> read =
          unused ->
              TandemTask.current()
                      .inScope(() -> shared.value().device() == TandemTask.current().device())
                  + " "
                  + Memory.stats().liveBuffers();
      report("broadcast", onEach(spark, read).values());
    }

    report(
        "exhaustion", outcome(() -> kept.map(block -> Tensors.ones(DType.INT8, 1 << 30)).gram()));
    Function<Integer, String> counters =
        unused -> Memory.stats().liveBuffers() + " " + Memory.stats().liveBytes();
    Standalone.await(
        "zeros", () -> onEach(spark, counters).values().stream().allMatch("0 0"::equals));
    report("counters", onEach(spark, counters).values());
  }
}
