package dev.tandem.internal.io;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What changes when a file is made, replaced or written to. A missing file has a size of -1. */
record FileVersion(@Nullable Object key, @Nullable FileTime modified, long size) {
  static FileVersion of(Path path) throws IOException {
    try {
      BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
      return new FileVersion(file.fileKey(), file.lastModifiedTime(), file.size());
    } catch (NoSuchFileException missing) {
      return new FileVersion(null, null, -1);
    }
  }

  boolean isCurrent(Path path) throws IOException {
    // A record's own equals would add tens of milliseconds to the first open of a checkpoint.
    FileVersion now = of(path);
    return Objects.equals(key, now.key)
        && Objects.equals(modified, now.modified)
        && size == now.size;
  }
}
