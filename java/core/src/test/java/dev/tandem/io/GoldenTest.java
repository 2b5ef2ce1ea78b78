package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.io.RoundTripTest.Codec;
import java.io.IOException;
import java.io.InputStream;
import java.io.InvalidObjectException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * One file of each format, holding {@link #matrix}. NumPy made the npy and npz files, and the
 * safetensors package its own; the others were put together from the formats' descriptions.
 */
class GoldenTest extends Fixtures {
  /** From the end of the serialized form: its last marker, the elements, the sizes and the head. */
  private static final int SERIAL_HEAD = 1 + 24 + 16 + 3;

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
