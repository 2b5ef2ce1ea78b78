package dev.tandem.loading;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.testing.ChildJvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The core looks for {@code tandem-spark} by itself, which must not harm a program off Spark. */
class FrameworkTest {
  private static final String STAND_IN =
      """
      package dev.tandem.spark;

      class SparkFramework extends dev.tandem.internal.Framework {}

      class Program {
        public static void main(String[] arguments) {
          System.out.print(dev.tandem.Tensors.ones(dev.tandem.DType.INT64, 3).sum().getLong());
        }
      }
      """;

  @Test
  void tensorsWorkOnTheModulePathWithSparksModuleOnTheClassPath(@TempDir Path folder)
      throws Exception {
    String jar = System.getProperty("tandem.test.jar");
    Path source = Files.writeString(folder.resolve("Program.java"), STAND_IN);
    ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
    assertThat(javac.run(System.out, System.err, "-cp", jar, source.toString(), "-d", "" + folder))
        .isZero();
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    List<String> command =
        List.of(
            java,
            "-Dtandem.cacheDir=" + System.getProperty("tandem.cacheDir"),
            "--module-path=" + jar,
            "--add-modules=dev.tandem",
            "--class-path=" + folder,
            "dev.tandem.spark.Program");
    assertThat(ChildJvm.run(command)).endsWith("3");
  }
}
