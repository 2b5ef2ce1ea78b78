package dev.tandem;

import static dev.tandem.DType.BFLOAT16;
import static dev.tandem.DType.BOOL;
import static dev.tandem.DType.COMPLEX128;
import static dev.tandem.DType.FLOAT16;
import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.DType.INT32;
import static dev.tandem.DType.INT64;
import static dev.tandem.DType.UINT64;
import static dev.tandem.DType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.GsonBuilder;
import com.google.gson.ToNumberPolicy;
import dev.tandem.testing.Counted;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Boxed and nested values on their way in, and matrices on their way out. */
class BoxedValuesTest extends Counted {
  /** No double is this. */
  private static final long ODD = (1L << 53) + 1;

  private static List<?> json(String text, ToNumberPolicy numbers) {
    return new GsonBuilder().setObjectToNumberStrategy(numbers).create().fromJson(text, List.class);
  }

  @Test
  void theDTypeIsThePromotionOfTheValues() {
    assertThat(Tensors.of(new Float[0]).dtype()).isEqualTo(FLOAT32);
    assertThat(Tensors.of(new Object[] {1f, (short) 2}).dtype()).isEqualTo(FLOAT32);
    assertThat(Tensors.of(List.of(1, true)).dtype()).isEqualTo(INT32);
    assertThat(Tensors.of(List.of(1, 2f)).dtype()).isEqualTo(FLOAT64);
    assertThat(Tensors.of(List.of(true)).dtype()).isEqualTo(BOOL);
    assertThat(Tensors.of(List.of()).dtype()).isEqualTo(FLOAT64);
    Tensor mixed = Tensors.of(List.of(1, 2L, 0.5, new BigDecimal("0.1"), BigInteger.TEN));
    assertThat(mixed.toDoubleArray()).containsExactly(1, 2, 0.5, 0.1, 10);
    Tensor complex = Tensors.of(List.of(2, new Complex(1, -1)));
    assertThat(complex.dtype()).isEqualTo(COMPLEX128);
    assertThat(complex.viewAsReal().toDoubleArray()).containsExactly(2, 0, 1, -1);
  }

  @Test
  void largeIntegersAreExact() {
    assertThat(Tensors.of(List.of(1, ODD, BigInteger.valueOf(-ODD))).toLongArray())
        .containsExactly(1, ODD, -ODD);
    assertThat(Tensors.of(List.of(ODD, -2.9, new BigDecimal(ODD + ".9")), INT64).toLongArray())
        .containsExactly(ODD, -2, ODD);
    Tensor unsigned = Tensors.of(List.of(3, UINT64.maxInteger()));
    assertThat(unsigned.dtype()).isEqualTo(UINT64);
    assertThat(unsigned.toLongArray()).containsExactly(3, -1);
    assertThat(Tensors.of(List.of(0x1p63), UINT64).toLongArray()).containsExactly(Long.MIN_VALUE);
  }

  @Test
  void whatAJsonParserGives() {
    for (ToNumberPolicy numbers : ToNumberPolicy.values()) {
      Tensor matrix = Tensors.of(json("[[1, 2.5], [-3e2, 4]]", numbers));
      assertThat(matrix.toDoubleMatrix()).isEqualTo(new double[][] {{1, 2.5}, {-300, 4}});
      if (numbers != ToNumberPolicy.DOUBLE) {
        assertThat(Tensors.of(json("[" + ODD + "]", numbers), INT64).getLong(0)).isEqualTo(ODD);
      }
    }
  }

  @Test
  void aFloatIsRoundedOnce() {
    // Each lies just over a tie, which the next wider type would round it to.
    assertThat(Tensors.of(List.of((1L << 60) + (1L << 36) + 1), FLOAT32).getDouble(0))
        .isEqualTo(0x1p60 + 0x1p37);
    assertThat(Tensors.of(List.of(1 + 0x1p-11 + 0x1p-40), FLOAT16).getDouble(0))
        .isEqualTo(1 + 0x1p-10);
    assertThat(Tensors.of(List.of(1 + 0x1p-8 + 0x1p-40), BFLOAT16).getDouble(0))
        .isEqualTo(1 + 0x1p-7);
  }

  @Test
  void anIntegerDTypeTakesItsWholeRangeAndNoMore() {
    for (DType dtype : Arrays.stream(DType.values()).filter(DType::isInteger).toList()) {
      BigInteger low = dtype.minInteger();
      BigInteger high = dtype.maxInteger();
      assertThat(Tensors.of(List.of(low, high), dtype).toLongArray())
          .containsExactly(low.longValue(), high.longValue());
      for (Number misfit :
          List.of(
              low.subtract(BigInteger.ONE),
              high.add(BigInteger.ONE),
              Double.NaN,
              Float.NEGATIVE_INFINITY,
              1e30,
              new BigDecimal("1e999999999"))) {
        assertThatThrownBy(() -> Tensors.of(List.of(0, misfit), dtype))
            .isInstanceOf(DTypeException.class)
            .hasMessage("of: element [1]: %s cannot hold %s", dtype.numpyName(), misfit);
      }
    }
    assertThat(Tensors.of(List.of(new BigDecimal("1e-999999999")), INT32).getLong(0)).isZero();
    assertThat(Tensors.of(List.of(0, -0.5, 256L), BOOL).toRawBytes()).containsExactly(0, 1, 1);
  }

  @Test
  void rowsOfAnyKindMix() {
    for (int length : new int[] {2, 31, 32, 5000}) {
      long[] row = LongStream.range(0, length).toArray();
      List<Long> boxed = Arrays.stream(row).boxed().toList();
      double[] doubles = Arrays.stream(row).asDoubleStream().toArray();
      int[] ints = IntStream.range(0, length).toArray();
      List<?> rows = List.of(boxed, row, ints, boxed.toArray(), doubles, row);
      for (DType dtype : List.of(INT64, FLOAT32, FLOAT64, COMPLEX128)) {
        Tensor expected = Tensors.arange(INT64, length).castTo(dtype).broadcastTo(6, length);
        assertThat(Tensors.of(rows, dtype).contentEquals(expected)).isTrue();
      }
    }
    assertThat(Tensors.of(List.of(new float[] {1}, new float[] {2})).dtype()).isEqualTo(FLOAT32);
    assertThat(Tensors.of(new byte[][] {{-1}}, UINT8).getLong(0, 0)).isEqualTo(255);
    assertThat(Tensors.of(new Integer[][] {{1, 2}}).shape()).containsExactly(1, 2);
    assertThat(Tensors.of(new Double[0][][]).shape()).containsExactly(0, 0, 0);
    assertThat(Tensors.of(List.of(List.of(), List.of())).shape()).containsExactly(2, 0);
  }

  @Test
  void aFaultNamesItsPosition() {
    assertThatThrownBy(() -> Tensors.of(new Float[][] {{1f, 2f}, {3f, null}}))
        .hasMessage("of: element [1, 1] is null");
    assertThatThrownBy(() -> Tensors.of(Arrays.asList(null, 1.0)))
        .hasMessage("of: element [0] is null");
    assertThatThrownBy(() -> Tensors.of(Arrays.asList(List.of(1), null), INT32))
        .hasMessage("of: row [1] is null");
    assertThatThrownBy(() -> Tensors.of(List.of(List.of(1), List.of(2, 3))))
        .hasMessage("of: row [1] has 2 values, but the first has 1");
    assertThatThrownBy(() -> Tensors.of(List.of(List.of(1), 2)))
        .hasMessage("of: row [1] is a single value");
    assertThatThrownBy(() -> Tensors.of(List.of(1, List.of(2))))
        .hasMessage("of: element [1] is a row, but the first is not");
    assertThatThrownBy(() -> Tensors.of(List.of(new int[1][1], new int[1])))
        .hasMessage("of: row [1] has single values, but the first has rows");
    assertThatThrownBy(() -> Tensors.of(new Object[] {1, "2"}))
        .hasMessage("of: element [1]: a java.lang.String is not a number");
    assertThatThrownBy(() -> Tensors.of(new int[][] {{1}, {300}}, UINT8))
        .hasMessage("of: row [1]: uint8 cannot hold 300");
    assertThatThrownBy(() -> Tensors.of(List.of(new Complex(1, 0)), FLOAT64))
        .hasMessageContaining("imaginary");
    List<Object> endless = new ArrayList<>();
    endless.add(new Object[] {endless});
    assertThatThrownBy(() -> Tensors.of(endless)).hasMessageContaining("limit of 32");
    assertThat(buffers()).isZero();
  }

  @Test
  void theScopesDeviceIsUsed() {
    try (Scope scope = Scope.open(ScopeOptions.defaults().withDevice(Device.virtual(0)))) {
      assertThat(List.of(Tensors.of(List.of(1), FLOAT16), Tensors.copyOf(new byte[4], INT32)))
          .allMatch(tensor -> tensor.device() == Device.virtual(0));
    }
  }

  @Test
  void matricesComeOutByRow() {
    for (int[] size : new int[][] {{0, 3}, {2, 0}, {3000, 3}, {9, 511}, {3, 512}}) {
      float[][] floats = new float[size[0]][size[1]];
      double[][] doubles = new double[size[0]][size[1]];
      for (int i = 0; i < size[0] * size[1]; i++) {
        doubles[i / size[1]][i % size[1]] = floats[i / size[1]][i % size[1]] = i;
      }
      Tensor matrix = Tensors.arange(FLOAT32, -5, size[0] * (long) size[1]).get("5:");
      matrix = matrix.reshape(size[0], size[1]);
      for (Tensor same : List.of(matrix, matrix.dup(Order.F), matrix.dup(Device.virtual(0)))) {
        assertThat(Arrays.deepEquals(same.toFloatMatrix(), floats)).isTrue();
        assertThat(Arrays.deepEquals(same.toDoubleMatrix(), doubles)).isTrue();
      }
    }
    assertThatThrownBy(() -> Tensors.ones(FLOAT32, 3).toFloatMatrix())
        .hasMessage("toFloatMatrix: shape [3] is not that of a matrix");
    assertThatThrownBy(() -> Tensors.ones(COMPLEX128, 1, 1).toDoubleMatrix())
        .isInstanceOf(DTypeException.class);
  }
}
