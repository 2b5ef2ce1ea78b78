package dev.tandem.io;

import static dev.tandem.io.GgufType.ARRAY;
import static dev.tandem.io.GgufType.FLOAT32;
import static dev.tandem.io.GgufType.INT32;
import static dev.tandem.io.GgufType.STRING;
import static dev.tandem.io.GgufType.UINT32;
import static dev.tandem.io.GgufType.UINT8;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.Memory;
import dev.tandem.nn.Quantization;
import dev.tandem.nn.Quantized;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class GgufTest extends Fixtures {
  /** What tests/files/models.py gives its file. */
  private static Map<String, GgufValue> metadata() {
    Map<String, GgufValue> all = new LinkedHashMap<>();
    all.put("general.architecture", GgufValue.of("test"));
    all.put("general.alignment", GgufValue.of(UINT32, 64));
    for (int bits = 8; bits <= 64; bits *= 2) {
      all.put("uint" + bits, GgufValue.of(GgufType.valueOf("UINT" + bits), -1L >>> (64 - bits)));
      all.put("int" + bits, GgufValue.of(GgufType.valueOf("INT" + bits), -1L << (bits - 1)));
    }
    all.put("float32", GgufValue.of(FLOAT32, 0.1));
    all.put("float64", GgufValue.of(GgufType.FLOAT64, 0.1));
    all.put("bool", GgufValue.of(true));
    all.put("clé", GgufValue.of("値\n"));
    Stream<String> tokens =
        Stream.concat(Stream.of("a", "", "é"), IntStream.range(0, 5000).mapToObj(String::valueOf));
    all.put("tokens", GgufValue.arrayOf(STRING, tokens.map(GgufValue::of).toList()));
    List<GgufValue> scores = List.of(GgufValue.of(FLOAT32, 0.5), GgufValue.of(FLOAT32, -2));
    all.put("scores", GgufValue.arrayOf(FLOAT32, scores));
    all.put("nested", GgufValue.arrayOf(ARRAY, List.of(integers(1, 2), integers(3))));
    return all;
  }

  private static GgufValue integers(long... all) {
    return GgufValue.arrayOf(
        INT32, Arrays.stream(all).mapToObj(i -> GgufValue.of(INT32, i)).toList());
  }

  @Test
  void tradesFilesWithPython() throws Exception {
    python("models.py", "write");
    Map<String, Tensor> plain = new LinkedHashMap<>();
    Map<String, Quantized> packed = new LinkedHashMap<>();
    try (Gguf file = Gguf.open(folder.resolve("theirs.gguf"));
        Safetensors values = Safetensors.open(folder.resolve("values.safetensors"))) {
      assertThat(file.metadata()).containsExactlyEntriesOf(metadata());
      for (String name : values.names()) {
        Tensor expected = values.get(name);
        assertThat(file.header(name)).hasToString(values.header(name).toString());
        assertThat(file.get(name).contentEquals(expected)).as(name).isTrue();
        assertThat(file.map(name).contentEquals(expected)).as(name).isTrue();
        if (file.quantization(name).isPresent()) {
          packed.put(name, file.quantized(name));
        } else {
          plain.put(name, file.map(name).transpose().dup().transpose());
        }
      }
      assertThat(packed.keySet()).hasSameSizeAs(Quantization.values());
      assertThat(file.typeName("IQ4_XS")).isEqualTo("IQ4_XS");
      assertRefused(() -> file.get("IQ4_XS"), "member 'IQ4_XS'", "type IQ4_XS", "Q4_K");
      assertRefused(() -> file.quantized("IQ4_XS"), "type IQ4_XS");
      assertThatThrownBy(() -> file.quantized("float32")).isInstanceOf(DTypeException.class);
      Gguf.write(plain, packed, file.metadata(), folder.resolve("copied.gguf"));
      file("built.gguf", written(out -> Gguf.write(plain, packed, metadata(), out)));
    }
    python("models.py", "check");

    try (Safetensors narrow = Safetensors.open(folder.resolve("float8.safetensors"));
        Safetensors wide = Safetensors.open(folder.resolve("wide.safetensors"))) {
      assertThat(narrow.names()).hasSize(5);
      for (String name : narrow.names()) {
        assertThat(narrow.typeName(name)).isEqualTo(name);
        assertThat(narrow.header(name).dtype()).isEqualTo(DType.BFLOAT16);
        // This comparison tells the zeros apart, and takes all NaNs as one.
        assertThat(Arrays.equals(narrow.map(name).toDoubleArray(), wide.get(name).toDoubleArray()))
            .as(name)
            .isTrue();
      }
    }
  }

  @Test
  void valuesKnowTheirKind() {
    Map<String, GgufValue> all = metadata();
    assertThat(all.get("uint32").asLong()).isEqualTo(4294967295L);
    assertThat(all.get("int8").asDouble()).isEqualTo(-128);
    assertThat(all.get("uint64").asDouble()).isEqualTo(0x1p64);
    assertThat(all.get("float32").asDouble()).isEqualTo(0.1f);
    assertThat(all.get("bool").asBoolean()).isTrue();
    assertThat(all.get("tokens").asList().get(2).asString()).isEqualTo("é");
    assertThat(all.get("tokens")).hasToString("[a, , é, 0, 1, 2 and 4997 more]");
    assertThat(all.get("nested").asList()).containsExactly(integers(1, 2), integers(3));
    assertThatThrownBy(all.get("float32")::asLong).hasMessageContaining("0.1 is not an integer");
    assertThatThrownBy(() -> GgufValue.of(UINT8, 256)).hasMessageContaining("cannot hold 256");
    assertThatThrownBy(() -> GgufValue.of(UINT32, -1)).hasMessageContaining("cannot hold -1");
    assertThatThrownBy(() -> GgufValue.arrayOf(STRING, List.of(GgufValue.of(true))))
        .hasMessageContaining("is not a STRING");
  }

  @Test
  void aMappedTensorTakesNoMemoryAndOutlivesItsFile() throws IOException {
    Quantized weight = Quantized.of(Tensors.full(DType.FLOAT32, 127, 100, 256), Quantization.Q8_0);
    Path path = folder.resolve("a.gguf");
    Gguf.write(Map.of(), Map.of("w", weight), Map.of(), path);
    Quantized mapped;
    try (Gguf file = Gguf.open(path)) {
      long before = Memory.stats().liveBytes();
      mapped = file.mapQuantized("w");
      assertThat(Memory.stats().liveBytes()).isLessThanOrEqualTo(before);
    }
    assertThat(mapped.dequantize(DType.FLOAT32).mean().getDouble()).isEqualTo(127);
    try (Gguf stream = Gguf.open(new ByteArrayInputStream(Files.readAllBytes(path)))) {
      assertSame(stream.mapQuantized("w").blocks(), weight.blocks());
    }
  }

  /** An Integer has 32 bits and a Long 64. A string follows its length. */
  private static byte[] gguf(Object... fields) {
    ByteBuffer out =
        ByteBuffer.allocate(1000).order(LITTLE_ENDIAN).put("GGUF".getBytes(ISO_8859_1));
    for (Object field : fields) {
      if (field instanceof String text) {
        out.putLong(text.length()).put(text.getBytes(ISO_8859_1));
      } else if (field instanceof Integer number) {
        out.putInt(number);
      } else {
        out.putLong((Long) field);
      }
    }
    return Arrays.copyOf(out.array(), out.position() + 200);
  }

  private void assertDamaged(String words, Object... fields) {
    assertRefused(() -> Gguf.open(file("a.gguf", gguf(fields))), "a.gguf", words);
  }

  @Test
  void refusesDamage() {
    assertDamaged("version 1 is", 1, 0L, 0L);
    assertDamaged("big-endian", 3 << 24, 0L, 0L);
    assertDamaged("4611686018427387904 tensors", 3, 1L << 62, 0L);
    assertDamaged("1000 metadata keys", 3, 0L, 1000L);
    assertDamaged("bytes of a name", 3, 0L, 1L, -1L);
    assertDamaged("not UTF-8", 3, 0L, 1L, "\u00ff", 4, 0);
    assertDamaged("key 'k': 13 is not the type", 3, 0L, 1L, "k", 13);
    assertDamaged("bytes of a string", 3, 0L, 1L, "k", 8, 1L << 40);
    assertDamaged("2305843009213693952 elements", 3, 0L, 1L, "k", 9, 10, 1L << 61);
    assertDamaged("two keys", 3, 0L, 2L, "k", 4, 0, "k", 4, 0);
    assertDamaged("power of two", 3, 0L, 1L, "general.alignment", 4, 0);
    List<Object> deep = new ArrayList<>(List.<Object>of(3, 0L, 1L, "k", 9));
    IntStream.range(0, 9).forEach(i -> deep.addAll(List.<Object>of(9, 1L)));
    assertDamaged("nested", deep.toArray());
    assertDamaged("33 axes", 3, 1L, 0L, "t", 33);
    assertDamaged("member 't'", 3, 1L, 0L, "t", 2, 1L << 40, 1L << 40, 0, 0L);
    assertDamaged("not whole blocks of Q4_0", 3, 1L, 0L, "t", 1, 31L, 2, 0L);
    assertDamaged("truncated: 't'", 3, 1L, 0L, "t", 1, 100L, 0, 0L);
    assertDamaged("truncated: 't'", 3, 1L, 0L, "t", 1, 1L, 0, -32L);
    assertDamaged("no multiple", 3, 1L, 0L, "t", 1, 1L, 0, 4L);
    assertDamaged("overlap", 3, 2L, 0L, "t", 1, 9L, 0, 0L, "u", 1, 1L, 0, 32L);
    assertDamaged("two tensors", 3, 2L, 0L, "t", 1, 1L, 0, 0L, "t", 1, 1L, 0, 32L);
    assertRefused(() -> Gguf.open(file("a", "<!DOCTYPE html>")), "not a GGUF file", "HTML");
  }

  @Test
  void refusesAnOversizedHeaderBeforeReadingIt() throws IOException {
    Map<String, byte[]> starts =
        Map.of(
            "over the limit of 100000000 bytes", gguf(3, 0L, 1L, "k", 9, 0, 1L << 30),
            "2000000 members", gguf(3, 2_000_000L, 0L),
            "2000000 keys", gguf(3, 0L, 2_000_000L));
    for (Map.Entry<String, byte[]> start : starts.entrySet()) {
      Path path = file("large.gguf", start.getValue());
      try (RandomAccessFile sparse = new RandomAccessFile(path.toFile(), "rw")) {
        sparse.setLength(1L << 31);
      }
      assertRefused(() -> Gguf.open(path), start.getKey());
    }
  }

  @Test
  void aRefusedSaveLeavesNoFile() throws IOException {
    Path path = folder.resolve("a.gguf");
    Map<String, Map<String, Tensor>> wrong =
        Map.of(
            "no type for uint8", Map.of("a", matrix().castTo(DType.UINT8)),
            "at most 4 axes", Map.of("a", matrix().reshape(1, 1, 1, 2, 3)),
            "at most 63 bytes", Map.of("a".repeat(64), matrix()));
    wrong.forEach(
        (words, tensors) ->
            assertThatThrownBy(() -> Gguf.write(tensors, Map.of(), Map.of(), path))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(words));
    Map<String, GgufValue> odd = Map.of("general.alignment", GgufValue.of(UINT32, 24));
    assertThatThrownBy(() -> Gguf.write(Map.of(), Map.of(), odd, path))
        .isInstanceOf(IllegalArgumentException.class);
    assertThat(listing()).isEmpty();
  }
}
