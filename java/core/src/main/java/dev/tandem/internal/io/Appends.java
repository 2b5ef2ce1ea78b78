package dev.tandem.internal.io;

import dev.tandem.Tensor;
import dev.tandem.internal.HeldFiles;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Adds rows to an npy file, which other threads and processes may be adding to as well. */
public final class Appends {
  private Appends() {}

  public static void append(Tensor rows, Path path) throws IOException {
    try {
      Destination destination = Destination.of(path);
      Path file = destination.file();
      HeldFiles.beforeSave(file);
      try (NameLock lock = NameLock.take(file)) {
        boolean done = false;
        while (!done) {
          FileVersion old = FileVersion.of(file);
          done =
              (old.size() > 0 && NativeFiles.append(rows, file))
                  || renew(rows, destination, old, lock);
        }
      }
    } catch (IOException failure) {
      HeldFiles.afterFailedSave();
      throw NativePaths.named(path, failure);
    }
  }

  /**
   * Makes the file, or writes it anew in a form that can grow. Returns false, with nothing changed,
   * if another process got there first.
   */
  private static boolean renew(Tensor rows, Destination destination, FileVersion old, NameLock lock)
      throws IOException {
    if (destination.kind() != Destination.Kind.FILE) {
      throw new IOException("rows can be appended only to a file, given by its own name");
    }
    Path file = destination.file();
    try (TemporaryFile fresh = TemporaryFile.replacing(file)) {
      List<Tensor> before = old.size() > 0 ? arraysOf(file) : List.of();
      try {
        if (before.size() > 1) {
          throw new FormatException("rows cannot be added to " + before.size() + " arrays");
        }
        List<Tensor> parts = new ArrayList<>(before);
        parts.add(rows);
        Sink.overwrite(
            fresh.path(), NativeFiles.writer(Format.NPY_ROWS, parts.toArray(new Tensor[0])));
      } finally {
        // Windows does not replace a file that is mapped.
        before.forEach(Tensor::close);
      }
      fresh.finish(file);
      lock.excludeProcesses();
      if (!old.isCurrent(file)) {
        return false;
      }
      fresh.moveTo(file);
    }
    TemporaryFile.syncFolderOf(file);
    return true;
  }

  /** The attempt to append to a local file has shown that it holds one. */
  private static List<Tensor> arraysOf(Path file) throws IOException {
    if (NativePaths.isLocalFile(file)) {
      return List.of(NativeFiles.map(Source.ofLocal(file), MapMode.READ_ONLY));
    }
    try (InputStream in = Files.newInputStream(file)) {
      return NativeFiles.readAll(in);
    }
  }
}
