package dev.tandem.internal.io;

import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Collector;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Keeps saves from replacing a file that is mapped for writing, whose writes would then be lost.
 */
final class WritableMaps {
  /** Renames share it and a new mapping excludes them, so none comes between check and rename. */
  private static final ReadWriteLock RENAMING = new ReentrantReadWriteLock();

  private WritableMaps() {}

  /** Makes a writable mapping. */
  static <T> T map(Relay.Call<T> map) throws IOException {
    return holding(RENAMING.writeLock(), map);
  }

  /** Refuses a save before it has written anything, unless the mapping was only abandoned. */
  static void checkReplaceable(Path file) throws IOException {
    if (isMapped(file)) {
      Collector.collectAll();
      checkNotMapped(file);
    }
  }

  /** Runs a rename onto {@code file}, unless that has been mapped meanwhile. */
  static void replace(Path file, Relay.Action rename) throws IOException {
    holding(
        RENAMING.readLock(),
        Relay.of(
            () -> {
              checkNotMapped(file);
              rename.run();
            }));
  }

  private static void checkNotMapped(Path file) throws IOException {
    if (isMapped(file)) {
      throw new IOException(
          "it is mapped READ_WRITE, and writes to that tensor would be lost if it were replaced:"
              + " close the tensor and its views first, or save under another name");
    }
  }

  private static boolean isMapped(Path file) {
    return NativePaths.isLocalFile(file)
        && NativeOps.diskIsMappedForWriting(NativePaths.bytesOf(file));
  }

  private static <T> T holding(Lock lock, Relay.Call<T> call) throws IOException {
    lock.lock();
    try {
      return call.run();
    } finally {
      lock.unlock();
    }
  }
}
