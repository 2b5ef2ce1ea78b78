package dev.tandem.internal.io;

import dev.tandem.internal.HeldFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** What native code writes to: a temporary file that will replace the user's, or a stream. */
public final class Sink {
  final Object place;

  /** Writes something to a sink. */
  public interface Writer {
    void write(Sink sink) throws IOException;
  }

  /** Writes something to a stream. */
  public interface StreamWriter {
    void write(OutputStream out) throws IOException;
  }

  private interface FileWriter {
    void write(Path file) throws IOException;
  }

  private Sink(Object place) {
    this.place = place;
  }

  public static Sink of(OutputStream out) {
    return new Sink(Objects.requireNonNull(out, "the stream is null"));
  }

  /** Writes to a stream and flushes it. */
  public static void write(OutputStream out, Writer writer) throws IOException {
    writer.write(of(out));
    out.flush();
  }

  /** Replaces the file at {@code path} with a whole new one, or leaves it as it was. */
  public static void save(Path path, Writer writer) throws IOException {
    replace(path, file -> overwrite(file, writer), out -> write(out, writer));
  }

  /** As {@link #save}, for bytes that come from Java. */
  public static void saveStream(Path path, StreamWriter writer) throws IOException {
    replace(path, file -> stream(file, writer), writer);
  }

  /** Writes to an empty file or a pipe, with no sync and no rename. */
  public static void overwrite(Path file, Writer writer) throws IOException {
    if (NativePaths.isLocalFile(file)) {
      writer.write(new Sink(NativePaths.bytesOf(file)));
    } else {
      stream(file, out -> write(out, writer));
    }
  }

  private static void stream(Path file, StreamWriter writer) throws IOException {
    try (OutputStream out = Files.newOutputStream(file)) {
      writer.write(out);
    }
  }

  private static void replace(Path path, FileWriter writer, StreamWriter direct)
      throws IOException {
    HeldFiles.beforeSave(path);
    try {
      Destination destination = Destination.of(path);
      if (destination.kind() == Destination.Kind.FILE) {
        replaceFile(destination.file(), writer);
      } else {
        try (OutputStream out = destination.open()) {
          direct.write(out);
        }
      }
    } catch (IOException failure) {
      HeldFiles.afterFailedSave();
      throw NativePaths.named(path, failure);
    }
  }

  private static void replaceFile(Path target, FileWriter writer) throws IOException {
    try (TemporaryFile fresh = TemporaryFile.replacing(target)) {
      writer.write(fresh.path());
      fresh.finish(target);
      fresh.moveTo(target);
    }
    TemporaryFile.syncFolderOf(target);
  }
}
