package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.io.RoundTripTest.Codec;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Files of each format, which hold {@link #matrix} or one tensor of each dtype. NumPy made the npy
 * and npz files, and the safetensors package its own; the others were put together from the
 * formats' descriptions.
 */
class GoldenTest extends Fixtures {
  /** From the end of the serialized form: its last marker, the elements, the sizes and the head. */
  private static final int SERIAL_HEAD = 1 + 24 + 16 + 3;

  /** Spelt out, since the files stay as they are when a dtype is added. */
  private static final List<DType> DTYPES =
      List.of(
          DType.BOOL,
          DType.INT8,
          DType.INT16,
          DType.INT32,
          DType.INT64,
          DType.UINT8,
          DType.UINT16,
          DType.UINT32,
          DType.UINT64,
          DType.FLOAT16,
          DType.BFLOAT16,
          DType.FLOAT32,
          DType.FLOAT64);

  private static byte[] golden(String extension) throws IOException {
    try (InputStream in = GoldenTest.class.getResourceAsStream("golden." + extension)) {
      return in.readAllBytes();
    }
  }

  @ParameterizedTest
  @CsvSource({"NPY,npy", "SAFETENSORS,safetensors", "ND4J,nd4j", "CSV,csv", "SERIAL,ser"})
  void readsAndWritesTheSameBytes(Codec codec, String extension) throws Exception {
    assertSame(codec.read(golden(extension), DType.FLOAT32), matrix());
    assertThat(written(out -> codec.write(matrix(), out))).isEqualTo(golden(extension));
  }

  /** Writers of zip files differ in their optional fields, so only the member is compared. */
  @Test
  void readsAndWritesTheSameNpzMember() throws Exception {
    assertSame(Codec.NPZ.read(golden("npz"), DType.FLOAT32), matrix());
    assertThat(written(out -> Npz.write(Map.of("a", matrix()), out)))
        .containsSequence(golden("npy"));
  }

  /** In the order of {@link #DTYPES}, and then rank 0 and an empty shape. */
  @Test
  void readsAndWritesTheSerializedFormOfEveryDtype() throws Exception {
    List<Tensor> expected = new ArrayList<>(DTYPES.stream().map(GoldenTest::sample).toList());
    expected.addAll(List.of(Tensors.scalar(2.5), Tensors.zeros(DType.INT32, 0, 3)));
    byte[] golden = golden("dtypes.ser");
    ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(golden));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      for (Tensor tensor : expected) {
        assertSame((Tensor) in.readObject(), tensor);
        out.writeObject(tensor);
      }
    }
    assertThat(bytes.toByteArray()).isEqualTo(golden);
  }

  @Test
  void readsACompressedNpzOfEveryDtypeThatNumPyHas() throws IOException {
    try (Npz archive = Npz.open(new ByteArrayInputStream(golden("dtypes.npz")))) {
      assertHolds(archive, DTYPES.stream().filter(dtype -> dtype != DType.BFLOAT16).toList());
    }
  }

  @Test
  void readsAShardedCheckpointOfEveryDtype() throws IOException {
    for (String shard : List.of("1.safetensors", "2.safetensors")) {
      file("golden." + shard, golden(shard));
    }
    try (Safetensors archive = Safetensors.open(file("index.json", golden("index.json")))) {
      assertHolds(archive, DTYPES);
      assertThat(archive.metadata()).containsEntry("format", "np");
    }
  }

  private static void assertHolds(Archive archive, List<DType> dtypes) throws IOException {
    assertThat(archive.names()).hasSameSizeAs(dtypes);
    assertThat(archive.toString()).contains(archive.names());
    for (DType dtype : dtypes) {
      assertSame(archive.get(dtype.numpyName()), sample(dtype));
    }
  }

  private static Tensor sample(DType dtype) {
    return Tensors.of(new int[] {0, 1, 100, 7}, 2, 2).castTo(dtype);
  }

  @ParameterizedTest
  @CsvSource({
    "0, 2, version 2",
    "1, 2, dtype",
    "2, 200, truncated",
    "3, 1, more elements",
    "3, 3, truncated",
    "8, 1, truncated",
    "10, 255, negative"
  })
  void validatesTheSerializedForm(int offset, int value, String word) throws IOException {
    byte[] bytes = golden("ser");
    bytes[bytes.length - SERIAL_HEAD + offset] = (byte) value;
    assertThatThrownBy(() -> Codec.SERIAL.read(bytes, DType.FLOAT32))
        .isInstanceOf(InvalidObjectException.class)
        .hasMessageContaining(word);
  }
}
