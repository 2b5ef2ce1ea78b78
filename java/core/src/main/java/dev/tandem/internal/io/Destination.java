package dev.tandem.internal.io;

import static java.nio.file.StandardOpenOption.APPEND;

import dev.tandem.internal.NativeOps;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileSystemLoopException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * What the path of a save leads to.
 *
 * @param file the end of its chain of links, which may not exist yet
 */
record Destination(Path file, Kind kind) {
  /** Linux follows no more. */
  private static final int MAX_LINKS = 40;

  enum Kind {
    /** A file, or none yet. Only this kind can be replaced. */
    FILE,
    /** A pipe or a device; or a folder, which refuses to be opened. */
    SPECIAL,
    /** Such as {@code /dev/stdout}. A file behind it is not ours to replace or truncate. */
    OWN_DESCRIPTOR,
    /** Such as {@code /proc/1/fd/1}. */
    FOREIGN_DESCRIPTOR
  }

  static Destination of(Path path) throws IOException {
    Path target = path.toAbsolutePath();
    for (int links = 0; links <= MAX_LINKS; links++) {
      String table = descriptorTable(target);
      if (table.equals("/dev/fd")) {
        return new Destination(target, Kind.OWN_DESCRIPTOR);
      } else if (table.matches("/proc/\\d+(/task/\\d+)?/fd")) {
        boolean own = Path.of(table).startsWith(Path.of("/proc/self").toRealPath());
        return new Destination(target, own ? Kind.OWN_DESCRIPTOR : Kind.FOREIGN_DESCRIPTOR);
      } else if (!Files.isSymbolicLink(target)) {
        boolean special = Files.exists(target) && !Files.isRegularFile(target);
        return new Destination(target, special ? Kind.SPECIAL : Kind.FILE);
      }
      target = target.resolveSibling(Files.readSymbolicLink(target));
    }
    throw new FileSystemLoopException(path.toString());
  }

  /** The real folder of a local file whose name could be a descriptor's, and else nothing. */
  private static String descriptorTable(Path file) throws IOException {
    Path folder = file.resolveSibling(".");
    return NativePaths.isLocal(file)
            && String.valueOf(file.getFileName()).matches("\\d{1,9}")
            && Files.isDirectory(folder)
        ? folder.toRealPath().toString()
        : "";
  }

  /** Opens what cannot be replaced. */
  OutputStream open() throws IOException {
    return switch (kind) {
      case FILE, SPECIAL -> Files.newOutputStream(file);
      case FOREIGN_DESCRIPTOR -> Files.newOutputStream(file, APPEND);
      case OWN_DESCRIPTOR -> new Descriptor(Integer.parseInt(String.valueOf(file.getFileName())));
    };
  }

  /** Opening its path anew would lose its position, and fail for a socket. It is never closed. */
  private static final class Descriptor extends OutputStream {
    private final int number;

    Descriptor(int number) {
      this.number = number;
      // What was printed before the save comes before it.
      if (number == 1 || number == 2) {
        (number == 1 ? System.out : System.err).flush();
      }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      byte[] part = Arrays.copyOfRange(bytes, offset, offset + length);
      Relay.blocking(Relay.of(() -> NativeOps.diskWriteToDescriptor(number, part)));
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }
  }
}
