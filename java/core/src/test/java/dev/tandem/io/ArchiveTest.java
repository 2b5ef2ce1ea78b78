package dev.tandem.io;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class ArchiveTest extends Fixtures {
  private static Map<String, Tensor> members() {
    Map<String, Tensor> members = new LinkedHashMap<>();
    members.put("z", Tensors.of(new byte[] {1, 2, 3}));
    members.put("a/größe", matrix());
    members.put("m", Tensors.of(new double[] {0.5}));
    return members;
  }

  private static byte[] zip(Map<String, byte[]> entries) throws IOException {
    return written(
        out -> {
          try (ZipOutputStream zip = new ZipOutputStream(out)) {
            for (Map.Entry<String, byte[]> entry : entries.entrySet()) {
              zip.putNextEntry(new ZipEntry(entry.getKey()));
              zip.write(entry.getValue());
            }
          }
        });
  }

  private static byte[] safetensors(String header, int dataBytes) {
    byte[] text = header.replace('\'', '"').getBytes(UTF_8);
    ByteBuffer file = ByteBuffer.allocate(8 + text.length + dataBytes).order(LITTLE_ENDIAN);
    return file.putLong(text.length).put(text).array();
  }

  private static int indexOf(byte[] bytes, String text) {
    return new String(bytes, ISO_8859_1).indexOf(text);
  }

  @Test
  void givesMembersByNameOrIndexInTheOrderOfTheFile() throws IOException {
    Path path = folder.resolve("a.npz");
    Npz.write(members(), path);
    Npz npz = Npz.open(path);
    assertThat(npz.names()).containsExactly("z", "a/größe", "m");
    assertSame(npz.get(1), matrix());
    assertThat(npz.get(-1).dtype()).isEqualTo(DType.FLOAT64);
    assertThatThrownBy(() -> npz.get(3)).isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> npz.get("y"))
        .isInstanceOf(NoSuchElementException.class)
        .hasMessageContaining("[z, a/größe, m]");
    Tensor mapped = npz.map("a/größe");
    npz.close();
    npz.close();
    assertThat(mapped.isReadOnly()).isTrue();
    assertSame(mapped, matrix());
    assertThatThrownBy(() -> npz.get("z")).isInstanceOf(ClosedException.class);
  }

  @Test
  void mapsEveryMemberThatItWritesWithoutMemory() throws IOException {
    Npz.write(members(), folder.resolve("a.npz"));
    file("streamed.npz", written(out -> Npz.write(members(), out)));
    Safetensors.write(members(), folder.resolve("a.safetensors"));
    for (String name : listing()) {
      Path path = folder.resolve(name);
      try (Archive archive = name.endsWith("npz") ? Npz.open(path) : Safetensors.open(path)) {
        long bytes = Memory.stats().liveBytes();
        for (String member : archive.names()) {
          assertThat(archive.map(member).isReadOnly()).as("%s in %s", member, name).isTrue();
        }
        assertThat(Memory.stats().liveBytes()).isLessThanOrEqualTo(bytes);
      }
    }
  }

  /** More than a zip without zip64 holds, and more than a process may map one by one. */
  @Test
  void holdsSeventyThousandMembers() throws IOException {
    Map<String, Tensor> many = new LinkedHashMap<>();
    Tensor small = Tensors.of(new int[] {5});
    for (int i = 0; i < 70_000; i++) {
      many.put("m" + i, small);
    }
    Npz.write(many, folder.resolve("a.npz"));
    Safetensors.write(many, folder.resolve("a.safetensors"));
    try (Npz npz = Npz.open(folder.resolve("a.npz"));
        Safetensors tensors = Safetensors.open(folder.resolve("a.safetensors"))) {
      assertThat(npz.names()).isEqualTo(List.copyOf(many.keySet())).isEqualTo(tensors.names());
      assertSame(npz.get("m69999"), small);
      long sum = 0;
      for (String name : tensors.names()) {
        sum += tensors.map(name).getLong(0);
      }
      assertThat(sum).isEqualTo(350_000);
    }
    byte[] bytes = Files.readAllBytes(folder.resolve("a.npz"));
    ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).putLong(bytes.length - 98 + 32, 1_000_001);
    assertRefused(() -> Npz.open(file("b.npz", bytes)), "1000001 members", "limit");
  }

  @Test
  void checksTheChecksumAndKeepsOtherMembersReadable() throws IOException {
    byte[] bytes = written(out -> Npz.write(members(), out));
    bytes[indexOf(bytes, "\n\1\2\3") + 2] ^= 1;
    try (Npz npz = Npz.open(file("a.npz", bytes))) {
      assertRefused(() -> npz.get("z"), "a.npz", "member 'z'", "checksum");
      assertSame(npz.get("a/größe"), matrix());
    }
  }

  @Test
  void refusesSizesThatTheFileCannotHold() throws IOException {
    byte[] bytes = zip(Map.of("a.npy", npy(dict("|u1", "(2000000000,)"))));
    try (Npz npz = Npz.open(new ByteArrayInputStream(bytes))) {
      assertRefused(() -> npz.get("a"), "truncated");
    }
    ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).putInt(indexOf(bytes, "PK\1\2") + 24, 2000000100);
    try (Npz npz = Npz.open(new ByteArrayInputStream(bytes))) {
      assertRefused(() -> npz.get("a"), "more than the archive can hold");
    }
    byte[] whole = written(out -> Npz.writeCompressed(members(), out));
    assertRefused(() -> Npz.open(file("a", Arrays.copyOf(whole, whole.length - 30))), "truncated");

    String huge = "{'a':{'dtype':'F32','shape':[1000000000000],'data_offsets':[0,4000000000000]}}";
    assertRefused(() -> Safetensors.open(file("a", safetensors(huge, 8))), "truncated");
    String overlap = "{'a':{'dtype':'U8','shape':[2],'data_offsets':[1,3]}}";
    assertRefused(() -> Safetensors.open(file("a", safetensors(overlap, 3))), "invalid offset");
    String deep = "{'a':" + "[".repeat(100_000);
    assertRefused(() -> Safetensors.open(file("a", safetensors(deep, 0))), "recursion limit");
    assertRefused(() -> Safetensors.open(file("a", "\0\0\0\177\0\0\0\0{}")), "limit");
  }

  @Test
  void readsPastAnUnsupportedOrMisalignedTensor() throws IOException {
    String header =
        "{'a':{'dtype':'F4','shape':[2],'data_offsets':[0,1]},"
            + "'b':{'dtype':'F64','shape':[2],'data_offsets':[1,17]}}";
    String padded = header + " ".repeat(Math.floorMod(-header.length(), 8));
    try (Safetensors file = Safetensors.open(file("a", safetensors(padded, 17)))) {
      assertRefused(() -> file.get("a"), "F4");
      assertThat(file.map("b").toDoubleArray()).containsExactly(0, 0);
    }
  }

  @Test
  void saysWhatAnotherKindOfFileLooksLike() throws IOException {
    Map<String, byte[]> kinds = new LinkedHashMap<>();
    kinds.put(
        "Git LFS", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n".getBytes(UTF_8));
    kinds.put("HTML", "\n<!DOCTYPE html><title>404</title>".getBytes(UTF_8));
    kinds.put("HDF5", "\u0089HDF\r\n\032\n".getBytes(ISO_8859_1));
    kinds.put("pickle", "\u0080\4\u0095abc".getBytes(ISO_8859_1));
    kinds.put("empty", new byte[0]);
    kinds.put("an npy file", written(out -> Npy.write(matrix(), out)));
    kinds.put("npz", written(out -> Npz.write(members(), out)));
    kinds.put("a safetensors file", written(out -> Safetensors.write(members(), out)));
    kinds.put("an ND4J stream", written(out -> Nd4jFormat.write(matrix(), out)));
    kinds.put("CSV", "1,2\n3,4\n".getBytes(UTF_8));
    kinds.put("PyTorch", zip(Map.of("archive/data.pkl", new byte[1])));
    kinds.put("spreadsheet", zip(Map.of("[Content_Types].xml", new byte[1])));
    for (Map.Entry<String, byte[]> kind : kinds.entrySet()) {
      Path path = file("data", kind.getValue());
      Map<String, ThrowingCallable> readers =
          Map.of(
              "an npy file", () -> Npy.read(path),
              "npz", () -> Npz.open(path),
              "a safetensors file", () -> Safetensors.open(path),
              "an ND4J stream", () -> Nd4jFormat.read(path),
              "a DL4J model", () -> Nd4jFormat.openModel(path),
              "CSV", () -> Csv.read(path));
      readers.forEach(
          (format, read) -> {
            if (!format.equals(kind.getKey())) {
              assertRefused(read, path.toString(), kind.getKey());
            }
          });
    }
  }

  @Test
  void listsOnlyTheArraysOfAModel() throws IOException {
    byte[] weights = written(out -> Nd4jFormat.write(matrix(), out));
    byte[] model =
        zip(Map.of("configuration.json", new byte[] {'{', '}'}, "coefficients.bin", weights));
    try (Archive archive = Nd4jFormat.openModel(new ByteArrayInputStream(model))) {
      assertThat(archive.names()).containsExactly("coefficients.bin");
      assertSame(archive.get(0), matrix());
    }
  }

  @Test
  void aFailingStreamGetsNoFurtherBytes() {
    IOException failure = new IOException("full");
    int[] calls = {0};
    OutputStream failing =
        new OutputStream() {
          @Override
          public void write(int b) throws IOException {
            calls[0]++;
            throw failure;
          }
        };
    Map<String, Tensor> large = Map.of("a", Tensors.zeros(DType.INT8, 1 << 20), "b", matrix());
    assertThatThrownBy(() -> Npz.write(large, failing)).isSameAs(failure);
    assertThatThrownBy(() -> Npz.writeCompressed(large, failing)).isSameAs(failure);
    assertThatThrownBy(() -> Safetensors.write(large, failing)).isSameAs(failure);
    assertThat(calls[0]).isEqualTo(3);
  }

  @Test
  void replacesACheckpointWholeOrNotAtAll() throws IOException {
    Path index = folder.resolve("model.safetensors.index.json");
    Safetensors.writeSharded(members(), Map.of("step", "1"), 27, index);
    List<String> first = listing();
    assertThat(first).hasSize(3).contains("model-00002-of-00002.safetensors");

    Map<String, Tensor> failing = members();
    failing.get("m").close();
    assertThatThrownBy(() -> Safetensors.writeSharded(failing, Map.of("step", "2"), 27, index))
        .isInstanceOf(ClosedException.class);
    assertThat(listing()).isEqualTo(first);

    Safetensors.writeSharded(members(), Map.of("step", "3"), 27, index);
    assertThat(listing()).hasSize(3).contains("model-00002-of-00002.2.safetensors");
    try (Safetensors checkpoint = Safetensors.open(index)) {
      assertThat(checkpoint.metadata()).isEqualTo(Map.of("step", "3"));
      assertSame(checkpoint.get("a/größe"), matrix());
    }
  }

  @Test
  void holdsAnIndexToItsFolderAndItsShards() throws IOException {
    Safetensors.write(Map.of("a", matrix()), folder.resolve("s"));
    for (String shard : List.of("../s", "x/s", "..", "", "C:s")) {
      Path index = file("i.json", "{\"weight_map\":{\"a\":\"" + shard + "\"}}");
      assertRefused(() -> Safetensors.open(index), "not a plain file name");
    }
    assertRefused(
        () -> Safetensors.open(file("i.json", "{\"weight_map\":{\"a\":\"s\",\"b\":\"s\"}}")),
        "s lacks 'b'");
    assertRefused(
        () -> Safetensors.open(file("i.json", "{\"weight_map\":{\"b\":\"s\"}}")), "s holds 'a'");
    assertRefused(() -> Safetensors.open(file("config.json", "{\"layers\": 12}")), "weight_map");
    assertThatThrownBy(() -> Safetensors.open(file("i.json", "{\"weight_map\":{\"a\":\"t\"}}")))
        .isInstanceOf(NoSuchFileException.class);
  }
}
