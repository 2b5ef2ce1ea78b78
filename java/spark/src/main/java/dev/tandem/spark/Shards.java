package dev.tandem.spark;

import dev.tandem.io.FormatException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Finds the files of a tensor, on the driver. */
final class Shards {
  /** An object store answers slowly, but many requests at once. */
  private static final int THREADS = 16;

  private static final Pattern NUMBER = Pattern.compile("\\d+");

  /** More than any counter in a name has. */
  private static final int DIGITS = 40;

  /** A shard, and the machines that hold its parts. */
  record Located(Shard shard, List<BlockLocation> parts) {
    /** The machines that hold a row. */
    List<String> hosts(long row) throws IOException {
      long position = shard.start() + row * shard.form().rowBytes();
      for (BlockLocation part : parts) {
        if (position >= part.getOffset() && position - part.getOffset() < part.getLength()) {
          // A store without locality calls every place localhost.
          return Arrays.stream(part.getHosts()).filter(host -> !host.equals("localhost")).toList();
        }
      }
      return List.of();
    }
  }

  private Shards() {}

  /** The shards at {@code path}, in order. There is at least one, and all have the same form. */
  static List<Located> find(FileSystem store, Path path) throws IOException {
    List<Located> shards = inspect(store, list(store, path));
    Shard first = shards.get(0).shard;
    for (Located other : shards) {
      if (!other.shard.form().equals(first.form())) {
        throw new FormatException(
            "%s: its rows are %s, but those of %s are %s"
                .formatted(other.shard.path(), other.shard.form(), first.path(), first.form()));
      }
    }
    return shards;
  }

  private static List<FileStatus> list(FileSystem store, Path path) throws IOException {
    FileStatus[] matches =
        store.exists(path) ? new FileStatus[] {store.getFileStatus(path)} : store.globStatus(path);
    if (matches == null || matches.length == 0) {
      throw new FileNotFoundException(path + ": there is no such file or folder");
    }
    List<FileStatus> files = new ArrayList<>();
    for (FileStatus match : matches) {
      if (isHidden(match) && !match.getPath().getName().equals(path.getName())) {
        continue;
      }
      if (match.isDirectory()) {
        Arrays.stream(store.listStatus(match.getPath()))
            .filter(Shards::isShard)
            .forEach(files::add);
      } else {
        files.add(match);
      }
    }
    if (files.isEmpty()) {
      throw new FileNotFoundException(path + ": there is no .npy file in it");
    }
    record Keyed(String key, FileStatus file) {}
    return files.stream()
        .map(file -> new Keyed(sortKey(file.getPath().toString()), file))
        .sorted(Comparator.comparing(Keyed::key).thenComparing(Keyed::file))
        .map(Keyed::file)
        .toList();
  }

  private static boolean isShard(FileStatus file) {
    return file.isFile() && file.getPath().getName().endsWith(".npy") && !isHidden(file);
  }

  private static boolean isHidden(FileStatus file) {
    String name = file.getPath().getName();
    return name.startsWith("_") || name.startsWith(".");
  }

  /** Pads numbers, so that part-9 comes before part-10. */
  private static String sortKey(String name) {
    return NUMBER
        .matcher(name)
        .replaceAll(n -> "0".repeat(Math.max(0, DIGITS - n.group().length())) + n.group());
  }

  private static List<Located> inspect(FileSystem store, List<FileStatus> files)
      throws IOException {
    ExecutorService threads = Executors.newFixedThreadPool(Math.min(THREADS, files.size()));
    try {
      List<Future<Located>> pending =
          files.stream().map(file -> threads.submit(() -> locate(store, file))).toList();
      List<Located> shards = new ArrayList<>();
      for (Future<Located> shard : pending) {
        shards.add(shard.get());
      }
      return shards;
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while reading the headers of shards");
    } catch (ExecutionException failure) {
      if (failure.getCause() instanceof IOException cause) {
        throw cause;
      }
      throw new IOException(failure.getCause());
    } finally {
      threads.shutdownNow();
    }
  }

  private static Located locate(FileSystem store, FileStatus file) throws IOException {
    return new Located(
        Shard.of(store, file.getPath()),
        List.of(store.getFileBlockLocations(file, 0, file.getLen())));
  }
}
