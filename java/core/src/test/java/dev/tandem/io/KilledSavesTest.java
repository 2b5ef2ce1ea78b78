package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** What is left on the disk when a process dies in the middle of a save. */
@EnabledOnOs(OS.LINUX)
class KilledSavesTest extends Fixtures {
  private static final String INDEX = "model.safetensors.index.json";

  /** Waits until the process has written a megabyte to a file in the folder. */
  private void awaitWriting(OtherProcess other) throws Exception {
    Path descriptors = Path.of("/proc/" + other.handle().pid() + "/fd");
    while (true) {
      try (Stream<Path> open = Files.list(descriptors)) {
        for (Path descriptor : open.toList()) {
          if (Files.readSymbolicLink(descriptor).startsWith(folder.toRealPath())
              && Files.size(descriptor) > 1 << 20) {
            return;
          }
        }
      } catch (NoSuchFileException closedMeanwhile) {
        assertThat(other.handle().isAlive()).isTrue();
      }
      Thread.sleep(5);
    }
  }

  @Test
  void aKilledSaveLeavesTheOldFileAndNoOther() throws Exception {
    Path old = file("old.npy", "old");
    try (OtherProcess other = new OtherProcess()) {
      other.start("writeHuge", 0, old);
      awaitWriting(other);
    }
    assertThat(listing()).containsExactly("old.npy");
    assertThat(old).hasContent("old");
  }

  @Test
  void aKilledCheckpointLeavesNoneOfItsShards() throws Exception {
    Path index = folder.resolve(INDEX);
    Safetensors.writeSharded(OtherProcess.Program.model(1), Map.of(), 1, index);
    List<String> before = listing();
    try (OtherProcess other = new OtherProcess()) {
      other.start("shardHuge", 2, index);
      awaitWriting(other);
    }
    assertThat(listing()).isEqualTo(before);
  }

  @Test
  void theNextSaveDeletesTheShardsThatAKilledOneHadNamed() throws Exception {
    Path index = folder.resolve(INDEX);
    // Opening a pipe waits for a reader, which stops the save just before it has an index.
    assertThat(new ProcessBuilder("mkfifo", index.toString()).start().waitFor()).isZero();
    try (OtherProcess other = new OtherProcess()) {
      other.start("shard", 1, index);
      while (!listing().contains("model-00004-of-00004.safetensors")) {
        assertThat(other.handle().isAlive()).isTrue();
        Thread.sleep(5);
      }
    }
    Files.delete(index);
    file("model-00001-of-00009.safetensors", "another index's");
    Safetensors.writeSharded(Map.of("a", matrix()), Map.of(), 1, index);
    assertThat(listing())
        .containsExactly(
            "model-00001-of-00001.safetensors", "model-00001-of-00009.safetensors", INDEX);
  }

  @Test
  void aSaveDeletesOnlyTheTemporaryFilesThatAreAbandoned() throws IOException {
    FileTime old = FileTime.from(Instant.now().minus(Duration.ofHours(2)));
    for (String name : List.of(".tandem-1f.tmp", ".tandem-0-7-1f.tmp", ".tandem-notes.tmp")) {
      Files.setLastModifiedTime(file(name, "old"), old);
    }
    file(".tandem-2f.tmp", "being written");
    file(".tandem-0-7-2f.tmp", "being written on another machine");
    Npy.write(matrix(), folder.resolve("a.npy"));
    assertThat(listing())
        .containsExactly(".tandem-0-7-2f.tmp", ".tandem-2f.tmp", ".tandem-notes.tmp", "a.npy");
  }

  /** Past 128 shards they have names, as all temporary files do on some file systems. */
  @Test
  void aNamedTemporaryFileLastsAsLongAsItsProcess() throws Exception {
    Path path = folder.resolve("a.npy");
    try (OtherProcess other = new OtherProcess()) {
      other.start("shardHuge", 130, folder.resolve(INDEX));
      awaitWriting(other);
      List<String> named = listing();
      assertThat(named).hasSize(2).allMatch(name -> name.startsWith(".tandem-"));
      Npy.write(matrix(), path);
      assertThat(listing()).containsAll(named);
    }
    Npy.write(matrix(), path);
    assertThat(listing()).containsExactly("a.npy");
  }
}
