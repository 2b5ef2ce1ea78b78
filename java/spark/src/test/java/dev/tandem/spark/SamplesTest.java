package dev.tandem.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.spark.internal.ShardFormat;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the blocks of the Spark page, which need a session and so are marked {@code java spark}. */
class SamplesTest extends OnSpark {
  private static final Pattern BLOCK =
      Pattern.compile("(?s)<!-- before\\s(.*?)-->\\s*```java spark(.*?)```");
  private static final String SOURCE =
      """
      package dev.tandem.spark.internal;
      import dev.tandem.spark.*;
      import java.nio.file.Path;
      import java.util.List;
      import org.apache.spark.api.java.function.MapFunction;
      import org.apache.spark.sql.*;
      %s
      public class Samples {
        public static void run(SparkSession spark, Path folder) throws Exception { %s }
      }
      """;

  @Test
  void samplesRun(@TempDir Path folder) throws Exception {
    String page = Files.readString(Path.of(System.getProperty("tandem.test.page")));
    List<MatchResult> blocks = BLOCK.matcher(page).results().toList();
    assertThat(blocks).isNotEmpty().hasSize(page.split("```java", -1).length - 1);
    StringBuilder body = new StringBuilder();
    blocks.forEach(block -> body.append("{" + block.group(1) + block.group(2) + "}\n"));
    String imports = Files.readString(Path.of(System.getProperty("tandem.test.imports")));
    Path source = folder.resolve("Samples.java");
    Files.writeString(source, SOURCE.formatted(imports, body));
    int status =
        ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", source.toString());
    assertThat(status).as("the status of javac").isZero();

    // In a loader that the executor has, and in a package that sees only the public API.
    MethodHandles.privateLookupIn(ShardFormat.class, MethodHandles.lookup())
        .defineClass(Files.readAllBytes(folder.resolve("Samples.class")))
        .getMethod("run", SparkSession.class, Path.class)
        .invoke(null, spark, folder);
    assertThat(RowTensor.readNpy(spark, folder + "/projected").shape()).containsExactly(100, 32);
    needsCollector = true;
  }
}
