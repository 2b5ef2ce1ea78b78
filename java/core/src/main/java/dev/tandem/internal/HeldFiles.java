package dev.tandem.internal;

import dev.tandem.Tensor;
import dev.tandem.internal.lifetime.Cleanables;
import dev.tandem.internal.lifetime.Collector;
import dev.tandem.internal.lifetime.Headroom;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The files that mapped tensors and archives keep open. An abandoned one takes next to no memory,
 * so no limit would prompt a collection. It does keep a mapping or a descriptor, and the disk space
 * of a file that has been replaced or deleted.
 */
public final class HeldFiles {
  /** Replaced files may take this much of a disk, and at most a quarter of what is free. */
  private static final long MOST_REPLACED_BYTES = 256L << 20;

  // How many looks at files a call pays for. Few files are surveyed at each large map or save.
  private static final int LOOKS_PER_SMALL_MAP = 2;
  private static final int LOOKS_PER_LARGE_MAP = 16;
  private static final int LOOKS_PER_SAVE = 64;
  private static final long LARGE_BYTES = 256 << 10;

  private static final boolean WINDOWS = File.separatorChar == '\\';

  /** By handle. Those that have ended stay until the next survey, so a close costs nothing. */
  private static final Map<Long, Held> HELD = new ConcurrentHashMap<>();

  private static final Headroom MAPPINGS =
      new Headroom(NativeOps::mappingsLeft, HeldFiles::reclaim);
  private static final Headroom DESCRIPTORS =
      new Headroom(NativeOps::descriptorsLeft, HeldFiles::reclaim);

  /** A survey looks at every file, so it waits until calls have paid for that. */
  private static final AtomicLong LOOKS_UNTIL_SURVEY = new AtomicLong();

  /** The replaced files that were held at the last collection, and prompt no other. */
  private static volatile Set<Held> known = Set.of();

  private static volatile boolean saveFailed;

  /**
   * {@code key} tells the file from another that takes its name, where the system has such keys.
   */
  private record Held(Path path, @Nullable Object key, long bytes) {
    static @Nullable Held at(Path path) {
      try {
        BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
        return new Held(path, file.fileKey(), file.size());
      } catch (IOException gone) {
        return null;
      }
    }

    boolean isSameFile(@Nullable Held other) {
      return other != null
          && Objects.equals(key, other.key)
          && (key != null || path.toAbsolutePath().equals(other.path.toAbsolutePath()));
    }

    boolean isReplaced() {
      return !isSameFile(at(path));
    }

    long freeBytes() {
      Path folder = path.toAbsolutePath().getParent();
      while (folder != null && Files.notExists(folder)) {
        folder = folder.getParent();
      }
      return folder == null ? Long.MAX_VALUE : folder.toFile().getUsableSpace();
    }
  }

  private HeldFiles() {}

  /** Call it before a file is opened for any reason. */
  public static void beforeOpen() {
    if (!HELD.isEmpty()) {
      // With none left the open fails by itself, and that harms nothing.
      DESCRIPTORS.makeRoom();
    }
  }

  /** Call it before a file is mapped. The JVM would abort if it were left no mapping. */
  public static void beforeMap() throws IOException {
    if (!MAPPINGS.makeRoom()) {
      throw new IOException(
          "the process is near its limit of mappings: close mapped tensors, or raise"
              + " vm.max_map_count");
    }
  }

  /** Notes that a tensor may be a mapping of a file, and returns it. */
  public static Tensor mapped(Tensor tensor, Path path) {
    add(Internals.owner(tensor).identity(), path);
    return tensor;
  }

  /** Notes that a handle keeps a file open. */
  static void add(long handle, Path path) {
    if (path.getFileSystem().provider().getScheme().equals("file")) {
      Held file = Held.at(path);
      HELD.put(handle, file != null ? file : new Held(path, null, 0));
      boolean isLarge = file != null && file.bytes >= LARGE_BYTES;
      if (isSurveyDue(isLarge ? LOOKS_PER_LARGE_MAP : LOOKS_PER_SMALL_MAP)) {
        survey(null, false);
      }
    }
  }

  /** Notes that {@code handle} keeps the file that {@code source} keeps, if there is one. */
  public static void share(long handle, long source) {
    Held file = HELD.get(source);
    if (file != null) {
      HELD.put(handle, file);
      if (isSurveyDue(LOOKS_PER_SMALL_MAP)) {
        survey(null, false);
      }
    }
  }

  /** Call it before a save to {@code path}, which needs a descriptor and room on the disk. */
  public static void beforeSave(Path path) {
    if (!HELD.isEmpty()) {
      beforeOpen();
      boolean failed = saveFailed;
      saveFailed = false;
      if (isSurveyDue(LOOKS_PER_SAVE) || failed) {
        survey(Held.at(path), failed);
      }
    }
  }

  /** A full disk is a likely cause, so the next save first frees all that it can. */
  public static void afterFailedSave() {
    saveFailed = true;
  }

  static boolean isHeldBy(long handle) {
    return HELD.containsKey(handle);
  }

  private static boolean isSurveyDue(int looks) {
    return LOOKS_UNTIL_SURVEY.addAndGet(-looks) <= 0;
  }

  private static boolean reclaim() {
    return !HELD.isEmpty() && Collector.reclaim(HELD::containsKey);
  }

  /**
   * Collects if abandoned handles may keep much of a disk, or may be in the way of a save.
   *
   * @param target the file that a save is about to replace
   * @param desperate whether any replaced file is worth a collection
   */
  private static void survey(@Nullable Held target, boolean desperate) {
    // Other threads need not begin the same survey.
    LOOKS_UNTIL_SURVEY.set(HELD.size());
    HELD.keySet().removeIf(handle -> !NativeOps.isOpen(handle));
    LOOKS_UNTIL_SURVEY.set(Math.max(HELD.size(), LOOKS_PER_LARGE_MAP));
    Set<Held> suspects = outsideScopes();
    // Windows replaces no file that is mapped.
    boolean inTheWay = WINDOWS && suspects.stream().anyMatch(file -> file.isSameFile(target));
    suspects.removeIf(file -> !file.isReplaced());
    if (inTheWay || (!suspects.isEmpty() && (desperate || takeTooMuch(suspects, target)))) {
      Collector.collectNow();
      suspects.retainAll(outsideScopes());
    } else {
      // A new file can get the key of one that has gone.
      suspects.retainAll(known);
    }
    known = suspects;
  }

  /** The files that a collection could let go. */
  private static Set<Held> outsideScopes() {
    Set<Held> files = new HashSet<>();
    HELD.forEach(
        (handle, file) -> {
          if (Cleanables.has(handle)) {
            files.add(file);
          }
        });
    return files;
  }

  private static boolean takeTooMuch(Set<Held> replaced, @Nullable Held target) {
    if (target != null && target.freeBytes() < 2 * target.bytes) {
      return true;
    }
    Set<Held> old = known;
    long bytes = 0;
    Held largest = null;
    for (Held file : replaced) {
      if (!old.contains(file)) {
        bytes += file.bytes;
        largest = largest == null || file.bytes > largest.bytes ? file : largest;
      }
    }
    return largest != null && bytes > Math.min(MOST_REPLACED_BYTES, largest.freeBytes() / 4);
  }
}
