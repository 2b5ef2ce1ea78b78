package dev.tandem.bench;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.io.Format;
import dev.tandem.internal.io.NativeFiles;
import dev.tandem.internal.io.Sink;
import dev.tandem.io.Csv;
import dev.tandem.io.Npy;
import dev.tandem.io.Npz;
import dev.tandem.memory.Memory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** Tandem's side of python/files.py, and the probes about files. */
final class FileCases {
  private static final Path FOLDER = Path.of("build", "files");
  private static final Index SAMPLE = Index.all().step(1 << 16);

  private interface FileWork {
    Object run() throws IOException;
  }

  private interface Reader {
    Tensor read(Path path) throws IOException;
  }

  private FileCases() {}

  public static Work read(int megabytes) throws IOException {
    return sampled(megabytes, Npy::read);
  }

  public static Work map(int megabytes) throws IOException {
    return sampled(megabytes, Npy::map);
  }

  /** The writing inside a save. The public API has no way to leave out the sync of a path. */
  public static Work write(int megabytes) throws IOException {
    Path path = file();
    Sink.Writer writer = NativeFiles.writer(Format.NPY, counting(megabytes));
    return work(
        () -> {
          Files.deleteIfExists(path);
          Sink.overwrite(Files.createFile(path), writer);
          return (double) Files.size(path);
        });
  }

  public static Work save(int megabytes) throws IOException {
    Path path = file();
    Tensor array = counting(megabytes);
    return work(
        () -> {
          Npy.write(array, path);
          return (double) Files.size(path);
        });
  }

  public static Work readCsv(Tensor a) throws IOException {
    Path path = file();
    Csv.write(a, path);
    return work(() -> Csv.read(path));
  }

  /** The peak of native memory in writing and reading 1 GB, beyond the array itself. */
  static long peakBeyondArray() throws IOException {
    Path path = file();
    try (Tensor array = counting(1024)) {
      Npy.write(array, path);
    }
    Npy.read(path).close();
    Files.delete(path);
    return Memory.stats().peakBytes() - (1L << 30);
  }

  /** The time for each member of an npz of 100,000, in percent of that for one of 10,000. */
  static long memberGrowth() throws IOException {
    roundTrip(10_000);
    return 10 * roundTrip(100_000) / roundTrip(10_000);
  }

  private static long roundTrip(int count) throws IOException {
    Path path = file();
    Map<String, Tensor> members = new HashMap<>();
    Tensor small = Tensors.of(new int[4]);
    for (int i = 0; i < count; i++) {
      members.put("m" + i, small);
    }
    long start = System.nanoTime();
    Npz.write(members, path);
    try (Npz npz = Npz.open(path)) {
      for (String name : npz.names()) {
        npz.get(name).close();
      }
    }
    Files.delete(path);
    return System.nanoTime() - start;
  }

  private static Work sampled(int megabytes, Reader reader) throws IOException {
    Path path = file();
    try (Tensor array = counting(megabytes)) {
      Npy.write(array, path);
    }
    return work(
        () -> {
          try (Tensor array = reader.read(path)) {
            return array.get(SAMPLE);
          }
        });
  }

  private static Tensor counting(int megabytes) {
    return Tensors.arange(DType.INT32, (long) megabytes << 18);
  }

  private static Path file() throws IOException {
    return Files.createDirectories(FOLDER).resolve("tandem");
  }

  private static Work work(FileWork work) {
    return () -> {
      try {
        return work.run();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    };
  }
}
