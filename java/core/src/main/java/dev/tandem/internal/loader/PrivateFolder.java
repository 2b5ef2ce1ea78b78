package dev.tandem.internal.loader;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** Finds or makes a folder in which no other account can put or replace a file. */
final class PrivateFolder {
  private static final int WRITABLE_BY_OTHERS = 0022;
  private static final int STICKY = 01000;
  private static final int ROOT = 0;

  /** Elsewhere, on Windows, the home and temporary folders are the account's own. */
  private static final boolean UNIX =
      FileSystems.getDefault().supportedFileAttributeViews().contains("unix");

  private PrivateFolder() {}

  /** This account's folder under {@code parent}, which others must be unable to swap. */
  static Path in(Path parent) throws IOException {
    if (!parent.isAbsolute()) {
      throw new IOException("it is not an absolute path");
    }
    if (!Files.isDirectory(parent)) {
      create(parent);
    }
    Path real = parent.toRealPath();
    if (UNIX) {
      int self = userId();
      for (Path above = real; above != null; above = above.getParent()) {
        Access access = Access.of(above);
        boolean shared = (access.mode & WRITABLE_BY_OTHERS) != 0 && (access.mode & STICKY) == 0;
        if (shared || (access.owner != self && access.owner != ROOT)) {
          throw new IOException("other accounts can replace files in " + above);
        }
      }
    }
    return inTrusted(real);
  }

  /** This account's folder under a {@code parent} that the user chose, and so vouches for. */
  static Path inTrusted(Path parent) throws IOException {
    if (!UNIX) {
      return Files.createDirectories(parent.toAbsolutePath().resolve("tandem"));
    }
    int self = userId();
    Path folder = parent.toAbsolutePath().resolve("tandem-" + Integer.toUnsignedString(self));
    if (!Files.isDirectory(folder, NOFOLLOW_LINKS)) {
      if (!Files.isDirectory(parent)) {
        Files.createDirectories(parent);
      }
      create(folder);
    }
    Access access = Access.of(folder);
    if (access.owner != self
        || (access.mode & WRITABLE_BY_OTHERS) != 0
        || !Files.isDirectory(folder, NOFOLLOW_LINKS)) {
      throw new IOException(folder + " is not a folder that only this account can write");
    }
    return folder;
  }

  private static void create(Path folder) throws IOException {
    try {
      if (UNIX) {
        Files.createDirectory(
            folder,
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      } else {
        Files.createDirectory(folder);
      }
    } catch (FileAlreadyExistsException e) {
      // Another JVM was first. The caller checks what it made.
    }
  }

  /** The owner of what this process makes; {@code user.name} is only a guess at that. */
  private static int userId() throws IOException {
    Path process = Path.of("/proc/self");
    if (Files.isDirectory(process)) {
      return (Integer) Files.getAttribute(process, "unix:uid");
    }
    Path probe = Files.createTempFile("tandem", null);
    try {
      return Access.of(probe).owner;
    } finally {
      Files.delete(probe);
    }
  }

  private record Access(int owner, int mode) {
    static Access of(Path path) throws IOException {
      return new Access(
          (Integer) Files.getAttribute(path, "unix:uid", NOFOLLOW_LINKS),
          (Integer) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS));
    }
  }
}
