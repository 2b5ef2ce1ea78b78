package dev.tandem.cluster;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.spark.launcher.JavaModuleOptions;

/** A Spark master and two workers of two cores each, as JVMs of their own on loopback. */
final class Standalone implements AutoCloseable {
  private static final String LOOPBACK = "127.0.0.1";
  private static final Duration PATIENCE = Duration.ofMinutes(30);
  static final String LOGGING = "-Dlog4j2.configurationFile=" + property("logging");

  private static final List<String> DAEMON =
      List.of(
          "-Xmx256m",
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-Dspark.master.rest.enabled=false");

  /** Logs and data. It is emptied at the start, and left for reading afterwards. */
  final Path folder = Path.of(property("work"));

  private final List<Process> processes = new CopyOnWriteArrayList<>();
  private final String url;

  Standalone() throws Exception {
    delete(folder);
    Files.createDirectories(folder);
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    int port = freePort();
    url = "spark://" + LOOPBACK + ":" + port;
    daemon("master", "master.Master", List.of(), List.of("--port", "" + port));
    await("the master", () -> Files.readString(folder.resolve("master.log")).contains("ALIVE"));
    for (int worker = 0; worker < 2; worker++) {
      startWorker(worker);
    }
  }

  /** Each worker offers a virtual device as its GPU, to a job that asks for one. */
  private void startWorker(int index) throws IOException {
    String name = "worker-" + index;
    Path resources =
        Files.writeString(
            folder.resolve(name + ".json"),
            """
            [{"id": {"componentName": "spark.worker", "resourceName": "gpu"},
              "addresses": ["virtual:%d"]}]
            """
                .formatted(index));
    daemon(
        name,
        "worker.Worker",
        List.of(
            "-Dspark.worker.resource.gpu.amount=1", "-Dspark.worker.resourcesFile=" + resources),
        List.of("--cores", "2", "--memory", "4g", "--work-dir", "" + folder.resolve(name), url));
  }

  private void daemon(String name, String type, List<String> options, List<String> arguments)
      throws IOException {
    List<String> command = new ArrayList<>(DAEMON);
    command.addAll(options);
    command.addAll(List.of("org.apache.spark.deploy." + type, "--host", LOOPBACK));
    command.addAll(List.of("--webui-port", "0"));
    command.addAll(arguments);
    start(name, command);
  }

  /**
   * Runs spark-submit with Tandem's published jars, and no other set-up for them. Unless {@code
   * settings} say otherwise, each worker gives it an executor of one core. What the program prints
   * is in {@link #output}.
   */
  Process submit(String name, String program, Map<String, String> settings, List<String> arguments)
      throws IOException {
    List<String> command = new ArrayList<>(List.of("-Xmx2g", LOGGING));
    command.addAll(List.of("org.apache.spark.deploy.SparkSubmit", "--master", url));
    command.addAll(List.of("--jars", property("jars"), "--class", "dev.tandem.cluster." + program));
    Stream.of(
            Map.of(
                "spark.driver.host", LOOPBACK,
                "spark.ui.enabled", "false",
                "spark.executor.cores", "1",
                "spark.cores.max", "2",
                "spark.scheduler.minRegisteredResourcesRatio", "1",
                "spark.scheduler.maxRegisteredResourcesWaitingTime", PATIENCE.toSeconds() + "s"),
            settings)
        .flatMap(some -> some.entrySet().stream())
        .forEach(setting -> command.addAll(List.of("--conf", setting.toString())));
    command.add(property("application"));
    command.addAll(arguments);
    return start(name, command);
  }

  String output(String name) throws IOException {
    return Files.readString(folder.resolve(name + ".out"));
  }

  /** Waits for a program, and returns what it printed. */
  String finish(String name, Process program) throws Exception {
    try {
      await(name, () -> !program.isAlive());
    } finally {
      // One that hangs would keep the cores from the next.
      program.destroy();
    }
    if (program.exitValue() != 0) {
      throw new IllegalStateException(
          name + " failed:\n" + output(name) + Files.readString(folder.resolve(name + ".log")));
    }
    return output(name);
  }

  /** Kills an executor of this cluster, with no chance to clean up. */
  void kill(long pid) {
    ProcessHandle executor =
        processes.stream()
            .flatMap(Process::descendants)
            .filter(process -> process.pid() == pid)
            .findFirst()
            .orElseThrow();
    executor.destroyForcibly();
    executor.onExit().join();
  }

  private Process start(String name, List<String> arguments) throws IOException {
    Path temporary = Files.createDirectories(folder.resolve("tmp"));
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(JavaModuleOptions.defaultModuleOptionArray()));
    command.addAll(List.of("-cp", String.join(File.separator, property("home"), "jars", "*")));
    command.addAll(arguments);
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(folder.resolve(name + ".out").toFile())
            .redirectError(folder.resolve(name + ".log").toFile());
    builder
        .environment()
        .putAll(
            Map.of(
                "JAVA_HOME",
                System.getProperty("java.home"),
                "SPARK_HOME",
                property("home"),
                "SPARK_SCALA_VERSION",
                "2.13",
                "SPARK_LOCAL_IP",
                LOOPBACK,
                "SPARK_LOCAL_HOSTNAME",
                LOOPBACK,
                "SPARK_LOCAL_DIRS",
                temporary.toString()));
    Process process = builder.start();
    processes.add(process);
    return process;
  }

  @Override
  public void close() {
    for (Process process : processes) {
      List<ProcessHandle> executors = process.descendants().toList();
      process.destroyForcibly().onExit().join();
      executors.forEach(ProcessHandle::destroyForcibly);
    }
    processes.clear();
  }

  static void await(String what, Callable<Boolean> condition) throws Exception {
    Instant deadline = Instant.now().plus(PATIENCE);
    while (!condition.call()) {
      if (Instant.now().isAfter(deadline)) {
        throw new IllegalStateException("gave up waiting for " + what);
      }
      Thread.sleep(100);
    }
  }

  static void delete(Path folder) throws IOException {
    if (Files.exists(folder)) {
      try (Stream<Path> files = Files.walk(folder)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      }
    }
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  private static String property(String name) {
    return System.getProperty("tandem.cluster." + name, "");
  }
}
