package dev.tandem.cluster;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.cluster.Reports.onEach;
import static dev.tandem.cluster.Reports.outcome;
import static dev.tandem.cluster.Reports.report;

import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.spark.TandemTask;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Uses tensors as a job would use arrays, on executors with Spark's default memory. */
public final class PlainTensors {
  private static final int MEBIBYTE = (1 << 20) / Float.BYTES;

  private final SparkSession spark;
  private final JavaSparkContext context;

  private PlainTensors(SparkSession spark) {
    this.spark = spark;
    this.context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  }

  /** Takes no arguments. */
  public static void main(String[] args) throws Exception {
    Tensor outliving = Tensors.ones(FLOAT32, 3);
    Broadcast<Tensor> untilTheEnd;
    try (SparkSession spark = SparkSession.builder().appName("PlainTensors").getOrCreate()) {
      PlainTensors jobs = new PlainTensors(spark);
      untilTheEnd = jobs.context.broadcast(outliving);
      jobs.broadcasts();
      jobs.caches();
      jobs.shuffles();
      jobs.refusal();
    }
    report("open after the stop", untilTheEnd.isValid() && !outliving.isClosed());
  }

  private void broadcasts() throws Exception {
    Tensor own = Tensors.full(FLOAT32, 7, 4);
    Broadcast<Tensor> shared = context.broadcast(own);
    Function<Integer, String> read =
        unused -> {
          try (Scope scope = Scope.open()) {
            return "" + shared.value().sum().getLong();
          }
        };
    onEach(spark, read);
    report("broadcast read again", outcome(() -> onEach(spark, read).values()));
    shared.destroy(true);
    report("open after destroy", !own.isClosed());
    // No task has named a class of tandem-spark yet.
    report(
        "limits",
        onEach(spark, unused -> (Memory.limit() >> 20) + " " + Tandem.threads()).values());
  }

  private void caches() {
    JavaRDD<Tensor> all = numbers(20, 2).map(i -> Tensors.full(FLOAT32, i, 4)).cache();
    JavaRDD<Tensor> even = all.filter(tensor -> tensor.getLong(0) % 2 == 0).cache();
    even.count();
    all.unpersist(true);
    report("cached filter", outcome(() -> even.map(t -> t.getLong(0)).reduce(Long::sum)));

    JavaRDD<Tensor> large = numbers(600, 20).map(i -> Tensors.full(FLOAT32, i, MEBIBYTE)).cache();
    large.count();
    report("large cache", outcome(() -> large.map(t -> t.getLong(-1)).reduce(Long::sum)));
    large.unpersist(true);
  }

  private void shuffles() {
    check("reduceByKey", () -> sums(300, i -> Tensors.full(FLOAT32, i, MEBIBYTE)));
    // Spark looks at the size of what it holds only at every 32nd record.
    check("large values", () -> sums(36, i -> Tensors.full(FLOAT32, i, 8 * MEBIBYTE)));
    check(
        "made on the budget",
        () ->
            sums(
                36,
                i -> TandemTask.current().inScope(() -> Tensors.full(FLOAT32, i, 8 * MEBIBYTE))));
    check("more than the heap", () -> sums(1300, i -> Tensors.full(FLOAT32, i, MEBIBYTE)));
    // Java's streams hold on to the last 50 records of each of the 150 partitions.
    check(
        "small values",
        () ->
            numbers(7000, 1)
                .mapToPair(i -> new Tuple2<>(i, Tensors.full(FLOAT32, i, MEBIBYTE / 32)))
                .groupByKey(150)
                .filter(group -> holds(group._2().iterator().next(), group._1())));
    check(
        "sortByKey",
        () ->
            numbers(300, 1)
                .mapToPair(i -> new Tuple2<>(-i, Tensors.full(FLOAT32, i, MEBIBYTE)))
                .sortByKey(true, 1)
                .filter(pair -> holds(pair._2(), -pair._1())));
  }

  /** The right sums, where each of two tasks has a value for every key. */
  private JavaPairRDD<Integer, Tensor> sums(int keys, Function<Integer, Tensor> value) {
    JavaPairRDD<Integer, Tensor> sums =
        numbers(2 * keys, 2)
            .mapToPair(i -> new Tuple2<>(i % keys, value.call(i)))
            .reduceByKey(Tensor::add, 1);
    return sums.filter(sum -> holds(sum._2(), 2 * sum._1() + keys));
  }

  private static boolean holds(Tensor tensor, long value) {
    try (Scope scope = Scope.open()) {
      return tensor.min().getLong() == value && tensor.max().getLong() == value;
    }
  }

  private static void check(String name, Callable<JavaPairRDD<Integer, ?>> right) {
    report(name, outcome(() -> right.call().count() + " right"));
  }

  private void refusal() throws Exception {
    Function<Integer, String> hoard =
        unused -> {
          List<Tensor> held = new ArrayList<>();
          // More than the limit and the heap together.
          return outcome(
              () -> {
                while (held.size() < 30) {
                  held.add(Tensors.zeros(FLOAT32, 64 * MEBIBYTE));
                }
                return "none";
              });
        };
    report("refusal", onEach(spark, hoard).values());
    Function<Integer, String> again =
        unused ->
            TandemTask.current().inScope(() -> "" + Tensors.ones(FLOAT32, 150, MEBIBYTE).size(0));
    report("after a refusal", outcome(() -> onEach(spark, again).values()));
  }

  private JavaRDD<Integer> numbers(int count, int partitions) {
    return context.parallelize(IntStream.range(0, count).boxed().toList(), partitions);
  }
}
