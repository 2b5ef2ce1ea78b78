package dev.tandem.internal.loader;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class PlatformTest {
  @TempDir Path root;

  @ParameterizedTest
  @CsvSource({
    "Linux, amd64, linux-x86_64",
    "Linux, aarch64, linux-aarch64",
    "Mac OS X, x86_64, macos-x86_64",
    "Mac OS X, aarch64, macos-aarch64",
    "Windows 11, amd64, windows-x86_64",
    "Windows Server 2025, amd64, windows-x86_64",
  })
  void namesEachSystem(String name, String arch, String platform) {
    assertThat(Platform.of(name, arch, root.toFile())).isEqualTo(platform).isIn(Platform.RELEASED);
  }

  @ParameterizedTest
  @CsvSource({
    "/lib/ld-musl-x86_64.so.1, linux-x86_64-musl",
    "/lib/ld-musl-x86_64.so.1 (deleted), linux-x86_64-musl",
    "/usr/lib/x86_64-linux-musl/libc.so, linux-x86_64-musl",
    "/usr/lib/libc.so (deleted), linux-x86_64-musl",
    "/usr/lib/x86_64-linux-gnu/libc.so.6, linux-x86_64",
    "/usr/glibc-compat/lib/libc-2.17.so, linux-x86_64",
  })
  void followsTheMappedLibraryWhereMuslIsInstalled(String mapped, String platform)
      throws IOException {
    write("lib/ld-musl-x86_64.so.1", "");
    write("proc/self/maps", "7f00-7f10 r-xp 00000000 fe:00 12   " + mapped + "\n");
    assertThat(Platform.of("Linux", "amd64", root.toFile())).isEqualTo(platform);
  }

  @Test
  void followsTheInstalledLoaderWithoutProc() throws IOException {
    write("lib/ld-musl-aarch64.so.1", "");
    assertThat(Platform.of("Linux", "aarch64", root.toFile())).isEqualTo("linux-aarch64-musl");
    assertThat(Platform.of("Linux", "amd64", root.toFile())).isEqualTo("linux-x86_64");
  }

  private void write(String name, String text) throws IOException {
    Path file = root.resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, text);
  }
}
