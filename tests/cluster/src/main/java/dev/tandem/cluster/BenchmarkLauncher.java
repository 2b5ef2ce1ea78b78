package dev.tandem.cluster;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Starts a cluster, and submits {@link Benchmark} to it. */
public final class BenchmarkLauncher {
  private BenchmarkLauncher() {}

  /** Takes the names of the parts to run, or none for all. */
  public static void main(String[] args) throws Exception {
    try (Standalone cluster = new Standalone()) {
      Path data = Files.createDirectory(cluster.folder.resolve("data"));
      List<String> arguments = new ArrayList<>(List.of(data.toString()));
      arguments.addAll(List.of(args));
      // The heap holds MLlib's cached rows. The overhead is still the default of 384 MiB.
      Map<String, String> settings =
          Map.of(
              "spark.executor.memory", "3g", "spark.executor.extraJavaOptions", Standalone.LOGGING);
      try {
        System.out.print(
            cluster.finish("bench", cluster.submit("bench", "Benchmark", settings, arguments)));
      } finally {
        Standalone.delete(data);
      }
    }
  }
}
