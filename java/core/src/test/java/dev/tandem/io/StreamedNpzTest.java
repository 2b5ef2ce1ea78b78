package dev.tandem.io;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.DType;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.Test;

/** What {@link Npz} sends to a stream, as the JDK reads it from one. */
class StreamedNpzTest extends Fixtures {
  private static Map<String, Tensor> members() {
    Map<String, Tensor> members = new LinkedHashMap<>();
    members.put("größe/値", matrix());
    members.put("empty", Tensors.zeros(DType.INT8, 0, 3));
    members.put("several chunks", Tensors.arange(DType.INT64, 600_000).flip());
    members.put("columns", matrix().transpose());
    members.put("mask", matrix().gt(3));
    return members;
  }

  /** It checks each member's sizes and checksum. */
  private static void assertHoldsMembers(byte[] npz) throws IOException {
    try (ZipInputStream zip = new ZipInputStream(new ByteArrayInputStream(npz))) {
      for (Map.Entry<String, Tensor> member : members().entrySet()) {
        assertThat(zip.getNextEntry().getName()).isEqualTo(member.getKey() + ".npy");
        assertSame(Npy.read(zip), member.getValue());
      }
      assertThat(zip.getNextEntry()).isNull();
    }
  }

  @Test
  void storedMembersAreThoseOfAFile() throws IOException {
    byte[] streamed = written(out -> Npz.write(members(), out));
    assertHoldsMembers(streamed);
    Path path = folder.resolve("a.npz");
    Npz.write(members(), path);
    assertThat(path).hasBinaryContent(streamed);
  }

  @Test
  void compressedMembers() throws IOException {
    assertHoldsMembers(written(out -> Npz.writeCompressed(members(), out)));
  }
}
