package dev.tandem.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.IOException;
import java.net.URI;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.FileSystem;
import java.nio.file.FileSystemException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Where files go, and what is left when a save fails. */
@DisabledOnOs(
    value = OS.WINDOWS,
    disabledReason = "it needs a POSIX shell, permissions, links and pipes")
class SavingTest extends Fixtures {
  /** A limit on the size of files fails a write as a full disk does. */
  @Test
  void aFullDiskLeavesTheOldFileAndNoOther() throws Exception {
    // This JVM unpacks the library, which the limit would stop.
    matrix();
    Path large = sparseNpy(64 << 20);
    for (String name : List.of("old.npy", "old.npz")) {
      Path old = file(name, "old");
      List<String> command =
          new ArrayList<>(List.of("sh", "-c", "ulimit -f 2000; exec \"$@\"", "sh"));
      command.addAll(jar("convert", large, old));
      Process saving = new ProcessBuilder(command).redirectErrorStream(true).start();
      String output = new String(saving.getInputStream().readAllBytes(), UTF_8);
      assertThat(saving.waitFor()).isEqualTo(1);
      assertThat(output).contains(name, "File too large").hasLineCount(1);
      assertThat(old).hasContent("old");
    }
    assertThat(listing()).containsExactly("old.npy", "old.npz", "sparse.npy");
  }

  @Test
  void aMappingKeepsTheValuesThatASaveReplaces() throws IOException {
    Path path = folder.resolve("a.npy");
    Npy.write(matrix(), path);
    Tensor mapped = Npy.map(path);
    Npy.write(mapped.get("::-1, 0"), path);
    assertSame(mapped, matrix());
    assertThat(Npy.read(path).toIntArray()).containsExactly(4, 1);
  }

  @Test
  void keepsPermissionsAndLinks() throws IOException {
    Path target = file("target", "old");
    Files.setPosixFilePermissions(target, PosixFilePermissions.fromString("rw-rw----"));
    Path link = Files.createSymbolicLink(folder.resolve("link"), Path.of("target"));
    Npy.write(matrix(), link);
    assertThat(link).isSymbolicLink();
    assertSame(Npy.read(target), matrix());
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(target)))
        .isEqualTo("rw-rw----");

    Npy.write(matrix(), Files.createSymbolicLink(folder.resolve("dangling"), Path.of("new")));
    assertThat(Files.getPosixFilePermissions(folder.resolve("new")))
        .isEqualTo(Files.getPosixFilePermissions(file("usual", "")));
  }

  @Test
  void namesThePathThatCannotBeWritten() throws IOException {
    assertThatThrownBy(() -> Npy.write(matrix(), folder.resolve("no/a.npy")))
        .isInstanceOf(NoSuchFileException.class)
        .hasMessageContainingAll("a.npy", "folder");
    assertThatThrownBy(() -> Npy.write(matrix(), folder)).isInstanceOf(FileSystemException.class);
    Path loop = Files.createSymbolicLink(folder.resolve("loop"), Path.of("loop"));
    assertThatThrownBy(() -> Npy.write(matrix(), loop)).isInstanceOf(FileSystemException.class);
  }

  /** A URI gives the name's bytes in any locale: "é 値+😀%", and then one that is not UTF-8. */
  @Test
  void takesAnyName() throws IOException {
    for (String name : List.of("%C3%A9%20%E5%80%A4+%F0%9F%98%80%25", "%E9", "x".repeat(255))) {
      if (OS.MAC.isCurrentOs() && name.equals("%E9")) {
        continue;
      }
      Path path = Path.of(URI.create(folder.toUri() + name));
      Npy.write(matrix(), path);
      assertSame(Npy.read(Files.readAllBytes(path)), matrix());
      assertSame(Npy.map(path), matrix());
    }
  }

  @Test
  void worksOnAnotherFileSystem() throws IOException {
    try (FileSystem jar =
        FileSystems.newFileSystem(folder.resolve("a.jar"), Map.of("create", true))) {
      Path path = jar.getPath("données");
      Csv.write(matrix(), path);
      assertThat(Csv.read(path).toIntArray()).containsExactly(1, 2, 3, 4, 5, 6);
      Npz.write(Map.of("a", matrix()), path);
      try (Npz npz = Npz.open(path)) {
        assertSame(npz.map("a"), matrix());
      }
      Safetensors.writeSharded(Map.of("a", matrix(), "b", matrix()), Map.of(), 1, path);
      try (Safetensors checkpoint = Safetensors.open(path)) {
        assertSame(checkpoint.get("b"), matrix());
      }
      Npy.write(matrix().get(":1"), path);
      Npy.append(matrix().get("1:"), path);
      assertSame(Npy.map(path), matrix());
      assertThatThrownBy(() -> Npy.map(path, MapMode.READ_WRITE)).hasMessageContaining("default");
    }
  }

  @Test
  void writesThroughAPipe() throws Exception {
    Path pipe = folder.resolve("pipe");
    assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor()).isZero();
    FutureTask<Tensor> reading = new FutureTask<>(() -> Npy.read(pipe));
    new Thread(reading).start();
    Npy.write(matrix(), pipe);
    try (Tensor received = reading.get()) {
      assertSame(received, matrix());
    }
    assertThat(Files.isRegularFile(pipe)).isFalse();
  }

  /** The shell's own lines show that the descriptor's position and file are still its own. */
  @Test
  void writesToADescriptorAsItsOwnerWould() throws Exception {
    Npy.write(Tensors.of(new int[] {7}), folder.resolve("a.npy"));
    Files.createSymbolicLink(folder.resolve("link"), Path.of("/dev/stderr"));
    Map<String, String> expected = new HashMap<>();
    expected.put("\"$@\" /dev/stdout >> log", "old\n7\n");
    expected.put("{ echo a >&5; \"$@\" /dev/fd/5; echo b >&5; } 5> log", "a\n7\nb\n");
    expected.put("{ \"$@\" link; echo b >&2; } 2>> log", "old\n7\nb\n");
    expected.put("\"$@\" /dev/stdout | cat >> log", "old\n7\n");
    expected.put("! \"$@\" /dev/stdin < log", "old\n");
    if (OS.LINUX.isCurrentOs()) {
      expected.put("\"$@\" /proc/self/fd/5 5>> log", "old\n7\n");
      expected.put("exec 5>> log; \"$@\" /proc/$$/fd/5; echo b >&5", "old\n7\nb\n");
    }
    for (Map.Entry<String, String> script : expected.entrySet()) {
      Path log = file("log", "old\n");
      List<String> command = new ArrayList<>(List.of("sh", "-c", script.getKey(), "sh"));
      command.addAll(jar("convert", "--to", "csv", "a.npy"));
      assertThat(new ProcessBuilder(command).directory(folder.toFile()).start().waitFor()).isZero();
      assertThat(Files.readString(log)).as(script.getKey()).isEqualTo(script.getValue());
    }
    assertThat(listing()).containsExactly("a.npy", "link", "log");
  }

  @Test
  void savesWhatADeviceLastWrote() throws IOException {
    Tensor remote = Tensors.of(new float[6], 2, 3).to(Device.virtual(0)).assign(matrix());
    assertSame(Npy.read(written(out -> Npy.write(remote, out))), matrix());
  }
}
