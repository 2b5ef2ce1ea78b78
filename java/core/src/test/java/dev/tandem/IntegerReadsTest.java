package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.testing.Counted;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class IntegerReadsTest extends Counted {
  @ParameterizedTest
  @EnumSource(names = "BOOL|COMPLEX.*", mode = EnumSource.Mode.MATCH_NONE)
  void aReadGivesTheWholePartOrThrows(DType dtype) {
    for (Tensor value : edges(dtype)) {
      check(value, 8, () -> value.toByteArray()[0]);
      check(value, 16, () -> value.toShortArray()[0]);
      check(value, 32, () -> value.toIntArray()[0]);
      check(value, 64, () -> value.toLongArray()[0]);
      check(value, 64, () -> value.getLong());
    }
  }

  /** The values of a dtype around each power of two at which a Java integer ends. */
  private static List<Tensor> edges(DType dtype) {
    List<Tensor> edges = new ArrayList<>();
    for (int bits : new int[] {0, 7, 8, 15, 16, 31, 32, 63}) {
      for (int step = -1; step <= 1; step++) {
        edges.add(Tensors.scalar((1L << bits) + step).castTo(dtype));
        edges.add(Tensors.scalar(-(1L << bits) + step).castTo(dtype));
      }
      for (double end : new double[] {Math.scalb(1.0, bits), -Math.scalb(1.0, bits)}) {
        for (double near : new double[] {end - 0.5, Math.nextDown(end), Math.nextUp(end), end}) {
          edges.add(Tensors.scalar(near).castTo(dtype));
        }
      }
    }
    for (double far : new double[] {Double.NaN, 1e30, Double.NEGATIVE_INFINITY}) {
      edges.add(Tensors.scalar(far).castTo(dtype));
    }
    return edges;
  }

  private static void check(Tensor value, int bits, Supplier<Number> read) {
    DType dtype = value.dtype();
    BigInteger whole = null;
    if (dtype.isInteger()) {
      whole = BigInteger.valueOf(value.castTo(DType.INT64).getLong());
      whole = dtype.isUnsigned() ? whole.mod(BigInteger.TWO.pow(64)) : whole;
    } else if (Double.isFinite(value.getDouble())) {
      whole = new BigDecimal(value.getDouble()).toBigInteger();
    }
    if (whole != null && dtype.isUnsigned() && 8 * dtype.byteSize() == bits) {
      assertThat(read.get().longValue()).isEqualTo(whole.longValue() << (64 - bits) >> (64 - bits));
    } else if (whole != null && whole.bitLength() < bits) {
      assertThat(read.get().longValue()).isEqualTo(whole.longValueExact());
    } else {
      assertThatThrownBy(read::get, "%s in %d bits", value, bits)
          .isInstanceOf(DTypeException.class)
          .hasMessageContaining("outside the range of int" + bits);
    }
  }

  @Test
  void oneMisfitAnywhereIsFoundBeforeAnythingIsWritten() {
    for (Device device : List.of(Device.cpu(), Device.virtual(0))) {
      Tensor matrix = Tensors.ones(DType.FLOAT32, 700, 301).to(device);
      int[] array = new int[700 * 301];
      for (long[] place : new long[][] {{0, 0}, {351, 17}, {-1, -1}}) {
        matrix.setDouble(place, Double.NaN);
        for (Tensor view : List.of(matrix, matrix.transpose(), matrix.flip(1))) {
          assertThatThrownBy(() -> view.copyTo(array)).hasMessageMatching("copyTo.*: NaN is .*");
        }
        matrix.setDouble(place, 1);
      }
      assertThat(Tensors.of(array).any().getBoolean()).isFalse();
      matrix.setDouble(0, 1, Double.NaN);
      assertThat(matrix.get(":3, ::2").toLongArray()).hasSize(453).containsOnly(1);
      assertThat(matrix.get(":0").toLongArray()).isEmpty();
    }
  }

  @Test
  void aWriteFromAnArrayFitsOrChangesNothing() {
    Tensor pixels = Tensors.zeros(DType.UINT8, 2).copyFrom(new double[] {-0.9, 255.9});
    assertThatThrownBy(() -> pixels.copyFrom(new int[] {1, 256}))
        .hasMessageMatching("copyFrom.*: 256 is outside the range of uint8.*");
    assertThatThrownBy(() -> pixels.copyFrom(new long[] {1, -1}))
        .isInstanceOf(DTypeException.class);
    assertThatThrownBy(() -> pixels.copyFrom(new float[] {1, Float.NaN}))
        .isInstanceOf(DTypeException.class);
    assertThat(pixels.toIntArray()).containsExactly(0, 255);
    pixels.flip(0).copyFrom(new byte[] {-2, 3});
    assertThat(pixels.toIntArray()).containsExactly(3, 254);
    assertThat(pixels.flip(0).toByteArray()).containsExactly(-2, 3);
  }
}
