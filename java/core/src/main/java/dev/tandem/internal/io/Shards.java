package dev.tandem.internal.io;

import dev.tandem.Tensor;
import dev.tandem.internal.HeldFiles;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** A checkpoint in several safetensors files, and the JSON index that says which has what. */
public final class Shards {
  private static final String SUFFIX = ".safetensors";

  /** A shard takes a descriptor until it has a name. */
  private static final int MAX_UNNAMED_SHARDS = 128;

  private Shards() {}

  /** Whether the file is JSON. A safetensors file starts with a length, whose high bytes are 0. */
  public static boolean isIndex(Path path) throws IOException {
    if (!Files.isRegularFile(path)) {
      return false;
    }
    try (InputStream in = Files.newInputStream(path)) {
      byte[] start = in.readNBytes(Long.BYTES);
      return start.length == Long.BYTES && start[0] == '{' && start[Long.BYTES - 1] != 0;
    }
  }

  /**
   * Opens the shards of one version of the index. A save meanwhile deletes those of the old one,
   * and the save after it may use their names again.
   */
  public static List<NativeArchive> open(Path index) throws IOException {
    while (true) {
      FileVersion version = FileVersion.of(index);
      List<NativeArchive> shards = new ArrayList<>();
      boolean whole = false;
      try {
        openInto(shards, index);
        whole = version.isCurrent(index);
        if (whole) {
          return shards;
        }
      } catch (IOException failure) {
        if (version.isCurrent(index)) {
          throw failure;
        }
      } finally {
        if (!whole) {
          shards.forEach(NativeArchive::close);
        }
      }
    }
  }

  /** Opens every shard, and checks that together they hold just what the index says. */
  private static void openInto(List<NativeArchive> shards, Path index) throws IOException {
    Map<String, String> unseen = Source.read(index, NativeFiles::readShardIndex);
    for (String shard : new TreeSet<>(unseen.values())) {
      NativeArchive file = NativeArchive.open(Format.SAFETENSORS, beside(index, shard));
      shards.add(file);
      for (String name : file.names()) {
        if (!unseen.remove(name, shard)) {
          throw new FormatException(
              index + ": " + shard + " holds '" + name + "', which the index does not put there");
        }
      }
    }
    if (!unseen.isEmpty()) {
      Map.Entry<String, String> lost = unseen.entrySet().iterator().next();
      throw new FormatException(index + ": " + lost.getValue() + " lacks '" + lost.getKey() + "'");
    }
  }

  /** An index cannot lead out of its own folder. */
  static Path beside(Path index, String shard) throws FormatException {
    try {
      if (!shard.matches("(?s)\\.{0,2}|.*[/\\\\:].*")) {
        return index.resolveSibling(shard);
      }
    } catch (InvalidPathException invalid) {
      throw new FormatException(index + ": " + invalid.getMessage());
    }
    throw new FormatException(index + ": the shard '" + shard + "' is not a plain file name");
  }

  public static void write(
      Map<String, Tensor> tensors, Map<String, String> metadata, Path index, long maxShardBytes)
      throws IOException {
    if (maxShardBytes <= 0) {
      throw new IllegalArgumentException("maxShardBytes must be positive, not " + maxShardBytes);
    }
    String stem = String.valueOf(index.getFileName());
    stem =
        stem.replaceFirst("(\\.safetensors)?(\\.index)?(\\.json)?$", "").replaceAll("[\\\\:]", "_");
    List<Map<String, Tensor>> groups = group(tensors, maxShardBytes);
    HeldFiles.beforeSave(index);
    List<TemporaryFile> shards = new ArrayList<>();
    try {
      boolean replaces = Files.isRegularFile(index);
      for (Map<String, Tensor> group : groups) {
        TemporaryFile shard = TemporaryFile.beside(index.toAbsolutePath(), replaces);
        shards.add(shard);
        Sink.overwrite(shard.path(), NativeFiles.writer(Format.SAFETENSORS, group, metadata));
        shard.finish(null);
        if (shards.size() > MAX_UNNAMED_SHARDS) {
          shard.giveName();
        }
      }
      // Indexes with one stem compete for the same names.
      try (NameLock lock = NameLock.take(index.resolveSibling(stem + SUFFIX))) {
        lock.excludeProcesses();
        publish(shards, groups, index, stem, lock.companion(".shards"));
      }
    } catch (IOException failure) {
      HeldFiles.afterFailedSave();
      throw NativePaths.named(index, failure);
    } finally {
      for (TemporaryFile shard : shards) {
        shard.close();
      }
    }
  }

  /** Names the shards, replaces the index, and deletes the old shards. It needs the lock. */
  private static void publish(
      List<TemporaryFile> shards,
      List<Map<String, Tensor>> groups,
      Path index,
      String stem,
      Path journal)
      throws IOException {
    ShardJournal.recover(journal, stem);
    SortedSet<String> old = ownShards(index, stem);
    List<String> names = unusedNames(index, stem, groups.size());
    // The index may list shards that are gone, whose names are then free.
    List<String> outdated =
        old.stream().filter(Predicate.not(Set.copyOf(names)::contains)).toList();
    Path model =
        outdated.stream()
            .map(index::resolveSibling)
            .filter(Files::exists)
            .findFirst()
            .orElse(index);
    Collection<String> unused = names;
    try {
      ShardJournal.write(journal, index, old, names);
      Map<String, String> shardOf = new LinkedHashMap<>();
      long bytes = 0;
      for (int i = 0; i < shards.size(); i++) {
        if (Files.isRegularFile(model)) {
          shards.get(i).finish(model);
        }
        shards.get(i).moveTo(index.resolveSibling(names.get(i)));
        for (Map.Entry<String, Tensor> member : groups.get(i).entrySet()) {
          shardOf.put(member.getKey(), names.get(i));
          bytes += bytesOf(member.getValue());
        }
      }
      TemporaryFile.syncFolderOf(index);
      byte[] text = NativeFiles.encodeShardIndex(shardOf, bytes);
      Sink.saveStream(index, out -> out.write(text));
      unused = outdated;
    } finally {
      delete(index, unused);
      Files.deleteIfExists(journal);
    }
  }

  private static long bytesOf(Tensor tensor) {
    return tensor.length() * tensor.dtype().byteSize();
  }

  private static List<Map<String, Tensor>> group(Map<String, Tensor> tensors, long maxBytes) {
    List<Map<String, Tensor>> groups = new ArrayList<>();
    Map<String, Tensor> group = new LinkedHashMap<>();
    long room = maxBytes;
    for (Map.Entry<String, Tensor> entry : tensors.entrySet()) {
      long bytes = bytesOf(entry.getValue());
      if (bytes > room && !group.isEmpty()) {
        groups.add(group);
        group = new LinkedHashMap<>();
        room = maxBytes;
      }
      group.put(entry.getKey(), entry.getValue());
      room -= bytes;
    }
    if (!group.isEmpty()) {
      groups.add(group);
    }
    return groups;
  }

  /** The usual names, or if any is taken, those with the first number that makes all free. */
  private static List<String> unusedNames(Path index, String stem, int count) {
    for (int attempt = 1; ; attempt++) {
      String tag = attempt == 1 ? "" : "." + attempt;
      List<String> names = new ArrayList<>();
      for (int i = 1; i <= count; i++) {
        names.add(String.format(Locale.ROOT, "%s-%05d-of-%05d%s%s", stem, i, count, tag, SUFFIX));
      }
      if (names.stream()
          .noneMatch(name -> Files.exists(index.resolveSibling(name), LinkOption.NOFOLLOW_LINKS))) {
        return names;
      }
    }
  }

  /** The shards of an index that are named for it, and so belong to no other. */
  static SortedSet<String> ownShards(Path index, String stem) throws IOException {
    try {
      if (isIndex(index)) {
        return namedFor(stem, Source.read(index, NativeFiles::readShardIndex).values());
      }
    } catch (FormatException notAnIndex) {
      // It has none.
    }
    return new TreeSet<>();
  }

  static SortedSet<String> namedFor(String stem, Collection<String> names) {
    Pattern own = Pattern.compile(Pattern.quote(stem) + "-\\d+-of-\\d+(\\.\\d+)?\\" + SUFFIX);
    SortedSet<String> shards = new TreeSet<>(names);
    shards.removeIf(shard -> !own.matcher(shard).matches());
    return shards;
  }

  static void delete(Path index, Collection<String> shards) {
    for (String shard : shards) {
      try {
        Files.deleteIfExists(index.resolveSibling(shard));
      } catch (IOException inUse) {
        // No index names it, so it costs only space.
      }
    }
  }
}
