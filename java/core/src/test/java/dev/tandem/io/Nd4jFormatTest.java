package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Tensor;
import java.io.ByteArrayInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class Nd4jFormatTest extends Fixtures {
  private static final String CURRENT = "MIXED_DATA_TYPES";

  /** A stream whose elements are the ints from 1 to {@code count}, whatever type it claims. */
  private static byte[] stream(String mode, String type, int count, long... shapeInfo)
      throws IOException {
    boolean wide = mode.equals(CURRENT) || mode.equals("LONG_SHAPE");
    return written(
        bytes -> {
          DataOutputStream out = new DataOutputStream(bytes);
          out.writeUTF(mode);
          writeNumber(out, wide, shapeInfo.length);
          out.writeUTF(wide ? "LONG" : "INT");
          for (long word : shapeInfo) {
            writeNumber(out, wide, word);
          }
          out.writeUTF(mode);
          writeNumber(out, wide, count);
          out.writeUTF(type);
          for (int i = 1; i <= count; i++) {
            out.writeInt(i);
          }
        });
  }

  private static void writeNumber(DataOutputStream out, boolean wide, long number)
      throws IOException {
    if (wide) {
      out.writeLong(number);
    } else {
      out.writeInt((int) number);
    }
  }

  private static Tensor read(byte[] bytes) throws IOException {
    return Nd4jFormat.read(new ByteArrayInputStream(bytes));
  }

  @ParameterizedTest
  @ValueSource(strings = {CURRENT, "LONG_SHAPE", "JAVACPP", "DIRECT", "HEAP"})
  void appliesTheStoredStridesInEveryMode(String mode) throws IOException {
    Tensor array = read(stream(mode, "INT", 6, 2, 2, 3, 1, 2, 0, 1, 99));
    assertThat(array.toIntArray()).containsExactly(1, 3, 5, 2, 4, 6);
  }

  @Test
  void readsBothFormsOfRank0() throws IOException {
    assertThat(read(stream(CURRENT, "INT", 1, 0, 131072, 1, 99)).shape()).isEmpty();
    assertThat(read(stream(CURRENT, "INT", 1, 0, 0, 1, 131072, 1, 99)).getLong()).isEqualTo(1);
  }

  @Test
  void writesWhatTheFormatDescribes() throws IOException {
    byte[] expected = stream(CURRENT, "INT", 6, 2, 2, 3, 1, 2, 131072, 1, 102);
    assertThat(written(out -> Nd4jFormat.write(read(expected), out))).isEqualTo(expected);
  }

  @Test
  void refusesWhatReachesOutsideItsData() throws IOException {
    assertRefused(() -> read(stream(CURRENT, "INT", 6, 2, 2, 3, 4, 1, 0, 1, 99)), "outside");
    assertRefused(() -> read(stream(CURRENT, "INT", 1, 1, 1L << 40, 0, 0, 1, 99)), "more than");
    assertRefused(() -> read(stream(CURRENT, "INT", -1, 1, 0, 1, 0, 1, 99)), "-1 elements");
    assertRefused(() -> read(stream(CURRENT, "INT", 1, new long[70])), "limit");
    assertRefused(() -> read(stream(CURRENT, "UTF8", 1, 1, 1, 1, 0, 1, 99)), "UTF8");
    byte[] whole = stream(CURRENT, "INT", 2, 1, 2, 1, 0, 1, 99);
    for (int length = 18; length < whole.length; length++) {
      byte[] part = Arrays.copyOf(whole, length);
      assertRefused(() -> read(part), "truncated");
    }
  }
}
