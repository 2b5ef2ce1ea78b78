package dev.tandem.internal.io;

import dev.tandem.internal.HeldFiles;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** What native code reads from: the bytes of a path that it opens itself, or a stream. */
public final class Source {
  private static final long UNKNOWN = -1;

  final Object place;
  final long length;

  /** Reads something from a source. */
  public interface Reader<T> {
    T read(Source source) throws IOException;
  }

  private Source(Object place, long length) {
    this.place = place;
    this.length = length;
  }

  public static Source of(InputStream in) {
    return new Source(checked(in), UNKNOWN);
  }

  public static Source of(byte[] bytes) {
    return new Source(new ByteArrayInputStream(bytes), bytes.length);
  }

  /** A file of the default file system. */
  static Source ofLocal(Path file) {
    return new Source(NativePaths.bytesOf(file), UNKNOWN);
  }

  /** Refuses the null that {@code getResourceAsStream} gives for a wrong name. */
  public static InputStream checked(InputStream in) {
    return Objects.requireNonNull(in, "the stream is null, as for a resource that was not found");
  }

  /** Runs {@code reader} on a path of any file system, and names the path in its failures. */
  public static <T> T read(Path path, Reader<T> reader) throws IOException {
    HeldFiles.beforeOpen();
    try {
      if (NativePaths.isLocalFile(path)) {
        // Java's exception for a missing permission is the one that users can catch by type.
        path.getFileSystem().provider().checkAccess(path, AccessMode.READ);
        return reader.read(ofLocal(path));
      }
      try (InputStream in = Files.newInputStream(path)) {
        return reader.read(new Source(in, Files.isRegularFile(path) ? Files.size(path) : UNKNOWN));
      }
    } catch (IOException failure) {
      throw NativePaths.named(path, failure);
    }
  }
}
