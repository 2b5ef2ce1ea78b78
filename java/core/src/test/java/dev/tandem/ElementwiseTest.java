package dev.tandem;

import static dev.tandem.junit.TensorAssertions.assertEqual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.memory.Memory;
import dev.tandem.nn.Nn;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class ElementwiseTest extends Counted {
  @Test
  void smallOperandsRepeatAlongAnyAxes() {
    for (DType dtype : new DType[] {DType.INT8, DType.INT16, DType.FLOAT32, DType.INT64}) {
      Tensor a = Tensors.arange(dtype, 25).get("1:").reshape(2, 3, 1, 4);
      for (int kept = 0; kept < 8; kept++) {
        int[] sizes = {kept % 2 == 0 ? 1 : 2, kept / 2 % 2 == 0 ? 1 : 3, kept < 4 ? 1 : 4};
        Tensor b = Tensors.arange(dtype, (long) sizes[0] * sizes[1] * sizes[2] + 1).get("1:");
        int[] expected = new int[24];
        Arrays.setAll(
            expected,
            i ->
                i
                    - ((i / 12 % sizes[0] * sizes[1] + i / 4 % 3 % sizes[1]) * sizes[2]
                        + i % sizes[2]));
        assertThat(a.sub(b.reshape(sizes[0], sizes[1], 1, sizes[2])).toIntArray())
            .isEqualTo(expected);
      }
    }
  }

  @Test
  void aViewGivesWhatItsCopyDoes() {
    Tensor x = Rng.seeded(1).normal(DType.FLOAT32, 300, 300);
    Tensor y = x.flip(0).dup();
    for (Tensor view :
        List.of(x.transpose(), x.flip(), x.get("::2, :1").tile(2, 1), x.dup(Order.F))) {
      assertThat(view.atan2(y).toFloatArray()).isEqualTo(view.dup().atan2(y).toFloatArray());
    }
  }

  @Test
  void anOverlappingOperandIsReadFirst() {
    Tensor a = Tensors.of(new long[][] {{1, 2}, {3, 4}});
    assertThat(a.addi(a.transpose()).toLongArray()).containsExactly(2, 5, 5, 8);
    assertThat(a.subi(a.get("0")).toLongArray()).containsExactly(0, 0, 3, 3);
    assertThat(a.rsubi(a.flip()).toLongArray()).containsExactly(3, 3, -3, -3);
  }

  @Test
  void broadcastsAndReadOnlyMemoryRefuseWrites() {
    Tensor row = Tensors.of(new float[] {1, 2});
    ByteBuffer fixed =
        ByteBuffer.allocateDirect(8).asReadOnlyBuffer().order(ByteOrder.nativeOrder());
    for (Tensor target : List.of(row.broadcastTo(3, 2), Tensors.wrap(fixed, DType.FLOAT32, 2))) {
      assertThatThrownBy(() -> target.addi(1)).hasMessageContaining("read-only");
      assertThatThrownBy(() -> row.exp(target)).hasMessageContaining("read-only");
    }
    assertThat(row.toFloatArray()).containsExactly(1, 2);
  }

  @Test
  void int64IsExactPastTheDigitsOfADouble() {
    long odd = (1L << 53) + 1;
    Tensor x = Tensors.of(new long[] {odd});
    assertThat(x.add(1).toLongArray()).containsExactly(odd + 1);
    assertThat(x.gt(odd - 1).toBooleanArray()).containsExactly(true);
    assertThat(x.maximum(odd - 1).toLongArray()).containsExactly(odd);
    assertThat(x.floorDiv(1).toLongArray()).containsExactly(odd);
  }

  @Test
  void nanIsUnequalAndSpreads() {
    Tensor x = Tensors.of(new double[] {Double.NaN, 1});
    assertThat(x.eq(x).toBooleanArray()).containsExactly(false, true);
    assertThat(x.lte(1).toBooleanArray()).containsExactly(false, true);
    assertThat(x.minimum(0).toDoubleArray()).isEqualTo(new double[] {Double.NaN, 0});
    assertThat(x.contentEquals(x)).isFalse();
  }

  @Test
  void integerDivisionNeverTraps() {
    Tensor a = Tensors.of(new long[] {7, Long.MIN_VALUE, -7, Long.MAX_VALUE});
    Tensor b = Tensors.of(new long[] {0, -1, 2, 0});
    assertThat(a.floorDiv(b).toLongArray()).containsExactly(0, Long.MIN_VALUE, -4, 0);
    assertThat(a.remainder(b).toLongArray()).containsExactly(0, 0, 1, 0);
  }

  @Test
  void aNegativePowerThrowsBeforeAnyWrite() {
    Tensor x = Tensors.full(DType.INT32, 3, 100_000);
    Tensor exponents = Tensors.full(DType.INT32, 2, 100_000);
    exponents.setLong(99_999, -1);
    assertThatThrownBy(() -> x.powi(exponents))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("pow", "negative");
    assertThat(x.max().getLong()).isEqualTo(3);
  }

  @Test
  void errorsNameTheOpAndItsOperands() {
    Tensor bytes = Tensors.zeros(DType.UINT8, 2, 3);
    assertThatThrownBy(() -> bytes.add(Tensors.zeros(DType.FLOAT32, 4)))
        .isInstanceOf(ShapeException.class)
        .hasMessageContainingAll("add", "uint8[2, 3]", "float32[4]");
    assertThatThrownBy(() -> bytes.mul(256))
        .isInstanceOf(DTypeException.class)
        .hasMessageContaining("256 is outside the range of uint8");
    assertThatThrownBy(() -> bytes.divi(2))
        .isInstanceOf(DTypeException.class)
        .hasMessageContainingAll("div", "float64", "uint8");
    assertThatThrownBy(() -> bytes.assign(Double.NaN)).isInstanceOf(DTypeException.class);
  }

  @Test
  void aNewResultIsInFOrderWhenItsOperandsAre() {
    Tensor c = Tensors.zeros(DType.FLOAT32, 2, 3);
    Tensor f = c.dup(Order.F);
    assertThat(f.add(c.get("0")).strides()).containsExactly(1, 2);
    assertThat(f.add(c).strides()).containsExactly(3, 1);
  }

  @Test
  void broadcastingAndCastingAllocateNothing() {
    Tensor out = Tensors.zeros(DType.FLOAT32, 1000, 1000);
    Tensor column = Tensors.ones(DType.INT8, 1000, 1);
    Tensor row = Tensors.ones(DType.FLOAT16, 1000);
    Memory.resetPeak();
    long before = Memory.stats().peakBytes();
    column.add(row, out);
    assertThat(Memory.stats().peakBytes()).isEqualTo(before);
    assertThat(out.min().getDouble()).isEqualTo(2);
  }

  @Test
  void aResultTooLargeForTheCachesIsWholeAtAnyAlignment() {
    int length = 5_000_003;
    Tensor ramp = Tensors.arange(DType.INT32, length);
    Tensor padded = Tensors.zeros(DType.INT32, length + 2);
    ramp.add(ramp, padded.get("1:-1"));
    int[] expected = new int[length + 2];
    for (int i = 0; i < length; i++) {
      expected[i + 1] = 2 * i;
    }
    assertThat(padded.toIntArray()).isEqualTo(expected);
    Tensor square = ramp.get(":4194304").reshape(2048, 2048);
    // Element (i, j) of the difference is 2047 (i - j).
    Tensor index = Tensors.arange(DType.INT32, 2048);
    Tensor difference = index.reshape(-1, 1).sub(index).mul(2047);
    assertEqual(difference, square.sub(square.transpose()));
  }

  @Test
  void nnOffersTheActivations() {
    Tensor x = Tensors.of(new double[] {-1, 2});
    assertThat(Nn.relu(x).toDoubleArray()).containsExactly(0, 2);
    assertThat(List.of(Nn.silu(x), Nn.gelu(x), Nn.geluTanh(x)))
        .zipSatisfy(List.of(x.silu(), x.gelu(), x.geluTanh()), (a, b) -> assertEqual(b, a));
  }
}
