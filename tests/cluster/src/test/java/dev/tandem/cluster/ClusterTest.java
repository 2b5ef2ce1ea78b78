package dev.tandem.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClusterTest {
  private static final String DIGITS = System.getProperty("tandem.test.digits");
  private static final List<String> GATES = List.of("write", "search", "covariance", "gradients");

  /** These executors are too short-lived to gain from the optimising compiler. */
  private static final String EXECUTOR_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1";

  /** A second attempt at every task that can have one. */
  private static final Map<String, String> SPECULATION =
      Map.of(
          "spark.speculation", "true",
          "spark.speculation.multiplier", "0",
          "spark.speculation.minTaskRuntime", "1ms",
          "spark.speculation.interval", "5ms",
          "spark.speculation.efficiency.enabled", "false");

  private static final Map<String, String> KRYO =
      Map.of(
          "spark.serializer", "org.apache.spark.serializer.KryoSerializer",
          "spark.kryo.registrator", "dev.tandem.spark.TandemKryoRegistrator");

  private static Standalone cluster;

  @BeforeAll
  static void start() throws Exception {
    cluster = new Standalone();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void theExampleRunsWithNoSettings() throws Exception {
    List<String> arguments = List.of(DIGITS, cluster.folder.resolve("example").toString());
    Process example = cluster.submit("example", "DigitsOnSpark", Map.of(), arguments);
    // The share is what NumPy's SVD of the centred digits gives.
    assertThat(cluster.finish("example", example).lines())
        .containsExactly("770 of 797 correct", "10 components hold 74.8% of the variance");
  }

  @Test
  void anExecutorIsKilledInEachJobAndTheAnswersStand() throws Exception {
    Path folder = Files.createDirectory(cluster.folder.resolve("kills"));
    Map<String, String> settings = Map.of("spark.executor.extraJavaOptions", EXECUTOR_JVM);
    Process drill = cluster.submit("kills", "Drill", settings, List.of(DIGITS, folder.toString()));
    for (String gate : GATES) {
      Path held = folder.resolve(gate + ".held");
      Standalone.await(
          "a task at the gate",
          () -> !drill.isAlive() || (Files.exists(held) && Files.readString(held).endsWith("\n")));
      if (drill.isAlive()) {
        cluster.kill(Long.parseLong(Files.readString(held).strip()));
        Files.createFile(folder.resolve(gate + ".open"));
      }
    }
    assertReport(cluster.finish("kills", drill), "devices: [cpu]", "limits: [192, 192]");
    assertThat(Files.readString(cluster.folder.resolve("kills.log")).lines())
        .filteredOn(line -> line.contains("Lost executor"))
        .hasSizeGreaterThanOrEqualTo(GATES.size());
  }

  @Test
  void tasksUseTheirAssignedDeviceUnderKryoAndSpeculation() throws Exception {
    Path folder = Files.createDirectory(cluster.folder.resolve("devices"));
    for (String gate : GATES) {
      Files.createFile(folder.resolve(gate + ".open"));
    }
    Map<String, String> settings = new HashMap<>(SPECULATION);
    settings.putAll(
        Map.of(
            "spark.executor.extraJavaOptions", EXECUTOR_JVM,
            "spark.executor.memoryOverhead", "512m",
            "spark.executor.resource.gpu.amount", "1",
            "spark.task.resource.gpu.amount", "1",
            "spark.serializer", "org.apache.spark.serializer.KryoSerializer"));
    Process drill =
        cluster.submit("devices", "Drill", settings, List.of(DIGITS, folder.toString()));
    assertReport(
        cluster.finish("devices", drill), "devices: [virtual:0, virtual:1]", "limits: [320, 320]");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void rowsAndValuesStayWhatTheyWere(boolean speculation) throws Exception {
    String name = "sources-" + speculation;
    Path folder = Files.createDirectory(cluster.folder.resolve(name));
    // Tasks then go to any free executor, as they do on a busy cluster.
    Map<String, String> settings = new HashMap<>(Map.of("spark.locality.wait", "0"));
    if (speculation) {
      settings.putAll(SPECULATION);
      settings.putAll(KRYO);
    }
    String report = run(name, "Sources", settings, folder.toString());
    assertThat(report.lines())
        .contains(
            "int64: [9007199254740993, -9223372036854775807]",
            "rows at first: [true, true, true, true, true]",
            "rows after a lost executor: [true, true, true, true, true]");
    assertThat(report).containsPattern("replaced: .*replaced.npy: it has changed");
    assertThat(Files.readString(cluster.folder.resolve(name + ".log"))).contains("Lost executor");

    // The smaller eigenvalue of [[p, p], [p, p + f]], for the variances of prices and fees.
    double p = 1e6 * (100 * 100 - 1) / 12;
    double f = 100;
    double expected = 2 * p * f / (2 * p + f + Math.hypot(2 * p, f)) * 200_000 / 199_999;
    String found = report.lines().filter(line -> line.startsWith("fee")).findFirst().orElseThrow();
    assertThat(Double.parseDouble(found.replace("fee variance: ", "")))
        .isCloseTo(expected, within(1e-4));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void plainTensorsServeWhereArraysDo(boolean kryo) throws Exception {
    String report = run("plain-" + kryo, "PlainTensors", kryo ? KRYO : Map.of());
    assertThat(report.lines())
        .contains(
            "broadcast read again: [28, 28]",
            "open after destroy: true",
            "open after the stop: true",
            "limits: [192 1, 192 1]",
            "cached filter: 90",
            "large cache: " + 599 * 600 / 2,
            "reduceByKey: 300 right",
            "large values: 36 right",
            "made on the budget: 36 right",
            "more than the heap: 1300 right",
            "small values: 7000 right",
            "sortByKey: 300 right",
            "after a refusal: [150, 150]");
    assertThat(report).containsPattern("refusal: .*NativeMemoryException.*temporary files hold");
  }

  @Test
  void aStageFollowsItsResourceProfile() throws Exception {
    Map<String, String> settings =
        Map.of(
            "spark.executor.extraJavaOptions", EXECUTOR_JVM + " -XX:ActiveProcessorCount=4",
            "spark.dynamicAllocation.enabled", "true",
            "spark.cores.max", "4",
            "spark.scheduler.minRegisteredResourcesRatio", "0");
    // Threads, and MiB of the budget and of the limit, which is 192 less than the overhead.
    assertThat(run("profiles", "Profiles", settings).lines())
        .containsExactly("tasks of 1: [1, 416, 832]", "tasks of 2: [2, 832, 832]");
  }

  private static String run(
      String name, String program, Map<String, String> settings, String... arguments)
      throws Exception {
    Map<String, String> all = new HashMap<>(settings);
    all.putIfAbsent("spark.executor.extraJavaOptions", EXECUTOR_JVM);
    return cluster.finish(name, cluster.submit(name, program, all, List.of(arguments)));
  }

  private static void assertReport(String report, String... own) {
    assertThat(report.lines())
        .contains(own)
        .contains(
            "same rows: true",
            "same neighbours: true",
            "correct: 770",
            "same bits: true",
            "close gradient: true",
            "same gradient: true",
            "same column: true",
            "broadcast: [true 1, true 1]",
            "counters: [0 0, 0 0]");
    assertThat(report)
        .containsPattern("NativeMemoryException.*raise spark.executor.memoryOverhead");
  }
}
