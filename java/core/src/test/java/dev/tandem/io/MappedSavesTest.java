package dev.tandem.io;

import static java.nio.channels.FileChannel.MapMode.PRIVATE;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Saves and appends over a file that is mapped for writing. */
@DisabledOnOs(
    value = OS.WINDOWS,
    disabledReason = "Windows has its own rules for mapped files, and its locks are mandatory")
class MappedSavesTest extends Fixtures {
  private Path saved(Tensor tensor) throws IOException {
    Path path = folder.resolve("a.npy");
    Npy.write(tensor, path);
    return path;
  }

  private static void assertKept(ThrowingCallable save) {
    assertThatThrownBy(save)
        .isInstanceOf(FileSystemException.class)
        .hasMessageContainingAll(".npy", "mapped READ_WRITE");
  }

  @Test
  void noSaveReplacesItUntilItsLastViewIsClosed() throws IOException {
    Path path = saved(matrix());
    Path link = Files.createSymbolicLink(folder.resolve("link.npy"), path);
    Tensor mapped = Npy.map(link, READ_WRITE);
    Tensor row = mapped.get("0");
    Npy.map(path, READ_WRITE).close();
    mapped.close();
    assertKept(() -> Npy.write(row, path));
    assertKept(() -> Npy.write(row, link));
    assertKept(() -> Npz.write(Map.of("a", row), path));
    assertKept(() -> Csv.write(row, path));
    assertKept(() -> Safetensors.writeSharded(Map.of("a", row), Map.of(), 1, path));
    assertThat(listing()).containsExactly("a.npy", "link.npy");

    row.assign(9);
    assertThat(Npy.read(path).toIntArray()).containsExactly(9, 9, 9, 4, 5, 6);
    row.close();
    Npy.map(path, PRIVATE);
    assertSame(Npy.read(saved(matrix())), matrix());
  }

  @Test
  void itIsTheFileThatIsKeptAndNotTheName() throws IOException {
    Path path = saved(matrix());
    Npy.map(path, READ_WRITE);
    Path moved = Files.move(path, folder.resolve("moved.npy"));
    assertKept(() -> Npy.write(matrix(), moved));
    saved(matrix());
  }

  @Test
  void anAppendGrowsItInPlaceOrIsRefused() throws IOException {
    Path path = saved(Tensors.of(new int[] {1, 2}));
    try (Tensor mapped = Npy.map(path, READ_WRITE)) {
      Npy.append(mapped, path);
      mapped.assign(7);
    }
    assertThat(Npy.read(path).toIntArray()).containsExactly(7, 7, 1, 2);

    Tensor columns = Npy.map(saved(matrix().transpose()), READ_WRITE);
    assertKept(() -> Npy.append(columns, path));
    columns.assign(8);
    assertThat(Npy.read(path).toIntArray()).containsExactly(8, 8, 8, 8, 8, 8);
  }

  @Test
  void anAbandonedMappingHindersNoSave() throws IOException {
    Npy.map(saved(matrix()), READ_WRITE).assign(0).detach();
    assertSame(Npy.read(saved(matrix())), matrix());
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void anotherProcessesMappingCountsToo() throws Exception {
    Path path = saved(Tensors.of(new int[] {1}));
    try (OtherProcess other = new OtherProcess()) {
      other.run("map", 5, path);
      assertKept(() -> Npy.write(matrix(), path));
      Npy.append(Tensors.of(new int[] {6}), path);
      assertThat(Npy.read(path).toIntArray()).containsExactly(5, 6);
    }
    saved(matrix());
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theCallersOwnLockStopsNoAppend() throws IOException {
    Path path = saved(Tensors.of(new int[] {1}));
    try (FileChannel channel = FileChannel.open(path, WRITE)) {
      channel.lock();
      Npy.append(Tensors.of(new int[] {2}), path);
    }
    assertThat(Npy.read(path).toIntArray()).containsExactly(1, 2);
  }
}
