package dev.tandem.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class ClusterTest {
  private static final String DIGITS = System.getProperty("tandem.test.digits");
  private static final List<String> GATES = List.of("write", "search", "covariance");

  /** These executors are too short-lived to gain from the optimising compiler. */
  private static final String EXECUTOR_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1";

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
    Map<String, String> settings =
        Map.of(
            "spark.executor.extraJavaOptions", EXECUTOR_JVM,
            "spark.executor.memoryOverhead", "512m",
            "spark.executor.resource.gpu.amount", "1",
            "spark.task.resource.gpu.amount", "1",
            "spark.serializer", "org.apache.spark.serializer.KryoSerializer",
            "spark.speculation", "true",
            "spark.speculation.multiplier", "0",
            "spark.speculation.minTaskRuntime", "1ms",
            "spark.speculation.interval", "5ms",
            "spark.speculation.efficiency.enabled", "false");
    Process drill =
        cluster.submit("devices", "Drill", settings, List.of(DIGITS, folder.toString()));
    assertReport(
        cluster.finish("devices", drill), "devices: [virtual:0, virtual:1]", "limits: [320, 320]");
  }

  private static void assertReport(String report, String... own) {
    assertThat(report.lines())
        .contains(own)
        .contains(
            "same rows: true",
            "same neighbours: true",
            "correct: 770",
            "same bits: true",
            "same column: true",
            "broadcast: [true 1, true 1]",
            "counters: [0 0, 0 0]");
    assertThat(report)
        .containsPattern("NativeMemoryException.*raise spark.executor.memoryOverhead");
  }
}
