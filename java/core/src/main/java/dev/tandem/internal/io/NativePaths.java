package dev.tandem.internal.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tandem.io.FormatException;
import java.io.File;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.FileSystemException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;

/** Paths as native code opens them. */
public final class NativePaths {
  private NativePaths() {}

  static boolean isLocal(Path path) {
    return path.getFileSystem().equals(FileSystems.getDefault());
  }

  /** Whether native code can open the path and seek in it, as it cannot in a pipe or a jar. */
  public static boolean isLocalFile(Path path) {
    return isLocal(path) && Files.isRegularFile(path);
  }

  static byte[] bytesOf(Path path) {
    if (File.separatorChar != '/') {
      return path.toAbsolutePath().toString().getBytes(UTF_8);
    }
    // The URI has the name's own bytes. Its string depends on the locale, and can lose some.
    String escaped = path.toUri().getRawPath().replace("+", "%2B");
    return URLDecoder.decode(escaped, ISO_8859_1).getBytes(ISO_8859_1);
  }

  /** Adds the file's name to a failure that native code or a stream reported without it. */
  public static IOException named(Path path, IOException failure) {
    IOException named;
    if (failure instanceof FormatException) {
      named = new FormatException(path + ": " + failure.getMessage());
    } else if (failure.getClass() == IOException.class) {
      named = new FileSystemException(path.toString(), null, failure.getMessage());
    } else {
      return failure;
    }
    named.setStackTrace(failure.getStackTrace());
    return failure.getCause() == null ? named : (IOException) named.initCause(failure.getCause());
  }
}
