package dev.tandem.examples.text;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.Npy;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/**
 * Keeps the vectors of a folder's passages in {@code NAME.npy}, beside {@code NAME.keys} with a
 * digest of the model and the text for each row. NAME is a digest of the keys, so the vectors of
 * other texts are never taken for these, and after an edit only the new passages are embedded.
 */
record VectorStore(Path folder, Embedder embedder, PrintStream log) {
  private static final String VECTORS = ".npy";
  private static final String KEYS = ".keys";

  /** The store, in a cache, for one folder of texts and one model. */
  static VectorStore of(Path cache, Path texts, Embedder embedder, PrintStream log)
      throws IOException {
    String pair = texts.toRealPath() + "\n" + embedder.model().folder().toRealPath();
    return new VectorStore(cache.resolve("vectors").resolve(name(pair)), embedder, log);
  }

  /** Returns {@code [texts, width]}. */
  Tensor vectors(List<String> texts) throws IOException {
    String version = modelVersion();
    long[] keys = texts.stream().mapToLong(text -> Caches.key(version + text)).toArray();
    String name = name(Arrays.toString(keys));
    Path file = folder.resolve(name + VECTORS);
    if (Files.exists(file)) {
      try {
        Tensor saved = map(file, keys.length);
        log.println("mapped " + keys.length + " vectors from " + file);
        return saved;
      } catch (IOException damaged) {
        log.println("rebuilding the vectors: " + damaged.getMessage());
        Files.delete(file);
      }
    }
    try (Scope scope = Scope.open()) {
      // Made first, so that a cache that cannot be written fails before the long wait.
      Files.createDirectories(folder);
      Tensor wanted = Tensors.of(keys);
      Npy.write(wanted, folder.resolve(name + KEYS));
      Tensor vectors = Tensors.zeros(DType.FLOAT32, keys.length, embedder.model().width());
      Tensor missing = Tensors.ones(DType.BOOL, keys.length);
      List<Path> older = files("*" + VECTORS);
      for (Path old : older) {
        reuse(old, wanted, vectors, missing);
      }
      int[] rows = missing.nonzero().get(0).toIntArray();
      String what = older.isEmpty() ? " passages" : " new or changed passages";
      try (ProgressBar bar = new ProgressBar(log, "embedding " + rows.length + what, rows.length)) {
        List<String> fresh = Arrays.stream(rows).mapToObj(texts::get).toList();
        vectors.put(Index.of(missing), embedder.embed(fresh, bar::add));
      }
      Npy.write(vectors, file);
      log.println("saved " + keys.length + " vectors to " + file);
      forgetAllBut(name);
      return vectors.keep();
    }
  }

  /** Copies the rows of an older file that are still wanted, and clears them in {@code missing}. */
  private void reuse(Path old, Tensor wanted, Tensor vectors, Tensor missing) {
    try (Scope scope = Scope.open()) {
      Tensor keys = Npy.read(folder.resolve(old.getFileName().toString().replace(VECTORS, KEYS)));
      Tensor saved = map(old, keys.length());
      Tensor order = keys.argSort(0);
      Tensor places = keys.take(order).searchSorted(wanted).minimum(keys.length() - 1);
      Tensor rows = order.take(places);
      Index found = Index.of(keys.take(rows).eq(wanted));
      vectors.put(found, saved.take(rows.get(found), 0));
      missing.put(found, 0);
    } catch (IOException damaged) {
      log.println("rebuilding the vectors: " + damaged.getMessage());
    }
  }

  private Tensor map(Path file, long rows) throws IOException {
    Tensor saved = Npy.map(file);
    if (!Arrays.equals(saved.shape(), new long[] {rows, embedder.model().width()})) {
      saved.close();
      throw new IOException(file + " has another shape than when it was saved");
    }
    return saved;
  }

  private String modelVersion() throws IOException {
    StringBuilder version = new StringBuilder();
    for (String name : Model.FILES) {
      Path file = embedder.model().folder().resolve(name);
      version.append(Files.size(file)).append(Files.getLastModifiedTime(file)).append('\n');
    }
    return version.toString();
  }

  private void forgetAllBut(String name) throws IOException {
    for (Path file : files("*{" + VECTORS + "," + KEYS + "}")) {
      if (!file.getFileName().toString().startsWith(name)) {
        Files.deleteIfExists(file);
      }
    }
  }

  private List<Path> files(String glob) throws IOException {
    List<Path> files = new ArrayList<>();
    try (DirectoryStream<Path> matches = Files.newDirectoryStream(folder, glob)) {
      matches.forEach(files::add);
    }
    return files;
  }

  private static String name(String content) {
    return HexFormat.of().toHexDigits(Caches.key(content));
  }
}
