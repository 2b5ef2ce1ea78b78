package dev.tandem.stress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/**
 * Kills a process that saves one version of a file after another. The file must then be the last
 * version that it reported, or the next. Each process takes up the file that the last one left.
 */
final class KilledSaves {
  private static final int ROWS = 64;
  private static final int COLUMNS = 1024;

  private KilledSaves() {}

  /** Takes the number of kills. */
  public static void main(String[] args) throws Exception {
    run(Integer.parseInt(args[0]));
  }

  static void run(int kills) throws Exception {
    Dice dice = new Dice(0);
    long start = System.nanoTime();
    int newer = 0;
    try (Folder folder = Folder.create()) {
      for (int kill = 0; kill < kills; kill++) {
        Saver saver = Saver.TO_PATHS.get(kill % Saver.TO_PATHS.size());
        Path path = folder.file(saver.name());
        int next = Files.exists(path) ? versionIn(saver, path) + 1 : 0;
        int reported = saveAndKill(saver, path, next, dice);
        int found = versionIn(saver, path);
        assertThat(found).as("%s after kill %d", saver, kill).isBetween(reported, reported + 1);
        newer += found - reported;
      }
      System.out.printf(
          "%d kills in %s: %d left the old file and %d the new one; %d left a temporary file%n",
          kills,
          Clock.since(start),
          kills - newer,
          newer,
          folder.names().stream().filter(name -> name.endsWith(".tmp")).count());
    }
  }

  /** Returns the last version that the process reported as saved. */
  private static int saveAndKill(Saver saver, Path path, int first, Dice dice) throws Exception {
    Process process = Child.start(Saving.class, saver, path, first);
    try (BufferedReader reports = process.inputReader(UTF_8)) {
      assertThat(reports.readLine()).isEqualTo(Integer.toString(first));
      // Timing one save spreads the kills over all of its steps, on a fast disk or a slow one.
      long start = System.nanoTime();
      assertThat(reports.readLine()).isEqualTo(Integer.toString(first + 1));
      TimeUnit.NANOSECONDS.sleep((System.nanoTime() - start) * dice.below(3000) / 1000);
      assertThat(process.isAlive()).isTrue();
      // Through the handle, which leaves the pipe open.
      process.toHandle().destroyForcibly();
      return reports.lines().mapToInt(Integer::parseInt).max().orElse(first + 1);
    } finally {
      process.destroyForcibly().waitFor();
    }
  }

  /** Fails unless every element belongs to that one version. */
  private static int versionIn(Saver saver, Path path) throws IOException {
    try (Scope scope = Scope.open()) {
      Tensor found = saver.read(path).castTo(DType.INT32);
      int version = (int) (found.getLong(-1, -1) / (ROWS * COLUMNS));
      Tensor expected = rows(saver == Saver.APPEND ? 0 : version, version);
      assertThat(found.contentEquals(expected)).as("%s holds %s", path, found).isTrue();
      return version;
    }
  }

  /** The rows of some versions. They count on from one version to the next. */
  private static Tensor rows(long first, long last) {
    return Tensors.arange(DType.INT32, first * ROWS * COLUMNS, (last + 1) * ROWS * COLUMNS)
        .reshape(-1, COLUMNS);
  }

  static final class Saving {
    public static void main(String[] args) throws IOException {
      // It ends by itself only if its parent has gone.
      for (int version = Integer.parseInt(args[2]); !System.out.checkError(); version++) {
        try (Scope scope = Scope.open()) {
          Saver.valueOf(args[0]).write(rows(version, version), Path.of(args[1]));
        }
        System.out.println(version);
      }
    }
  }
}
