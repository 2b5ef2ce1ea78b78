package dev.tandem;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.junit.ScopeExtension;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the oracle cannot see: which results share memory, and what may be written. */
@ExtendWith(ScopeExtension.class)
final class ViewsTest {
  private Tensor cube;

  @BeforeEach
  void makeCube() {
    cube = Tensors.arange(INT64, 48).reshape(2, 4, 6);
  }

  /** The last column is NumPy's answer to {@code shares_memory}. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ...              | 48        | true
          :, :, ::2        | 24        | true
          ::-1, ::-1, ::-1 | 6 8       | true
          :, :, :4         | 8 2 2     | true
          :, :, :4         | 4 8       | false
          :, ::2           | 4 3 1 2   | true
          :, ::2           | 2 12      | false
          ::-1             | 2 24      | true
          ::-1             | 3 16      | false
          :, None, 1, None | 1 2 1 3 2 | true
          """)
  void reshapeCopiesOnlyWhereNumPyDoes(String subscript, String sizes, boolean shares) {
    Tensor source = cube.get(subscript);
    Tensor reshaped =
        source.reshape(Arrays.stream(sizes.split(" ")).mapToLong(Long::parseLong).toArray());
    assertThat(reshaped.toLongArray()).isEqualTo(source.toLongArray());
    reshaped.assign(-1);
    assertThat(source.toLongArray()[0] == -1).isEqualTo(shares);
  }

  @Test
  void flattenAlwaysCopiesAndRavelOnlyIfItMust() {
    cube.flatten().assign(-1);
    cube.get("..., ::2").ravel().assign(-1);
    assertThat(cube.getLong(0, 0, 0)).isZero();
    cube.ravel().assign(-1);
    assertThat(cube.toLongArray()).containsOnly(-1);
  }

  @Test
  void writesThroughAViewReachItsTensor() {
    Tensor matrix = Tensors.zeros(INT64, 3, 3);
    matrix.flip(1).diagonal().assign(1);
    matrix.unstack(1).get(1).get("::2").assign(2);
    matrix.reshape(-1).get("::8").assign(3);
    assertThat(matrix.toLongArray()).containsExactly(3, 2, 1, 0, 1, 0, 1, 2, 3);
  }

  @Test
  void opsOnAViewGiveWhatTheyGiveOnItsCopy() {
    Tensor rows = Tensors.of(new long[] {1, 0, 1});
    List<UnaryOperator<Tensor>> ops =
        List.of(
            t -> t.take(rows, 1),
            t -> t.get(Index.of(t.gt(20))),
            t -> t.pad(new long[][] {{1, 2}}, PadMode.SYMMETRIC),
            t -> Tensors.concat(-1, t, t.flip()),
            t -> t.tile(2, 1).roll(5).triu(),
            t -> t.reshape(-1, 2));
    List<Tensor> views =
        List.of(
            cube.transpose(),
            cube.flip(),
            cube.get(":, ::2, 1::2"),
            cube.get(":, :1").broadcastTo(2, 3, 6),
            cube.slidingWindows(3, -1),
            cube.dup(Order.F));
    for (Tensor view : views) {
      for (UnaryOperator<Tensor> op : ops) {
        assertThat(op.apply(view).toLongArray()).isEqualTo(op.apply(view.dup()).toLongArray());
      }
    }
  }

  @Test
  void aReadOnlyTensorRefusesEveryWriteByName() {
    Tensor row = Tensors.arange(INT64, 4);
    Tensor first = Tensors.zeros(INT64, 1, 1);
    Map<String, Consumer<Tensor>> writes =
        Map.of(
            "assign", t -> t.assign(9),
            "add", t -> t.addi(9),
            "setLong", t -> t.setLong(0, 0, 9),
            "setDouble", t -> t.setDouble(0, 0, 9),
            "copyFrom", t -> t.copyFrom(new long[(int) t.length()]),
            "leaseWritable", t -> t.leaseWritable(),
            "put: ", t -> t.put(Index.point(0), 9),
            "put", t -> t.put(Index.of(first), 9),
            "addAt", t -> t.addAt(Index.of(first), first),
            "scatter", t -> t.scatteri(first, first, 1));
    ByteBuffer frozen = ByteBuffer.allocateDirect(32).asReadOnlyBuffer();
    Tensor wrapped = Tensors.wrap(frozen.order(ByteOrder.nativeOrder()), INT64, 2, 2);
    for (Tensor view : List.of(row.broadcastTo(3, 4), row.slidingWindows(2, 0), wrapped)) {
      assertThat(view.isReadOnly()).isTrue();
      writes.forEach(
          (name, write) ->
              assertThatThrownBy(() -> write.accept(view))
                  .isInstanceOf(UnsupportedOperationException.class)
                  .hasMessageStartingWith(name)
                  .hasMessageContaining("read-only"));
    }
    assertThat(row.toLongArray()).containsExactly(0, 1, 2, 3);
  }

  @ParameterizedTest
  @ValueSource(strings = {"a", "1.5", "1:2:3:4", ",", "1,,2", "[0]", "..", "1 2", "-"})
  void aSubscriptThatIsNotNumPysIsQuoted(String subscript) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> cube.get(subscript))
        .withMessageContaining('"' + subscript + '"');
  }

  @Test
  void errorsNameTheOpAndTheShape() {
    assertThatThrownBy(() -> cube.reshape(5, -1))
        .isInstanceOf(ShapeException.class)
        .hasMessage("reshape: shape [2, 4, 6] cannot become [5, -1]: it has 48 elements");
    assertThatThrownBy(() -> cube.broadcastTo(1L << 40, 1L << 40, 2, 4, 6))
        .isInstanceOf(ShapeException.class);
    assertThatThrownBy(() -> cube.get("0, 0, :1").broadcastTo(1L << 40).unstack(0))
        .isInstanceOf(ShapeException.class);
  }

  @Test
  void printsWhatNumPyHasNoFormFor() {
    Tensor halves = Tensors.of(new float[] {1.1f, -3}).castTo(BFLOAT16);
    assertThat(halves).hasToString("Tensor([ 1.1, -3. ], shape=(2,), dtype=bfloat16)");
    halves.close();
    assertThat(halves).hasToString("Tensor(closed, shape=(2,), dtype=bfloat16)");
    long[] manyShortAxes = new long[30];
    Arrays.fill(manyShortAxes, 2);
    assertThat(Tensors.scalar(FLOAT32, 1).broadcastTo(manyShortAxes).toString())
        .startsWith("Tensor([...],");
  }
}
