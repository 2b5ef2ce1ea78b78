package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class DTypeFactsTest {
  /** The oracle holds arithmetic to NumPy's promotion, so this holds Java's table to it too. */
  @Test
  void promotionIsThatOfArithmetic() {
    try (Scope scope = Scope.open()) {
      for (DType a : DType.values()) {
        for (DType b : DType.values()) {
          DType sum = Tensors.zeros(a).add(Tensors.zeros(b)).dtype();
          assertThat(DType.resultType(a, b)).as("%s with %s", a, b).isEqualTo(sum);
          assertThat(a.canCast(b)).as("%s to %s", a, b).isEqualTo(sum == b);
        }
      }
    }
    assertThat(DType.resultType(DType.INT8, DType.UINT8, DType.FLOAT16)).isEqualTo(DType.FLOAT16);
  }

  @ParameterizedTest
  @CsvSource({
    "FLOAT16, 0.0009765625, 6.103515625e-5, 65504",
    "BFLOAT16, 0.0078125, 1.1754943508222875e-38, 3.3895313892515355e38",
    "FLOAT32, 1.1920928955078125e-7, 1.1754943508222875e-38, 3.4028234663852886e38",
    "FLOAT64, 2.220446049250313e-16, 2.2250738585072014e-308, 1.7976931348623157e308"
  })
  void floatLimitsAreThoseOfFinfo(DType dtype, double epsilon, double smallest, double largest) {
    assertThat(new double[] {dtype.epsilon(), dtype.smallestNormal(), dtype.largestFinite()})
        .containsExactly(epsilon, smallest, largest);
    assertThatThrownBy(dtype::minInteger).isInstanceOf(DTypeException.class);
  }

  @ParameterizedTest
  @CsvSource({
    "INT8, -128, 127",
    "UINT16, 0, 65535",
    "INT64, -9223372036854775808, 9223372036854775807",
    "UINT64, 0, 18446744073709551615"
  })
  void integerLimitsAreThoseOfIinfo(DType dtype, BigInteger min, BigInteger max) {
    assertThat(dtype.minInteger()).isEqualTo(min);
    assertThat(dtype.maxInteger()).isEqualTo(max);
    assertThatThrownBy(dtype::smallestNormal).isInstanceOf(DTypeException.class);
  }
}
