package dev.tandem.internal.loader;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;

/** Unpacked copies of the library in one private folder, which many JVMs may use at once. */
final class LibraryCache {
  private static final String PREFIX = "library-";

  /** How many copies of other builds stay, for programs that use other versions of Tandem. */
  private static final int OTHERS_KEPT = 4;

  /** A JVM may take a file lock only once, and only an interned string spans its class loaders. */
  private static final Object JVM_LOCK = "dev.tandem.internal.LibraryCache";

  private final Path folder;
  private final BundledLibrary library;

  LibraryCache(Path folder, BundledLibrary library) {
    this.folder = folder;
    this.library = library;
  }

  /** Returns a whole, checked copy of the library, unpacking it if it is missing or damaged. */
  Path file(int copy) throws IOException {
    Path file = folder.resolve(PREFIX + library.digest() + "-" + copy + "-" + library.name());
    if (library.matches(file.toFile())) {
      return file;
    }
    // A pending interrupt would close the channel, and leave Tandem unusable for the JVM's life.
    boolean interrupted = Thread.interrupted();
    synchronized (JVM_LOCK) {
      try (FileChannel lock = FileChannel.open(folder.resolve("lock"), CREATE, WRITE)) {
        lock.lock();
        if (!library.matches(file.toFile())) {
          removeOldBuilds();
          unpack(file);
        }
      } finally {
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }
    return file;
  }

  /** The partial file has one name, so a killed JVM leaves nothing that the next does not reuse. */
  private void unpack(Path file) throws IOException {
    Path partial = folder.resolve("partial");
    try {
      try (InputStream in = library.open();
          OutputStream out = new FileOutputStream(partial.toFile())) {
        in.transferTo(out);
      }
      if (!library.matches(partial.toFile())) {
        throw new IOException("the library in the jar is damaged; was it filtered as text?");
      }
      Files.move(partial, file, ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private void removeOldBuilds() {
    File[] files = folder.toFile().listFiles();
    if (files == null || files.length <= OTHERS_KEPT) {
      return;
    }
    Arrays.stream(files)
        .filter(file -> file.getName().startsWith(PREFIX))
        .filter(file -> !file.getName().contains(library.digest()))
        .sorted(Comparator.comparingLong(File::lastModified).reversed())
        .skip(OTHERS_KEPT)
        // Windows refuses to delete a library in use, which is as it should be.
        .forEach(File::delete);
  }
}
