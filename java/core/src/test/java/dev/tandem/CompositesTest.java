package dev.tandem;

import static dev.tandem.DType.COMPLEX64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static java.lang.Double.NEGATIVE_INFINITY;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.linalg.Polynomials;
import dev.tandem.testing.Counted;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Composed ops, on dtypes that their float64 arithmetic cannot hold. */
final class CompositesTest extends Counted {
  @Test
  void timestampsInNanosecondsKeepTheirDistances() {
    try (Scope scope = Scope.open()) {
      Tensor times = Tensors.of(new long[] {0, 100, 300, 700}).add(1_700_000_000_000_000_000L);
      Tensor y = Tensors.of(new double[] {1, 2, 4, 8});
      assertThat(y.trapezoid(times, 0).getDouble()).isEqualTo(150.0 + 600 + 2400);
      assertClose(Tensors.fullLike(y, 0.01), y.gradient(times, 0), 1e-15, 0);
    }
  }

  @Test
  void theDerivativeOfNarrowIntegersDoesNotWrap() {
    try (Scope scope = Scope.open()) {
      Tensor p = Tensors.of(new byte[] {100, -100, 100});
      assertThat(Polynomials.polyder(p).toLongArray()).containsExactly(200, -100);
    }
  }

  @Test
  void eachPartOfAComplexNumberIsRoundedAndReplacedAlone() {
    try (Scope scope = Scope.open()) {
      Tensor z = complex(NaN, 4.44, POSITIVE_INFINITY, -1.26, 2, NEGATIVE_INFINITY);
      Tensor rounded = z.round(1).viewAsReal().nanToNum(7, 8, 9);
      assertThat(rounded.toDoubleArray()).containsExactly(7, 4.4, 8, -1.3, 2, 9);
      assertThat(z.castTo(COMPLEX64).nanToNum().viewAsReal().toFloatArray())
          .containsExactly(0, 4.44f, Float.MAX_VALUE, -1.26f, 2, -Float.MAX_VALUE);
    }
  }

  @Test
  void complexValuesAreInterpolatedAndFitted() {
    try (Scope scope = Scope.open()) {
      Tensor places = Tensors.of(new double[] {0, 1, 2});
      Tensor line = complex(1, 2, 3, 1, 5, 0);
      Tensor x = Tensors.of(new double[] {-1, 0.5, 3});
      assertClose(complex(1, 2, 2, 1.5, 5, 0), x.interp(places, line), 0, 0);
      assertClose(complex(7, 0, 2, 1.5, 8, 0), x.interp(places, line, 7, 8), 0, 0);
      assertClose(complex(2, -1, 1, 2), Polynomials.polyfit(places, line, 1), 0, 1e-14);
      assertClose(complex(0.4, 0.2, 0, -1), Polynomials.polyfit(line, places, 1), 0, 1e-14);
    }
  }

  @Test
  void theHighestRankNeedsNoFurtherAxes() {
    try (Scope scope = Scope.open()) {
      long[] shape = new long[32];
      Arrays.fill(shape, 1);
      shape[0] = shape[31] = 2;
      Tensor z = complex(1, 2, 3, 4, 5, 6, 7, 8).reshape(shape);
      assertClose(complex(16, 20), z.sum().reshape(1), 0, 0);
      assertClose(complex(6, 8, 10, 12), z.sum(true, 0).reshape(2), 0, 0);
      assertClose(complex(2, 3, 6, 7), z.mean(-1).reshape(2), 0, 0);

      Tensor a = Tensors.of(new long[] {1, 2, 3, 4}).reshape(shape);
      Tensor product = a.kron(Tensors.of(new long[] {1, 10}));
      shape[31] = 4;
      assertThat(product.shape()).isEqualTo(shape);
      assertThat(product.toLongArray()).containsExactly(1, 10, 2, 20, 3, 30, 4, 40);
      shape[31] = 0;
      assertThat(a.kron(Tensors.of(new long[0])).shape()).isEqualTo(shape);
    }
  }

  private static Tensor complex(double... parts) {
    return Tensors.of(parts).reshape(-1, 2).viewAsComplex();
  }
}
