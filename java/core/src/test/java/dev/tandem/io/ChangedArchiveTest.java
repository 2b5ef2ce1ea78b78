package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** An archive's file is changed while it is open. */
@DisabledOnOs(
    value = OS.WINDOWS,
    disabledReason = "it sets POSIX permissions, and moves and deletes a file that is open")
class ChangedArchiveTest extends Fixtures {
  private static final String NAME = "a.bin";

  enum Kind {
    SAFETENSORS,
    NPZ,
    COMPRESSED_NPZ,
    MODEL;

    byte[] holding(Tensor tensor) throws IOException {
      return written(
          out -> {
            switch (this) {
              case SAFETENSORS -> Safetensors.write(Map.of(NAME, tensor), out);
              case NPZ -> Npz.write(Map.of(NAME, tensor), out);
              case COMPRESSED_NPZ -> Npz.writeCompressed(Map.of(NAME, tensor), out);
              case MODEL -> {
                try (ZipOutputStream zip = new ZipOutputStream(out)) {
                  zip.putNextEntry(new ZipEntry(NAME));
                  Nd4jFormat.write(tensor, zip);
                }
              }
            }
          });
    }

    Archive open(Path path) throws IOException {
      return switch (this) {
        case SAFETENSORS -> Safetensors.open(path);
        case NPZ, COMPRESSED_NPZ -> Npz.open(path);
        case MODEL -> Nd4jFormat.openModel(path);
      };
    }
  }

  /** Some kernels' file times move only every 10 ms. */
  private static void awaitTick() throws InterruptedException {
    Thread.sleep(11);
  }

  private static void assertNoticed(Archive archive) {
    assertRefused(() -> archive.get(NAME), "has changed");
    assertRefused(() -> archive.map(NAME), "has changed");
    assertRefused(() -> archive.header(NAME), "has changed");
  }

  @ParameterizedTest
  @EnumSource
  void anOverwriteInPlaceIsNoticed(Kind kind) throws Exception {
    for (Tensor other : new Tensor[] {matrix().flip(), matrix().get("0"), matrix().tile(9, 9)}) {
      for (boolean keepsTime : new boolean[] {false, true}) {
        Path path = file("archive", kind.holding(matrix()));
        FileTime time = Files.getLastModifiedTime(path);
        try (Archive archive = kind.open(path)) {
          archive.map(NAME).close();
          awaitTick();
          Files.write(path, kind.holding(other));
          if (keepsTime) {
            Files.setLastModifiedTime(path, time);
          }
          assertNoticed(archive);
        }
      }
    }
  }

  @Test
  void soIsOneOfAShard() throws Exception {
    Path index = folder.resolve("m.json");
    Safetensors.writeSharded(Map.of(NAME, matrix()), Map.of(), 1, index);
    try (Archive archive = Safetensors.open(index)) {
      awaitTick();
      file("m-00001-of-00001.safetensors", Kind.SAFETENSORS.holding(matrix().flip()));
      assertNoticed(archive);
    }
  }

  @ParameterizedTest
  @EnumSource
  void whatLeavesTheContentAloneIsNoChange(Kind kind) throws Exception {
    Path path = file("archive", kind.holding(matrix()));
    Path other = folder.resolve("other");
    try (Archive archive = kind.open(path)) {
      awaitTick();
      Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwx------"));
      assertSame(archive.map(NAME), matrix());
      Files.createLink(other, path);
      assertSame(archive.map(NAME), matrix());
      Npy.write(matrix(), path);
      assertSame(archive.map(NAME), matrix());
      Files.delete(Files.move(other, folder.resolve("moved")));
      assertSame(archive.map(NAME), matrix());
      assertSame(archive.get(NAME), matrix());
      assertThat(archive.header(NAME).shape()).containsExactly(2, 3);
    }
  }
}
