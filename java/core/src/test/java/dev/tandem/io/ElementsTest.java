package dev.tandem.io;

import static dev.tandem.DType.INT16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.io.Elements;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ElementsTest {
  private static final byte[] BYTES = {9, 1, 0, 2, 0, 7};
  private static final long[] PAIR = {2};

  @Test
  void aFileWrittenInPiecesIsTheOneWrittenWhole() throws IOException {
    try (Scope scope = Scope.open()) {
      Tensor rows = Tensors.arange(INT16, 12).reshape(3, 4).transpose();
      ByteArrayOutputStream whole = new ByteArrayOutputStream();
      Npy.write(rows.dup(Order.C), whole);
      ByteArrayOutputStream pieces = new ByteArrayOutputStream();
      Elements.writeNpyHeader(INT16, rows.shape(), pieces);
      Elements.write(rows.get(":1"), pieces);
      Elements.write(rows.get("1:"), pieces);
      assertThat(pieces.toByteArray()).isEqualTo(whole.toByteArray());
    }
  }

  @Test
  void aFileIsReadFromAPositionInEitherByteOrder(@TempDir Path folder) throws IOException {
    Path file = Files.write(folder.resolve("raw"), BYTES);
    try (Scope scope = Scope.open()) {
      assertThat(Elements.read(file, 1, INT16, PAIR, false).toIntArray()).containsExactly(1, 2);
      assertThat(Elements.read(file, 1, INT16, PAIR, true).toIntArray()).containsExactly(256, 512);
      for (long position : new long[] {3, Long.MAX_VALUE}) {
        assertThatThrownBy(() -> Elements.read(file, position, INT16, PAIR, false))
            .isInstanceOf(FormatException.class)
            .hasMessageContaining("truncated");
      }
      assertThatThrownBy(() -> Elements.read(file, -1, INT16, PAIR, false))
          .isInstanceOf(IllegalArgumentException.class);
    }
  }

  @Test
  void aStreamIsReadNoFurtherThanTheShape() throws IOException {
    InputStream in = new ByteArrayInputStream(BYTES, 1, 5);
    try (Scope scope = Scope.open()) {
      assertThat(Elements.read(in, INT16, PAIR, false).toIntArray()).containsExactly(1, 2);
      assertThat(in.available()).isEqualTo(1);
      assertThatThrownBy(() -> Elements.read(in, INT16, PAIR, false))
          .isInstanceOf(FormatException.class)
          .hasMessageContaining("truncated");
    }
  }
}
