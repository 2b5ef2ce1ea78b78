package dev.tandem.cluster;

import static dev.tandem.DType.FLOAT32;

import dev.ludovic.netlib.blas.BLAS;
import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tandem;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npy;
import dev.tandem.linalg.Linalg;
import dev.tandem.memory.Memory;
import dev.tandem.random.Rng;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import dev.tandem.spark.RowTensor;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.mllib.linalg.Vector;
import org.apache.spark.mllib.linalg.Vectors;
import org.apache.spark.mllib.linalg.distributed.RowMatrix;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;

/** Prints the tables of the manual. The driver is also the one JVM that Spark is compared with. */
public final class Benchmark {
  private static final List<String> PARTS = List.of("gram", "pca", "search", "scale", "mllib");
  private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

  private static final int CORES = 2;
  private static final int K = 10;
  private static final int TALL_ROWS = 1_000_000;
  private static final int TALL_WIDTH = 256;

  /** With this width, four times the native limits of both executors together. */
  private static final int CORPUS_ROWS = 1 << 20;

  private static final int CORPUS_WIDTH = 384;

  private final SparkSession spark;
  private final Path folder;
  private final Tensor tall = Rng.seeded(1).normal(FLOAT32, TALL_ROWS, TALL_WIDTH);
  private final Tensor corpus = Rng.seeded(2).normal(FLOAT32, CORPUS_ROWS, CORPUS_WIDTH);
  private final Tensor queries = Rng.seeded(3).normal(FLOAT32, 1000, CORPUS_WIDTH);

  private Benchmark(SparkSession spark, Path folder) {
    this.spark = spark;
    this.folder = folder;
  }

  /** Takes a folder for data, and the names of the parts to run, or none for all. */
  public static void main(String[] args) throws Exception {
    List<String> parts = args.length == 1 ? PARTS : List.of(args).subList(1, args.length);
    if (!PARTS.containsAll(parts)) {
      throw new IllegalArgumentException("the parts are " + PARTS + ", not " + parts);
    }
    Tandem.setThreads(CORES);
    try (SparkSession spark = SparkSession.builder().appName("Benchmark").getOrCreate();
        Scope scope = Scope.open()) {
      new Benchmark(spark, Path.of(args[0])).run(parts);
    }
  }

  private void run(List<String> parts) throws Exception {
    warmUp();
    OUT.println("| Job | One JVM | Spark, local file | Spark, Hadoop stream | Spark, persisted |");
    OUT.println("|---|---|---|---|---|");
    List<RowTensor> matrices = sources("tall", tall);
    if (parts.contains("gram")) {
      compare("Gram matrix of 1M × 256", 1, 5, this::gram, matrices, RowTensor::gram);
    }
    if (parts.contains("pca")) {
      compare("PCA of 1M × 256", 1, 3, this::pca, matrices, x -> x.pca(K).explainedVariance());
    }
    matrices.forEach(RowTensor::unpersist);
    if (parts.contains("search")) {
      List<RowTensor> sources = sources("corpus", corpus);
      search(queries.get(":100"), 1, 5, sources);
      search(queries, 0, 1, sources);
      sources.forEach(RowTensor::unpersist);
    }
    if (parts.contains("scale")) {
      scale();
    }
    if (parts.contains("mllib")) {
      mllib();
    }
    OUT.printf(
        "%nSpark %s, Java %s, %s. Each executor's native limit: %s.%n",
        spark.version(),
        Runtime.version().feature(),
        Tandem.instructionSet(),
        onExecutor(unused -> (Memory.limit() >> 20) + " MiB"));
  }

  /** Spark's scheduler shares the two cores, and is slow until it has been compiled. */
  private void warmUp() throws IOException {
    Path file = folder.resolve("small.npy");
    Npy.write(corpus.get(":2000, :16"), file);
    RowTensor rows = RowTensor.readNpy(spark, file.toString(), 16);
    for (int i = 0; i < 10; i++) {
      try (Scope scope = Scope.open()) {
        rows.pca(1);
        rows.search(queries.get(":10, :16"), K, Metric.COSINE);
      }
    }
  }

  private Path file(String name, Tensor rows) throws IOException {
    Path file = folder.resolve(name + ".npy");
    if (Files.notExists(file)) {
      Npy.write(rows, file);
    }
    return file;
  }

  /** The same file three ways. */
  private List<RowTensor> sources(String name, Tensor rows) throws IOException {
    String path = file(name, rows).toString();
    spark.conf().set("fs.stream.impl", StreamStore.class.getName());
    return List.of(
        RowTensor.readNpy(spark, path),
        RowTensor.readNpy(spark, "stream:" + path),
        RowTensor.readNpy(spark, path).persist(StorageLevel.MEMORY_ONLY()));
  }

  private Tensor gram() {
    try (Tensor wide = tall.castTo(DType.FLOAT64)) {
      return wide.transpose().mmul(wide);
    }
  }

  private Tensor pca() {
    try (Tensor centred = tall.castTo(DType.FLOAT64)) {
      centred.subi(centred.mean(0));
      Tensor covariance = centred.transpose().mmul(centred).div(TALL_ROWS - 1);
      return Linalg.eigh(covariance).eigenvalues().flip(0).get(":" + K);
    }
  }

  private void search(Tensor some, int warmUps, int rounds, List<RowTensor> sources) {
    compare(
        "Top 10 of 1M × 384 for " + some.size(0) + " queries",
        warmUps,
        rounds,
        () -> Neighbors.search(corpus, some, K, Metric.COSINE).values(),
        sources,
        rows -> rows.search(some, K, Metric.COSINE).values());
  }

  private static void compare(
      String title,
      int warmUps,
      int rounds,
      Supplier<Tensor> alone,
      List<RowTensor> sources,
      Function<RowTensor, Tensor> job) {
    Race race = new Race().add(alone);
    sources.forEach(rows -> race.add(() -> job.apply(rows)));
    race.run(warmUps, rounds);
    OUT.printf(
        "| %s | %s | %s | %s | %s |%n",
        title, race.cell(0), race.cell(1), race.cell(2), race.cell(3));
  }

  /** Ten links to one file make ten times the rows, which still come from the page cache. */
  private void scale() throws IOException, TimeoutException {
    Path once = file("corpus", corpus);
    Path tenfold = Files.createDirectory(folder.resolve("tenfold"));
    for (int i = 0; i < 10; i++) {
      Files.createLink(tenfold.resolve(i + ".npy"), once);
    }
    Tensor some = queries.get(":100");
    // A cold first job would make ten times the rows look cheap.
    RowTensor warm = RowTensor.readNpy(spark, once.toString());
    warm.gram().close();
    warm.search(some, K, Metric.COSINE).close();
    OUT.println();
    OUT.println(
        "| Job | Rows × 384 | Partitions | Time | Rows a second and core | Shuffled | Sent to the"
            + " driver | Driver's native peak | Driver's heap after |");
    OUT.println("|---|---|---|---|---|---|---|---|---|");
    for (Path path : List.of(once, tenfold)) {
      measure("Gram matrix", path, RowTensor::gram);
    }
    for (Path path : List.of(once, tenfold)) {
      measure("Top 10 for 100 queries", path, rows -> rows.search(some, K, Metric.COSINE).values());
    }
  }

  private void measure(String title, Path path, Function<RowTensor, Tensor> job)
      throws IOException, TimeoutException {
    RowTensor rows = RowTensor.readNpy(spark, path.toString());
    Race race = new Race().add(() -> job.apply(rows));
    Memory.resetPeak();
    long before = Memory.stats().liveBytes();
    Traffic traffic = Traffic.during(spark.sparkContext(), () -> race.run(0, 1));
    long peak = Memory.stats().peakBytes() - before;
    System.gc();
    OUT.printf(
        Locale.ROOT,
        "| %s | %,d | %d | %s | %,.0f | %.2f MB | %.2f MB | %.2f MB | %.0f MB |%n",
        title,
        rows.rowCount(),
        rows.partitionCount(),
        race.cell(0),
        rows.rowCount() / race.seconds(0) / CORES,
        traffic.shuffled.get() / 1e6,
        traffic.results.get() / 1e6,
        peak / 1e6,
        ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1e6);
  }

  /** MLlib gets its rows cached as its own vectors, and its first job is not timed. */
  private void mllib() throws IOException {
    JavaRDD<Vector> vectors =
        RowTensor.readNpy(spark, file("tall", tall).toString())
            .toVectorDataFrame("v", "id")
            .javaRDD()
            .map(row -> Vectors.fromML(row.getAs(1)))
            .cache();
    RowMatrix matrix = new RowMatrix(vectors.rdd(), vectors.count(), TALL_WIDTH);
    new RowMatrix(vectors.sample(false, 0.05, 1).rdd()).computePrincipalComponents(K);

    Supplier<Tensor> gram =
        () -> Tensors.of(matrix.computeGramianMatrix().toArray(), TALL_WIDTH, TALL_WIDTH);
    // MLlib gives shares of the total variance.
    double total = tall.variance(0).sum().getDouble();
    Supplier<Tensor> pca =
        () ->
            Tensors.of(matrix.computePrincipalComponentsAndExplainedVariance(K)._2().toArray())
                .mul(total);
    OUT.printf(
        "%nMLlib's RowMatrix with %s: Gram matrix %s; PCA %s.%n",
        onExecutor(unused -> BLAS.getInstance().getClass().getSimpleName()),
        new Race().add(this::gram).add(gram).run(0, 1).cell(1),
        new Race().add(this::pca).add(pca).run(0, 1).cell(1));
    vectors.unpersist(false);
  }

  private String onExecutor(org.apache.spark.api.java.function.Function<Integer, String> question) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(List.of(0), 1)
        .map(question)
        .first();
  }
}
