package dev.tandem.manual;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT32;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.ScopeOptions;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Csv;
import dev.tandem.io.Npy;
import dev.tandem.io.Safetensors;
import dev.tandem.junit.ScopeExtension;
import dev.tandem.linalg.Linalg;
import dev.tandem.memory.Budget;
import dev.tandem.nn.Nn;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Makes each mistake of the troubleshooting page, in its order, and compares the messages. */
@ExtendWith(ScopeExtension.class)
class TroubleshootingTest {
  @TempDir Path folder;

  @Test
  void errorsOfCalls() throws Exception {
    Tensor a = Tensors.ones(FLOAT32, 2, 3);
    Tensor closed = a.dup();
    closed.close();
    ScopeOptions tight = ScopeOptions.defaults().withBudget(Budget.of("request", 100));
    Scope mine = Scope.open();
    assertListed(
        "Calls",
        thrownBy(
            () -> closed.add(1),
            () -> {
              Tensor constant;
              try (Scope request = Scope.open()) {
                constant = a.dup();
              }
              constant.neg();
            },
            () -> {
              Thread.currentThread().interrupt();
              try {
                a.get("0").broadcastTo(1L << 44, 3).sum();
              } finally {
                Thread.interrupted();
              }
            },
            () -> {
              try (Scope late =
                  Scope.open(ScopeOptions.defaults().withDeadlineAfter(Duration.ZERO))) {
                a.neg();
              }
            },
            () -> a.add(Tensors.ones(FLOAT32, 2)),
            () -> a.mmul(a),
            () -> a.getDouble(),
            () -> Tensors.ones(INT32, 2).divi(2),
            () -> Tensors.ones(INT32, 2).add(1L << 40),
            () -> Tensors.scalar(Double.NaN).toIntArray(),
            () -> Nn.attention(a.get(":1"), a, a, null, true),
            () -> a.broadcastTo(2, 2, 3).addi(1),
            () -> a.transpose().lease(),
            () -> Linalg.inv(Tensors.ones(FLOAT32, 2, 2)),
            () -> {
              throw CompletableFuture.supplyAsync(
                      () -> catchThrowable(mine::close), task -> new Thread(task).start())
                  .get();
            },
            () -> Tensors.ones(FLOAT32, 1L << 45),
            () -> {
              try (Scope scope = Scope.open(tight)) {
                Tensors.ones(FLOAT32, 1000);
              }
            },
            () -> Device.cuda(99),
            () -> a.dup(Device.virtual(0)).add(a.dup(Device.virtual(1)))));
  }

  @Test
  void errorsOfFiles() throws Exception {
    Path pointer = file("a.npy", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n");
    Path whole = folder.resolve("whole.npy");
    Npy.write(Tensors.ones(FLOAT32, 100), whole);
    Path cut =
        Files.write(folder.resolve("cut.npy"), Arrays.copyOf(Files.readAllBytes(whole), 200));
    assertListed(
        "Files",
        thrownBy(
            () -> Npy.read(pointer),
            () -> Npy.read(cut),
            () -> Csv.read(file("b.csv", "1,2\n3,n/a\n")),
            () -> Npy.map(whole).addi(1),
            () -> Csv.read(file("c.csv", "a,b\n1,2\n,\n3,4\n")),
            () -> Npy.write(Npy.map(whole, MapMode.READ_WRITE), whole),
            () -> {
              Tensor mapped = Npy.map(Files.copy(whole, folder.resolve("d.npy")));
              file("d.npy", "");
              mapped.sum();
            },
            () -> {
              Path model = folder.resolve("e.safetensors");
              Safetensors.write(Map.of("w", Tensors.ones(FLOAT32, 2)), model);
              try (Safetensors archive = Safetensors.open(model)) {
                Files.write(model, new byte[200]);
                archive.get("w");
              }
            }));
  }

  @Test
  void errorsAtStart() throws Exception {
    Path blocker = file("not-a-folder", "");
    assertListed(
        "Starting",
        List.of(
            doctor("-Dtandem.cacheDir=" + blocker),
            doctor("-Dtandem.library=" + folder.resolve("none"))));
  }

  private Path file(String name, String text) throws Exception {
    return Files.writeString(folder.resolve(name), text);
  }

  private static List<String> thrownBy(ThrowingCallable... mistakes) {
    return Stream.of(mistakes).map(mistake -> String.valueOf(catchThrowable(mistake))).toList();
  }

  private static String doctor(String property) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Path jar = Path.of(System.getProperty("tandem.test.jshell")).resolveSibling("tandem.jar");
    Process process =
        new ProcessBuilder(java, property, "-jar", jar.toString(), "doctor")
            .redirectErrorStream(true)
            .start();
    return new String(process.getInputStream().readAllBytes(), UTF_8);
  }

  /** On the page, an ellipsis stands for any text. */
  private static void assertListed(String section, List<String> messages) throws Exception {
    List<List<String>> rows = Manual.firstColumn("docs/troubleshooting.md", section);
    assertThat(messages).hasSameSizeAs(rows);
    List<String> unlike = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      Stream<String> pieces = Stream.of(rows.get(i).get(0).split("…", -1));
      String pattern = pieces.map(Pattern::quote).collect(joining(".*", "(?s).*", ".*"));
      if (!messages.get(i).matches(pattern)) {
        unlike.add(rows.get(i) + " is not in: " + messages.get(i));
      }
    }
    assertThat(unlike).isEmpty();
  }
}
