package dev.tandem.internal.io;

import dev.tandem.Tensor;
import dev.tandem.io.FormatException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** A checkpoint in several safetensors files, and the JSON index that says which has what. */
public final class Shards {
  private static final String SUFFIX = ".safetensors";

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

  /** Opens every shard, and checks that together they hold just what the index says. */
  public static List<NativeArchive> open(Path index) throws IOException {
    Map<String, String> unseen = Source.read(index, NativeFiles::readShardIndex);
    List<NativeArchive> shards = new ArrayList<>();
    try {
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
        throw new FormatException(
            index + ": " + lost.getValue() + " lacks '" + lost.getKey() + "'");
      }
      return shards;
    } catch (IOException | RuntimeException failure) {
      shards.forEach(NativeArchive::close);
      throw failure;
    }
  }

  /** An index cannot lead out of its own folder. */
  private static Path beside(Path index, String shard) throws FormatException {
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
    List<String> names = unusedNames(index, stem, groups.size());
    Set<String> old = oldShards(index, stem);
    Map<String, String> shardOf = new LinkedHashMap<>();
    try {
      for (int i = 0; i < groups.size(); i++) {
        String shard = names.get(i);
        Sink.Writer writer = NativeFiles.writer(Format.SAFETENSORS, groups.get(i), metadata);
        Sink.save(index.resolveSibling(shard), writer);
        groups.get(i).keySet().forEach(name -> shardOf.put(name, shard));
      }
      long bytes = tensors.values().stream().mapToLong(Shards::bytesOf).sum();
      Sink.saveStream(index, out -> out.write(NativeFiles.encodeShardIndex(shardOf, bytes)));
    } catch (IOException | RuntimeException failure) {
      delete(index, new HashSet<>(names));
      throw failure;
    }
    names.forEach(old::remove);
    delete(index, old);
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

  /** The shards of the index being replaced that are named for it, and so belong to no other. */
  private static Set<String> oldShards(Path index, String stem) throws IOException {
    Set<String> shards = new HashSet<>();
    try {
      if (isIndex(index)) {
        shards.addAll(Source.read(index, NativeFiles::readShardIndex).values());
      }
    } catch (FormatException notAnIndex) {
      return shards;
    }
    Pattern own = Pattern.compile(Pattern.quote(stem) + "-\\d+-of-\\d+(\\.\\d+)?\\" + SUFFIX);
    shards.removeIf(shard -> !own.matcher(shard).matches());
    return shards;
  }

  private static void delete(Path index, Set<String> shards) {
    for (String shard : shards) {
      try {
        Files.deleteIfExists(index.resolveSibling(shard));
      } catch (IOException inUse) {
        // No index names it, so it costs only space.
      }
    }
  }
}
