package dev.tandem.internal.loader;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BundledLibraryTest {
  @Test
  void theAdviceNamesMuslOnlyWhereItsLoaderIs(@TempDir Path loaders) throws IOException {
    assertThat(BundledLibrary.platformAdvice(loaders.toFile())).doesNotContain("musl");
    Files.createFile(loaders.resolve("ld-musl-x86_64.so.1"));
    Files.createFile(loaders.resolve("ld-musl-aarch64.so.1"));
    assertThat(BundledLibrary.platformAdvice(loaders.toFile()))
        .contains(" with musl, and the jar supports", "-Dtandem.library=");
  }
}
