package dev.tandem;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT64;
import static dev.tandem.DType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.junit.ScopeExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Tensors with no elements, and with more than an {@code int} can count. */
@ExtendWith(ScopeExtension.class)
final class ExtremeSizesTest {
  private static final long HUGE = (1L << 31) + 6;

  @Test
  void emptyTensorsJoinAndIndexAsInNumPy() {
    Tensor none = Tensors.zeros(FLOAT32, 0, 3);
    Tensor noPositions = Tensors.zeros(INT64, 0);
    Tensor joined = Tensors.concat(0, none, Tensors.ones(INT64, 2, 3));
    assertThat(joined.dtype()).isEqualTo(DType.FLOAT64);
    assertThat(joined.shape()).containsExactly(2, 3);
    assertThat(Tensors.stack(1, none, none).shape()).containsExactly(0, 2, 3);
    assertThat(none.take(noPositions, 0).shape()).containsExactly(0, 3);
    assertThat(none.argWhere().shape()).containsExactly(0, 2);
    assertThat(none.pad(new long[][] {{1, 0}}, 7).toLongArray()).containsExactly(7, 7, 7, 7);
    assertThatThrownBy(() -> Tensors.concat(0, none, Tensors.zeros(FLOAT32, 0, 4)))
        .isInstanceOf(ShapeException.class)
        .hasMessageContainingAll("concat", "[0, 3]", "[0, 4]");
    assertThatThrownBy(() -> none.take(Tensors.scalar(0), 0))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> none.reshape(0, -1)).isInstanceOf(ShapeException.class);
  }

  @Test
  void anEmptyTensorWithVastAxesCostsNothing() {
    Tensor none = Tensors.zeros(INT8, 1L << 40, 0, 3);
    assertThat(none.roll(5, 0).tril().tile(2).shape()).containsExactly(1L << 40, 0, 6);
    assertThat(none.take(Tensors.scalar(7).broadcastTo(1L << 50), 0).length()).isZero();
    assertThat(none.nonzero().get(0).length()).isZero();
  }

  @Test
  void positionsPastTwoToThe31Work() {
    Tensor bytes = Tensors.zeros(INT8, HUGE);
    Tensor far = Tensors.of(new long[] {3, 1L << 31, HUGE - 1});
    bytes.put(Index.of(far), Tensors.of(new long[] {1, 2, 3}));
    bytes.addAt(Index.of(Tensors.of(new int[] {-1, -1})), Tensors.scalar(INT8, 10));
    assertThat(bytes.nonzero().get(0).toLongArray()).isEqualTo(far.toLongArray());
    assertThat(bytes.take(far).toLongArray()).containsExactly(1, 2, 23);
    assertThat(bytes.reshape(2, -1).flip().getLong(0, 5)).isEqualTo(2);
    assertThat(bytes)
        .hasToString("Tensor([ 0,  0,  0, ...,  0,  0, 23], shape=(2147483654,), dtype=int8)");
    assertThatThrownBy(bytes::toLongArray).hasMessageContaining(Long.toString(HUGE));
  }
}
