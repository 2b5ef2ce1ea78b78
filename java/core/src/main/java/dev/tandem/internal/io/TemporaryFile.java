package dev.tandem.internal.io;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import dev.tandem.internal.NativeOps;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.AccessMode;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.jspecify.annotations.Nullable;

/**
 * A file that is written whole before it takes a user's name. Where it can, it has no name at all
 * until then, so that a killed process leaves nothing. Closing deletes it, unless it was moved.
 */
final class TemporaryFile implements AutoCloseable {
  /** Where files can be unnamed, leftovers are too rare to list a huge folder for. */
  private static final int BRIEF_SWEEP_NAMES = 4096;

  /** Its name, once it has one. */
  private final Path name;

  /** The backend's id of it while it has no name, and else 0. */
  private long unnamed;

  private boolean moved;

  private TemporaryFile(Path name, long unnamed) {
    this.name = name;
    this.unnamed = unnamed;
  }

  /** An empty file to replace {@code target}, if that may be replaced. */
  static TemporaryFile replacing(Path target) throws IOException {
    boolean exists = Files.exists(target);
    if (exists) {
      // A rename would go through a file that its owner has made read-only.
      target.getFileSystem().provider().checkAccess(target, AccessMode.WRITE);
      WritableMaps.checkReplaceable(target);
    }
    return beside(target, exists);
  }

  /** Only its owner may open a {@code secret} one, until it has an old file's permissions. */
  static TemporaryFile beside(Path target, boolean secret) throws IOException {
    Path name = target.resolveSibling(Leftovers.newName());
    if (!NativePaths.isLocal(target)) {
      return named(name, target, false);
    }
    Path folder = target.resolveSibling(".");
    long unnamed = NativeOps.diskCreateUnnamed(NativePaths.bytesOf(folder), secret);
    if (unnamed != 0) {
      Leftovers.sweep(folder, BRIEF_SWEEP_NAMES);
      return new TemporaryFile(name, unnamed);
    }
    Leftovers.sweep(folder, Integer.MAX_VALUE);
    return named(name, target, secret && !WindowsAttributes.apply());
  }

  private static TemporaryFile named(Path name, Path target, boolean secret) throws IOException {
    try {
      if (secret) {
        Files.createFile(
            name,
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
      } else {
        Files.createFile(name);
      }
      return new TemporaryFile(name, 0);
    } catch (NoSuchFileException failure) {
      throw new NoSuchFileException(target.toString(), null, "its folder does not exist");
    } catch (AccessDeniedException failure) {
      throw new AccessDeniedException(target.toString(), null, "its folder is not writable");
    }
  }

  /** Where to write it. */
  Path path() {
    return unnamed == 0 ? name : Path.of(NativeOps.diskUnnamedPath(unnamed));
  }

  /** Gives it the permissions and attributes of {@code old}, if that exists, and syncs it. */
  void finish(@Nullable Path old) throws IOException {
    if (NativePaths.isLocal(name)) {
      if (old != null && WindowsAttributes.apply()) {
        WindowsAttributes.copy(old, name);
      }
      NativeOps.diskFinish(
          NativePaths.bytesOf(path()), old == null ? new byte[0] : NativePaths.bytesOf(old));
    }
  }

  /** Gives it a temporary name, so that it takes no descriptor. */
  void giveName() throws IOException {
    if (unnamed != 0) {
      NativeOps.diskLink(unnamed, NativePaths.bytesOf(name));
      release();
    }
  }

  /** Renames it in one step. After a power cut it keeps the name only if the folder was synced. */
  void moveTo(Path target) throws IOException {
    giveName();
    WritableMaps.replace(target, () -> rename(target));
    moved = true;
  }

  private void rename(Path target) throws IOException {
    try {
      Files.move(name, target, ATOMIC_MOVE, REPLACE_EXISTING);
    } catch (AtomicMoveNotSupportedException unsupported) {
      Files.move(name, target, REPLACE_EXISTING);
    }
  }

  static void syncFolderOf(Path file) {
    if (NativePaths.isLocal(file)) {
      NativeOps.diskSyncFolder(NativePaths.bytesOf(file.resolveSibling(".")));
    }
  }

  @Override
  public void close() {
    if (unnamed != 0) {
      release();
    } else if (!moved) {
      try {
        Files.deleteIfExists(name);
      } catch (IOException inUse) {
        // The save has a failure of its own to report, and a later process sweeps the folder.
      }
    }
  }

  private void release() {
    NativeOps.diskClose(unnamed);
    unnamed = 0;
  }
}
