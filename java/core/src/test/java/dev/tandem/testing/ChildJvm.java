package dev.tandem.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs a test's program in a JVM of its own, for flags and for figures of a whole process. */
public final class ChildJvm {
  private ChildJvm() {}

  public static List<String> command(Class<?> program, String... flags) throws Exception {
    Path classes = Path.of(program.getProtectionDomain().getCodeSource().getLocation().toURI());
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("-Dtandem.cacheDir=" + System.getProperty("tandem.cacheDir"));
    command.add("--enable-native-access=ALL-UNNAMED");
    command.addAll(List.of(flags));
    command.addAll(List.of("-cp", System.getProperty("tandem.test.jar") + ":" + classes));
    command.add(program.getName());
    return command;
  }

  /** What it printed, once it has ended well. */
  public static String run(List<String> command) throws Exception {
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }

  public static String run(Class<?> program, String... flags) throws Exception {
    return run(command(program, flags));
  }
}
