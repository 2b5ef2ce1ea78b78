package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Two threads and two other processes save under one name at once. */
class ConcurrentSavesTest extends Fixtures {
  private static final List<OtherProcess> OTHERS = new ArrayList<>();

  private interface Save {
    void save(int value) throws IOException;
  }

  @BeforeAll
  static void startOthers() throws Exception {
    OTHERS.add(new OtherProcess());
    OTHERS.add(new OtherProcess());
  }

  @AfterAll
  static void endOthers() {
    OTHERS.forEach(OtherProcess::close);
  }

  private static <T> FutureTask<T> started(Callable<T> work) {
    FutureTask<T> task =
        new FutureTask<>(
            () -> {
              try (Scope scope = Scope.open()) {
                return work.call();
              }
            });
    new Thread(task).start();
    return task;
  }

  /** The four save the values 1 to 4. */
  private static void race(String verb, Path path, Save save) throws Exception {
    OTHERS.get(0).start(verb, 1, path);
    OTHERS.get(1).start(verb, 2, path);
    FutureTask<Boolean> thread =
        started(
            () -> {
              save.save(3);
              return true;
            });
    save.save(4);
    thread.get();
    for (OtherProcess other : OTHERS) {
      other.await();
    }
  }

  private static void raceAppends(Path path) throws Exception {
    race("append", path, value -> Npy.append(Tensors.of(new int[] {value}), path));
  }

  @Test
  void firstAppendsLoseNoRow() throws Exception {
    for (int round = 0; round < 20; round++) {
      Path path = folder.resolve("rows" + round);
      if (round % 2 == 1) {
        Files.createFile(path);
      }
      raceAppends(path);
      assertThat(Npy.read(path).toIntArray()).containsExactlyInAnyOrder(1, 2, 3, 4);
    }
    assertThat(listing()).hasSize(20);
  }

  @Test
  void appendsThatRewriteLoseNoRow() throws Exception {
    for (int round = 0; round < 20; round++) {
      Path path = file("big-endian", npy(dict(">i4", "(1,)"), new byte[] {0, 0, 0, 9}));
      raceAppends(path);
      assertThat(Npy.read(path).toIntArray()).containsExactlyInAnyOrder(9, 1, 2, 3, 4);
    }
    assertThat(listing()).hasSize(1);
  }

  private static int valueOf(Path index) throws IOException {
    Set<Integer> values = new HashSet<>();
    try (Scope scope = Scope.open();
        Safetensors checkpoint = Safetensors.open(index)) {
      assertThat(checkpoint.names()).containsExactly("a", "b", "c", "d");
      for (String name : checkpoint.names()) {
        values.add(checkpoint.get(name).toIntArray()[0]);
      }
    }
    assertThat(values).hasSize(1);
    return values.iterator().next();
  }

  @Test
  @DisabledOnOs(
      value = OS.WINDOWS,
      disabledReason = "Windows does not replace an index that a reader has open")
  void aCheckpointIsAlwaysOneModel() throws Exception {
    Path index = folder.resolve("model.safetensors.index.json");
    Save save =
        value -> Safetensors.writeSharded(OtherProcess.Program.model(value), Map.of(), 1, index);
    race("shard", index, save);
    AtomicBoolean saving = new AtomicBoolean(true);
    FutureTask<Boolean> reader =
        started(
            () -> {
              while (saving.get()) {
                assertThat(valueOf(index)).isBetween(1, 4);
              }
              return true;
            });
    try {
      for (int round = 0; round < 10; round++) {
        race("shard", index, save);
        assertThat(valueOf(index)).isBetween(1, 4);
        assertThat(listing()).hasSize(5);
      }
    } finally {
      saving.set(false);
    }
    reader.get();
  }
}
