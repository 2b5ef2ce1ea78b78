package dev.tandem.internal.io;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.tandem.internal.NativeOps;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Deletes the temporary files of saves that were killed. A name says which process made it. A lock
 * could not, since some shared file systems keep each machine's locks to itself.
 */
final class Leftovers {
  private static final String PREFIX = ".tandem-";
  private static final Pattern NAME =
      Pattern.compile("\\.tandem-(?:(\\p{XDigit}+)-(\\d{1,18})-)?\\p{XDigit}{1,16}\\.tmp");

  /** The same for processes that can see each other's ids. */
  private static final String MACHINE = machine();

  /** A file whose maker cannot be seen from here is abandoned once it is unchanged for so long. */
  private static final Duration PATIENCE = Duration.ofHours(1);

  /** A larger folder is listed only every so many saves, lest filling it take quadratic time. */
  private static final int NAMES_PER_SAVE = 64;

  private static final int MAX_FOLDERS = 4096;

  /** How many saves are yet to skip each large folder. */
  private static final Map<Path, Integer> SKIPS = new ConcurrentHashMap<>();

  private Leftovers() {}

  static String newName() {
    String random = Long.toHexString(ThreadLocalRandom.current().nextLong());
    return PREFIX + MACHINE + "-" + ProcessHandle.current().pid() + "-" + random + ".tmp";
  }

  /** Looks at up to {@code mostNames}. It never fails: what it cannot delete costs only space. */
  static void sweep(Path folder, int mostNames) {
    if (SKIPS.computeIfPresent(folder, (key, left) -> left > 0 ? left - 1 : null) != null) {
      return;
    }
    int names = 0;
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
      for (Path file : files) {
        deleteIfAbandoned(file);
        if (++names == mostNames) {
          break;
        }
      }
    } catch (IOException | DirectoryIteratorException unreadable) {
      // The save says what is wrong with the folder, if it matters.
    }
    if (names >= NAMES_PER_SAVE) {
      if (SKIPS.size() >= MAX_FOLDERS) {
        SKIPS.clear();
      }
      SKIPS.put(folder, names / NAMES_PER_SAVE);
    }
  }

  private static void deleteIfAbandoned(Path file) {
    String text = String.valueOf(file.getFileName());
    if (!text.startsWith(PREFIX)) {
      return;
    }
    try {
      Matcher name = NAME.matcher(text);
      if (name.matches() && isAbandoned(file, name)) {
        Files.delete(file);
      }
    } catch (IOException notOurs) {
      // It is another user's, or it has just been renamed.
    }
  }

  private static boolean isAbandoned(Path file, Matcher name) throws IOException {
    if (MACHINE.equals(name.group(1))) {
      return ProcessHandle.of(Long.parseLong(name.group(2))).isEmpty();
    }
    Instant changed = Files.getLastModifiedTime(file, NOFOLLOW_LINKS).toInstant();
    return changed.plus(PATIENCE).isBefore(Instant.now());
  }

  /** On Linux, containers and machines may share a host name, but not a boot and a namespace. */
  private static String machine() {
    String processes;
    try {
      processes =
          Files.readAllLines(Path.of("/proc/sys/kernel/random/boot_id")).toString()
              + Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
    } catch (IOException notLinux) {
      processes = Arrays.toString(NativeOps.diskHostName());
    }
    return Integer.toHexString(processes.hashCode());
  }
}
