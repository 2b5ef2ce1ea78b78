package dev.tandem;

import static dev.tandem.DType.BOOL;
import static dev.tandem.DType.COMPLEX64;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT16;
import static dev.tandem.DType.INT32;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.testing.Counted;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RawBytesTest extends Counted {
  /** With spare bytes at both ends, from an odd position on. */
  private static List<ByteBuffer> buffers(int length, ByteOrder order) {
    return List.of(ByteBuffer.allocate(length + 9), ByteBuffer.allocateDirect(length + 9)).stream()
        .map(whole -> whole.position(2).slice().position(1).limit(1 + length).order(order))
        .toList();
  }

  private static byte[] swapped(byte[] bytes, int width) {
    byte[] swapped = new byte[bytes.length];
    for (int i = 0; i < bytes.length; i++) {
      swapped[i] = bytes[i ^ (width - 1)];
    }
    return swapped;
  }

  @ParameterizedTest
  @EnumSource(value = DType.class, names = "BOOL", mode = EnumSource.Mode.EXCLUDE)
  void everyBitSurvivesEveryKindOfBuffer(DType dtype) {
    for (int length : new int[] {0, 48, 32768, 40000, 70000}) {
      byte[] little = new byte[length];
      new Random(length).nextBytes(little);
      assertThat(Arrays.mismatch(Tensors.copyOf(little, dtype).toRawBytes(), little)).isEqualTo(-1);
      for (ByteOrder order : List.of(LITTLE_ENDIAN, BIG_ENDIAN)) {
        byte[] stored = order == BIG_ENDIAN ? swapped(little, dtype.realType().byteSize()) : little;
        for (ByteBuffer buffer : buffers(length, order)) {
          Tensors.copyOf(little, dtype).copyRawBytesTo(buffer);
          assertThat(buffer.position()).isEqualTo(1 + length);
          assertThat(buffer.position(1).mismatch(ByteBuffer.wrap(stored))).isEqualTo(-1);
          for (ByteBuffer source : List.of(buffer, buffer.asReadOnlyBuffer().order(order))) {
            assertThat(Arrays.mismatch(Tensors.copyOf(source, dtype).toRawBytes(), little))
                .isEqualTo(-1);
            assertThat(source.position()).isOne();
          }
          ByteBuffer aligned = ByteBuffer.allocateDirect(length).order(order).put(0, stored);
          Tensor copy = Tensors.copyOf(aligned, dtype);
          aligned.put(new byte[length]);
          assertThat(Arrays.mismatch(copy.toRawBytes(), little)).isEqualTo(-1);
          assertThat(new byte[] {buffer.clear().get(0), buffer.get(1 + length)}).containsOnly(0);
        }
      }
    }
  }

  @Test
  void theValuesAreThoseThatTheBufferGives() {
    assertThat(Tensors.copyOf(new byte[] {0, 0, (byte) 0xc0, 0x3f}, FLOAT32).getDouble(0))
        .isEqualTo(1.5);
    ByteBuffer big = ByteBuffer.allocate(8).putFloat(1.5f).putFloat(-2).flip();
    assertThat(Tensors.copyOf(big, FLOAT32).toFloatArray()).containsExactly(1.5f, -2);
    assertThat(Tensors.copyOf(big, COMPLEX64).getComplex(0)).isEqualTo(new Complex(1.5, -2));
  }

  @Test
  void aTruthIsStoredAsOne() {
    byte[] truths = {0, 1, 2, -128, -1};
    assertThat(Tensors.copyOf(truths, BOOL).toRawBytes()).containsExactly(0, 1, 1, 1, 1);
    assertThat(truths).containsExactly(0, 1, 2, -128, -1);
    ByteBuffer many = ByteBuffer.allocateDirect(1 << 20).put(999_999, (byte) 7);
    assertThat(Tensors.copyOf(many, BOOL).toRawBytes()[999_999]).isOne();
  }

  @Test
  void aViewOnAnyDeviceComesOutInCOrder() {
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      Tensor x = Tensors.arange(INT16, 6).to(device).addi(1).reshape(2, 3);
      assertThat(x.transpose().get("::-2").toRawBytes()).containsExactly(3, 0, 6, 0, 1, 0, 4, 0);
      assertThat(x.get("1").toRawBytes()).containsExactly(4, 0, 5, 0, 6, 0);
      Tensor z = x.castTo(FLOAT32).reshape(3, 2).viewAsComplex();
      ByteBuffer message = ByteBuffer.allocate(16);
      z.get("2:").copyRawBytesTo(message);
      z.imag().get(":2").copyRawBytesTo(message);
      float[] floats = new float[4];
      message.flip().asFloatBuffer().get(floats);
      assertThat(floats).containsExactly(5, 6, 2, 4);
    }
  }

  @Test
  void aBufferMayOverlapTheTensor() {
    for (int count : new int[] {2000, 20_000}) {
      for (int from : new int[] {0, 6}) {
        ByteBuffer memory = ByteBuffer.allocateDirect(4 * (count + 6)).order(LITTLE_ENDIAN);
        Tensor whole = Tensors.wrap(memory, INT32).assign(Tensors.arange(INT32, count + 6));
        whole.get(Index.interval(from, from + count)).copyRawBytesTo(memory.position(12));
        assertThat(whole.get("3:-3").toIntArray())
            .isEqualTo(IntStream.range(from, from + count).toArray());
      }
    }
  }

  @Test
  void misfitsAreRefused() {
    assertThatThrownBy(() -> Tensors.copyOf(new byte[7], FLOAT32))
        .hasMessage("copyOf: 7 bytes are not a whole number of float32");
    assertThatThrownBy(() -> Tensors.copyOf(new byte[8], FLOAT32, 3))
        .hasMessage("copyOf: the data has 2 values, but shape [3] has 3");
    Tensor ones = Tensors.ones(INT32, 2);
    ByteBuffer small = ByteBuffer.allocate(7);
    assertThatThrownBy(() -> ones.copyRawBytesTo(small)).hasMessageContaining("room for 7 bytes");
    assertThat(small.position()).isZero();
    assertThatThrownBy(() -> ones.copyRawBytesTo(ByteBuffer.allocate(8).asReadOnlyBuffer()))
        .hasMessageContaining("read-only");
    assertThatThrownBy(() -> ones.broadcastTo(1L << 61, 2).toRawBytes())
        .isInstanceOf(ShapeException.class);
    ones.close();
    assertThatThrownBy(ones::toRawBytes).isInstanceOf(ClosedException.class);
  }

  @Test
  void theDataSettlesOneSize() {
    ByteBuffer direct = ByteBuffer.allocateDirect(24).order(ByteOrder.nativeOrder());
    for (Tensor tensor :
        List.of(
            Tensors.of(new float[6], -1, 3),
            Tensors.of(new boolean[6], 2, -1),
            Tensors.of(List.of(1, 2, 3, 4, 5, 6), -1, 3),
            Tensors.copyOf(new byte[24], INT32, -1, 3),
            Tensors.wrap(direct, INT32, 2, -1),
            Tensors.zeros(INT32, 6).buffer().asTensor(-1, 3))) {
      assertThat(tensor.shape()).containsExactly(2, 3);
    }
    assertThat(Tensors.of(new int[0], -1, 3).shape()).containsExactly(0, 3);
    assertThatThrownBy(() -> Tensors.of(new int[6], -1, 4)).hasMessageContaining("some over");
    assertThatThrownBy(() -> Tensors.of(new int[6], -1, -1)).hasMessageContaining("only one");
    assertThatThrownBy(() -> Tensors.of(new int[0], -1, 0)).hasMessageContaining("undecided");
  }

  @Test
  void aTraceTakesCopiesAsConstants() {
    ByteBuffer direct = ByteBuffer.allocateDirect(1 << 20).order(LITTLE_ENDIAN).putInt(0, 5);
    try (Compiled f =
        Compiled.unary(
            x -> x.add(Tensors.copyOf(direct, INT32).sum()).mul(Tensors.of(List.of(2))))) {
      for (int i = 0; i < 3; i++) {
        assertThat(f.apply(Tensors.of(new int[] {i})).getLong(0)).isEqualTo(2L * (i + 5));
      }
    }
  }
}
