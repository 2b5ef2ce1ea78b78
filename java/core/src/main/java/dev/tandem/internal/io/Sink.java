package dev.tandem.internal.io;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.AccessMode;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.FileSystemException;
import java.nio.file.FileSystemLoopException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/** What native code writes to: a temporary file that will replace the user's, or a stream. */
public final class Sink {
  /** Linux follows no more. */
  private static final int MAX_LINKS = 40;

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
    replace(path, file -> overwrite(file, writer));
  }

  /** As {@link #save}, for bytes that come from Java. */
  public static void saveStream(Path path, StreamWriter writer) throws IOException {
    replace(path, file -> stream(file, writer));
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

  private static void replace(Path path, FileWriter writer) throws IOException {
    try {
      if (Files.exists(path) && !Files.isRegularFile(path)) {
        // A pipe or a device cannot be replaced, and a folder refuses to be opened.
        writer.write(path);
      } else {
        replaceFile(withoutLinks(path), writer);
      }
    } catch (IOException failure) {
      throw NativePaths.named(path, failure);
    }
  }

  private static void replaceFile(Path target, FileWriter writer) throws IOException {
    boolean local = NativePaths.isLocal(target);
    boolean exists = Files.exists(target);
    if (exists) {
      // A rename would go through a file that its owner has made read-only.
      target.getFileSystem().provider().checkAccess(target, AccessMode.WRITE);
    }
    boolean inherits = exists && local && posix(target) != null;
    Path temporary = createBeside(target, inherits);
    try {
      writer.write(temporary);
      if (local) {
        try (FileChannel channel = FileChannel.open(temporary, WRITE)) {
          if (inherits) {
            inherit(posix(target).readAttributes(), posix(temporary));
          }
          channel.force(true);
        }
      }
      rename(temporary, target);
    } catch (IOException | RuntimeException | Error failure) {
      try {
        Files.deleteIfExists(temporary);
      } catch (IOException another) {
        failure.addSuppressed(another);
      }
      throw failure;
    }
    if (local) {
      syncFolder(target.resolveSibling("."));
    }
  }

  /** The file that a chain of links ends at, though it may not exist yet. */
  private static Path withoutLinks(Path path) throws IOException {
    Path target = path.toAbsolutePath();
    for (int links = 0; Files.isSymbolicLink(target); links++) {
      if (links == MAX_LINKS) {
        throw new FileSystemLoopException(path.toString());
      }
      target = target.resolveSibling(Files.readSymbolicLink(target));
    }
    return target;
  }

  private static Path createBeside(Path target, boolean secret) throws IOException {
    String random = Long.toHexString(ThreadLocalRandom.current().nextLong());
    Path temporary = target.resolveSibling(".tandem-" + random + ".tmp");
    try {
      // Until it has the old file's permissions, only its owner may open it.
      return secret
          ? Files.createFile(
              temporary,
              PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))
          : Files.createFile(temporary);
    } catch (NoSuchFileException failure) {
      throw new NoSuchFileException(target.toString(), null, "its folder does not exist");
    } catch (AccessDeniedException failure) {
      throw new AccessDeniedException(target.toString(), null, "its folder is not writable");
    }
  }

  private static PosixFileAttributeView posix(Path file) {
    return Files.getFileAttributeView(file, PosixFileAttributeView.class);
  }

  private static void inherit(PosixFileAttributes old, PosixFileAttributeView fresh)
      throws IOException {
    try {
      fresh.setPermissions(old.permissions());
      fresh.setGroup(old.group());
      fresh.setOwner(old.owner());
    } catch (FileSystemException refused) {
      // Only root can give a file away, and some volumes keep no owners or permissions.
    }
  }

  private static void rename(Path temporary, Path target) throws IOException {
    try {
      Files.move(temporary, target, ATOMIC_MOVE, REPLACE_EXISTING);
    } catch (AtomicMoveNotSupportedException unsupported) {
      Files.move(temporary, target, REPLACE_EXISTING);
    }
  }

  private static void syncFolder(Path folder) {
    try (FileChannel channel = FileChannel.open(folder, READ)) {
      channel.force(true);
    } catch (IOException unsupported) {
      // Windows cannot open a folder. After a power cut the name then has the old file or the new.
    }
  }
}
