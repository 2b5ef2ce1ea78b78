package dev.tandem.stress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Fails each save to a path at its Nth byte, by a limit on the size of this process's files. The
 * limit would hit a test runner's files too, so this needs a JVM of its own, on Linux.
 */
final class FullDisk {
  private FullDisk() {}

  /** Takes the step from one N to the next. */
  public static void main(String[] args) throws Exception {
    int failures = 0;
    try (Folder folder = Folder.create();
        Scope scope = Scope.open()) {
      Tensor old = Tensors.ones(DType.FLOAT64, 2, 4);
      Tensor fresh = Tensors.arange(DType.FLOAT64, 64).reshape(16, 4).flip(1);
      List<Saver> unsaved = new ArrayList<>(Saver.TO_PATHS);
      for (Saver saver : unsaved) {
        saver.write(old, folder.file(saver.name()));
      }
      for (int bytes = 0; !unsaved.isEmpty(); bytes += Integer.parseInt(args[0])) {
        limitFiles(bytes);
        for (Saver saver : List.copyOf(unsaved)) {
          if (saves(saver, folder, old, fresh)) {
            assertThat(bytes).isPositive();
            unsaved.remove(saver);
          } else {
            failures++;
          }
        }
      }
    }
    Counters.assertZeroOnceCollected();
    System.out.println(failures + " saves failed, and each left the old file");
  }

  private static boolean saves(Saver saver, Folder folder, Tensor old, Tensor fresh)
      throws IOException {
    Path path = folder.file(saver.name());
    List<String> names = folder.names();
    byte[] before = Files.readAllBytes(path);
    try (Scope scope = Scope.open()) {
      Counters counters = Counters.now();
      try {
        saver.write(fresh, path);
      } catch (IOException e) {
        assertThat(e).hasMessageContaining(saver.name());
        assertThat(Counters.now()).isEqualTo(counters);
        assertThat(folder.names()).isEqualTo(names);
        assertThat(path).hasBinaryContent(before);
        assertThat(saver.read(path).contentEquals(old)).as(saver.name()).isTrue();
        return false;
      }
      Tensor expected = saver == Saver.APPEND ? Tensors.concat(0, old, fresh) : fresh;
      assertThat(saver.read(path).contentEquals(expected)).as(saver.name()).isTrue();
      return true;
    }
  }

  private static void limitFiles(long bytes) throws Exception {
    String self = "--pid=" + ProcessHandle.current().pid();
    Process process =
        new ProcessBuilder("prlimit", self, "--fsize=" + bytes + ":")
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }
}
