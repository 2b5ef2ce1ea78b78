package dev.tandem.io;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** A row of {@code manifest.tsv}: an array in a file, and what reading it must give. */
record Manifest(Path file, String member, String expect, String dtype, String shape, String hash) {
  private static final Map<String, String> WORDS =
      Map.of("refuse:pickled-object", "pickle", "refuse:bad-header", "");

  private enum Way {
    PATH,
    STREAM,
    MAP
  }

  static List<Manifest> in(Path folder) throws IOException {
    return Files.readAllLines(folder.resolve("manifest.tsv")).stream()
        .skip(1)
        .map(line -> line.split("\t", -1))
        .map(c -> new Manifest(folder.resolve(c[0]), c[1], c[2], c[3], c[4], c[5]))
        .toList();
  }

  /** Reads each row's array in each way that its format has. The rows are of one file. */
  static void check(List<Manifest> rows) throws IOException, NoSuchAlgorithmException {
    for (Way way : Way.values()) {
      try (Archive archive = rows.get(0).open(way)) {
        for (Manifest row : rows) {
          try (Scope scope = Scope.open()) {
            row.check(archive, way);
          }
        }
      }
    }
  }

  private void check(Archive archive, Way way) throws IOException, NoSuchAlgorithmException {
    // The corpus is for readers without complex numbers, so it has no digest of those.
    boolean hasDigest = expect.equals("read");
    if (!hasDigest && !expect.equals("refuse:complex")) {
      String word = WORDS.getOrDefault(expect, expect.substring("refuse:".length()));
      Fixtures.assertRefused(() -> read(archive, way), word);
      return;
    }
    Tensor array = read(archive, way);
    byte[] bytes = Fixtures.bytesOf(array);
    // A mapping shows the file's own bytes, where any but 0 is true.
    for (int i = 0; way == Way.MAP && dtype.equals("bool") && i < bytes.length; i++) {
      bytes[i] = (byte) (bytes[i] == 0 ? 0 : 1);
    }
    String digest = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    String sizes = Arrays.stream(array.shape()).mapToObj(Long::toString).collect(joining(","));
    assertThat(List.of(array.dtype().numpyName(), sizes, hasDigest ? digest : "-"))
        .as("%s by %s", this, way)
        .containsExactly(dtype, shape, hash);
  }

  /** Null for a file of one array. */
  private Archive open(Way way) throws IOException {
    String name = file.getFileName().toString();
    boolean streams = way == Way.STREAM && !name.endsWith(".json");
    try (InputStream in = Files.newInputStream(file)) {
      if (member.equals("-")) {
        return null;
      } else if (name.endsWith(".npz")) {
        return streams ? Npz.open(in) : Npz.open(file);
      } else if (name.contains(".safetensors")) {
        return streams ? Safetensors.open(in) : Safetensors.open(file);
      }
      return streams ? Nd4jFormat.openModel(in) : Nd4jFormat.openModel(file);
    }
  }

  private Tensor read(Archive archive, Way way) throws IOException {
    if (archive != null) {
      Tensor array = way == Way.MAP ? archive.map(member) : archive.get(member);
      assertThat(archive.header(member).shape()).isEqualTo(array.shape());
      return array;
    }
    String name = file.getFileName().toString();
    boolean streams = way == Way.STREAM;
    try (InputStream in = Files.newInputStream(file)) {
      if (name.endsWith(".npy")) {
        return streams ? Npy.read(in) : way == Way.MAP ? Npy.map(file) : Npy.read(file);
      } else if (name.contains(".csv")) {
        return streams ? Csv.read(in) : Csv.read(file);
      }
      return streams ? Nd4jFormat.read(in) : Nd4jFormat.read(file);
    }
  }
}
