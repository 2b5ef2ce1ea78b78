package dev.tandem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.testing.Counted;
import org.junit.jupiter.api.Test;

/** What the CPU promises beyond the bounds that the oracle holds every device to. */
final class SpecialFunctionsTest extends Counted {
  @Test
  void factorialsAreExactWhileTheDtypeHoldsThem() {
    try (Scope scope = Scope.open()) {
      Tensor doubles = Tensors.arange(DType.FLOAT64, 1, 24).gamma();
      Tensor singles = Tensors.arange(DType.FLOAT32, 1, 15).gamma();
      double factorial = 1;
      for (int n = 0; n < doubles.length(); factorial *= ++n) {
        assertThat(doubles.getDouble(n)).isEqualTo(factorial);
        if (n < singles.length()) {
          assertThat(singles.getDouble(n)).isEqualTo(factorial);
        }
      }
    }
  }

  @Test
  void theRootOfACubeIsExact() {
    try (Scope scope = Scope.open()) {
      for (DType dtype : new DType[] {DType.FLOAT32, DType.FLOAT64}) {
        Tensor roots = Tensors.arange(dtype, -255, 256);
        assertThat(roots.square().mul(roots).cbrt().toDoubleArray())
            .containsExactly(roots.toDoubleArray());
      }
    }
  }
}
