package dev.tandem.junit;

import static dev.tandem.junit.TensorAssertions.assertClose;
import static dev.tandem.junit.TensorAssertions.assertEqual;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.opentest4j.AssertionFailedError;

@ExtendWith(ScopeExtension.class)
final class TensorAssertionsTest {
  @ParameterizedTest
  @DeviceSource
  void namesTheCountTheWorstElementAndBothTensors(Device device) {
    Tensor expected = Tensors.of(new float[][] {{1, 2}, {3, 4}});
    Tensor actual = Tensors.of(new float[][] {{1, 5}, {2.5f, 4}}).to(device).transpose();
    assertThatThrownBy(() -> assertClose(expected, actual))
        .isInstanceOf(AssertionFailedError.class)
        .hasMessageContainingAll(
            "2 of 4 elements", "at [1, 0]: expected 3.0 but was 5.0", "" + expected, "" + actual);
    assertClose(expected, actual, 0, 2);
    assertClose(expected, actual, 0.7, 0);
    assertThatThrownBy(() -> assertClose(expected, actual, 0.6, 0)).hasMessageContaining("1 of 4");
  }

  @Test
  void nanAndInfinityMatchOnlyThemselves() {
    assertEqual(doubles(NaN, POSITIVE_INFINITY, 0.0), doubles(NaN, POSITIVE_INFINITY, -0.0));
    Tensor expected = doubles(NaN, 1, POSITIVE_INFINITY, POSITIVE_INFINITY);
    assertThatThrownBy(() -> assertClose(expected, doubles(1, NaN, 1, -POSITIVE_INFINITY), 9, 9))
        .hasMessageContaining("4 of 4");
  }

  @Test
  void tellsLargeIntegersApart() {
    Tensor even = Tensors.of(new long[] {1L << 53, -2});
    Tensor odd = Tensors.of(new long[] {(1L << 53) + 1, -2});
    assertThatThrownBy(() -> assertClose(even, odd)).hasMessageContaining("was 9007199254740993");
    Tensor largest = Tensors.of(new long[] {1L << 53, -1}).castTo(DType.UINT64);
    assertThatThrownBy(() -> assertEqual(even.castTo(DType.UINT64), largest))
        .hasMessageContaining("was 18446744073709551615");
  }

  @Test
  void needsTheSameDtypeAndShape() {
    assertThatThrownBy(() -> assertEqual(doubles(1), Tensors.of(new float[] {1})))
        .hasMessageStartingWith("expected float64 [1] but was float32 [1]");
    assertThatThrownBy(() -> assertEqual(doubles(1), doubles(1, 1)))
        .hasMessageStartingWith("expected float64 [1] but was float64 [2]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> assertClose(doubles(1), doubles(2), NaN, 0));
  }

  private static Tensor doubles(double... values) {
    return Tensors.of(values);
  }
}
