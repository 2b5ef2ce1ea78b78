package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.testing.Counted;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TensorsTest extends Counted {
  @Test
  void copiesEachPrimitiveTypeBothWays() {
    assertThat(Tensors.of(new float[] {1.5f, -2}).toFloatArray()).containsExactly(1.5f, -2);
    assertThat(Tensors.of(new double[] {0.1}).toDoubleArray()).containsExactly(0.1);
    assertThat(Tensors.of(new long[] {Long.MIN_VALUE}).toLongArray())
        .containsExactly(Long.MIN_VALUE);
    assertThat(Tensors.of(new int[] {-7}).toIntArray()).containsExactly(-7);
    assertThat(Tensors.of(new short[] {-7}).toShortArray()).containsExactly(-7);
    assertThat(Tensors.of(new byte[] {-7}).toByteArray()).containsExactly(-7);
    assertThat(Tensors.of(new char[] {65535}).toIntArray()).containsExactly(65535);
    assertThat(Tensors.of(new boolean[] {true, false}).toBooleanArray())
        .containsExactly(true, false);
  }

  @Test
  void readsAndWritesViewsInCOrderWithACast() {
    Tensor matrix = Tensors.of(new int[][] {{1, 2, 3}, {4, 5, 6}});
    assertThat(matrix.transpose().toDoubleArray()).containsExactly(1, 4, 2, 5, 3, 6);
    matrix.transpose().copyFrom(new float[] {10, 40, 20, 50, 30.9f, 60});
    assertThat(matrix.toIntArray()).containsExactly(10, 20, 30, 40, 50, 60);
    assertThatThrownBy(() -> matrix.copyTo(new int[5])).isInstanceOf(ShapeException.class);
  }

  @Test
  void takesArraysOfAnyDepth() {
    Tensor cube = Tensors.of(new long[][][] {{{1, 2}}, {{3, 4}}});
    assertThat(cube.shape()).containsExactly(2, 1, 2);
    assertThat(cube.getLong(1, 0, -1)).isEqualTo(4);
    assertThat(Tensors.of(new float[0][]).shape()).containsExactly(0, 0);
  }

  @Test
  void namesARaggedOrNullRowAndAWrongCount() {
    assertThatThrownBy(() -> Tensors.of(new float[][] {{1, 2}, {3}}))
        .isInstanceOf(ShapeException.class)
        .hasMessageContaining("row [1] has 1 values, but the first has 2");
    assertThatThrownBy(() -> Tensors.of(new int[][][] {{{1}}, {null}}))
        .hasMessageContaining("row [1, 0] is null");
    assertThatThrownBy(() -> Tensors.of(new float[][] {null, {1}}))
        .hasMessageContaining("row [0] is null");
    assertThatThrownBy(() -> Tensors.of(new float[5], 2, 3))
        .hasMessageContaining("5 values, but shape [2, 3] has 6");
    assertThat(buffers()).isZero();
  }

  @Test
  void refusesImpossibleSizesAndGoesOnWorking() {
    assertThatThrownBy(() -> Tensors.zeros(DType.FLOAT32, 1L << 50))
        .isInstanceOf(NativeMemoryException.class)
        .hasMessageContaining("4503599627370496 bytes");
    assertThatThrownBy(() -> Tensors.zeros(DType.INT64, 1L << 62))
        .isInstanceOf(NativeMemoryException.class);
    assertThatThrownBy(() -> Tensors.zeros(DType.INT8, 1L << 32, 1L << 32))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> Tensors.zeros(DType.INT8, -1)).isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> Tensors.zeros(DType.INT8, new long[33]))
        .isInstanceOf(ShapeException.class);
    Tensor one = Tensors.of(new float[] {1});
    assertThatThrownBy(() -> one.broadcastTo(1L << 50).exp())
        .isInstanceOf(NativeMemoryException.class);
    assertThat(one.add(one).getDouble()).isEqualTo(2);
  }

  @Test
  void aReusedBlockIsZerosAgain() {
    for (int length : new int[] {100, 1 << 20}) {
      Tensors.zeros(DType.INT32, length).assign(-1).close();
      assertThat(
              Arrays.stream(Tensors.zeros(DType.INT32, length).toIntArray()).allMatch(v -> v == 0))
          .isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.MATCH_NONE, names = "COMPLEX.*")
  void setsAndGetsOneElement(DType dtype) {
    Tensor tensor = Tensors.zeros(dtype, 2, 3);
    tensor.setDouble(1, -1, 1.0);
    tensor.setLong(new long[] {0, 1}, 1);
    assertThat(tensor.toLongArray()).containsExactly(0, 1, 0, 0, 0, 1);
    assertThat(tensor.getDouble(0, 1)).isEqualTo(1);
    assertThat(tensor.getBoolean(1, 2)).isTrue();
    assertThatThrownBy(() -> tensor.getDouble(2, 0)).isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> tensor.getDouble(0)).isInstanceOf(IndexOutOfBoundsException.class);
  }

  @Test
  void keepsIntegersExactAndRefusesWhatDoesNotFit() {
    Tensor longs = Tensors.zeros(DType.INT64, 1);
    longs.setLong(0, (1L << 53) + 1);
    assertThat(longs.getLong(0)).isEqualTo((1L << 53) + 1);
    Tensor unsigned = Tensors.zeros(DType.UINT64, 1);
    unsigned.setLong(0, -1);
    assertThat(unsigned.getDouble(0)).isEqualTo(0x1p64);
    Tensor small = Tensors.zeros(DType.UINT8, 1);
    small.setDouble(0, 255.9);
    assertThatThrownBy(() -> small.setLong(0, 256)).isInstanceOf(DTypeException.class);
    assertThatThrownBy(() -> small.setDouble(0, Double.NaN)).isInstanceOf(DTypeException.class);
    assertThat(small.getLong(0)).isEqualTo(255);
  }

  @Test
  void aTinyProductMayOverwriteItsOperand() {
    Tensor a = Tensors.of(new double[][] {{1, 2}, {3, 4}});
    Tensor rows = Tensors.zeros(DType.FLOAT64, 3, 2);
    a.mmul(a, rows.get("1:"));
    assertThat(rows.toDoubleArray()).containsExactly(0, 0, 7, 10, 15, 22);
    assertThat(a.mmul(a, a).toDoubleArray()).containsExactly(7, 10, 15, 22);
  }

  @Test
  void refusesEveryWriteToABroadcast() {
    Tensor rows = Tensors.zeros(DType.FLOAT32, 3).broadcastTo(2, 3);
    Tensor row = rows.get("0");
    assertThat(rows.isReadOnly() && row.isReadOnly()).isTrue();
    assertThatThrownBy(() -> row.addi(1.0)).isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(row::leaseWritable).isInstanceOf(UnsupportedOperationException.class);
    assertThat(row.add(1.0).addi(1.0).toFloatArray()).containsOnly(2);
    assertThatThrownBy(() -> rows.setDouble(0, 0, 1))
        .isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(() -> rows.assign(1.0)).isInstanceOf(UnsupportedOperationException.class);
    assertThatThrownBy(() -> rows.copyFrom(new float[6]))
        .isInstanceOf(UnsupportedOperationException.class);
  }
}
