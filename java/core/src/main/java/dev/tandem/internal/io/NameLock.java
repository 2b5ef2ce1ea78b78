package dev.tandem.internal.io;

import dev.tandem.internal.NativeOps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Makes writers of one name in a folder take turns. No file need have the name. A virtual thread
 * that waits for it gives up its carrier.
 */
final class NameLock implements AutoCloseable {
  private static final Lock TABLE = new ReentrantLock();

  /** For each name that is held, what its next writers wait on. */
  private static final Map<Path, Condition> HELD = new HashMap<>();

  private final Path name;
  private final Condition released = TABLE.newCondition();

  /** The backend's id of the lock file, or 0. */
  private long lockFile;

  private NameLock(Path name) {
    this.name = name;
  }

  /** Waits for this process's other threads, whatever the file system. */
  static NameLock take(Path file) throws IOException {
    Path name = file.toAbsolutePath();
    Path folder = name.getParent();
    if (folder != null && Files.isDirectory(folder)) {
      name = folder.toRealPath().resolve(name.getFileName());
    }
    NameLock lock = new NameLock(name);
    TABLE.lock();
    try {
      while (HELD.containsKey(name)) {
        HELD.get(name).awaitUninterruptibly();
      }
      HELD.put(name, lock.released);
    } finally {
      TABLE.unlock();
    }
    return lock;
  }

  /** Waits for other processes too, through a file that is there only while it is locked. */
  void excludeProcesses() throws IOException {
    if (lockFile == 0 && NativePaths.isLocal(name)) {
      byte[] path = NativePaths.bytesOf(companion(".lock"));
      lockFile = Relay.blocking(() -> NativeOps.diskLock(path));
    }
  }

  /** A hidden file that only the holder uses. Names that differ in case may be one file's. */
  Path companion(String suffix) {
    int hash = String.valueOf(name.getFileName()).toLowerCase(Locale.ROOT).hashCode();
    return name.resolveSibling(".tandem-" + Integer.toHexString(hash) + suffix);
  }

  @Override
  public void close() {
    try {
      if (lockFile != 0) {
        NativeOps.diskClose(lockFile);
      }
    } finally {
      TABLE.lock();
      try {
        HELD.remove(name);
        released.signalAll();
      } finally {
        TABLE.unlock();
      }
    }
  }
}
