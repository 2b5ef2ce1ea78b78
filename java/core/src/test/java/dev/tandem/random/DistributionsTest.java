package dev.tandem.random;

import static dev.tandem.DType.FLOAT32;
import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.junit.ScopeExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * The oracle compares the distributions with SciPy's. This has their limits, shapes and messages.
 */
@ExtendWith(ScopeExtension.class)
final class DistributionsTest {
  private final Rng rng = Rng.seeded(5);

  @Test
  void parametersAtTheirLimitsGiveTheCertainValue() {
    assertThat(rng.gamma(0, 3, FLOAT64, 99).toDoubleArray()).containsOnly(0);
    assertThat(rng.gamma(1e300, 1, FLOAT64, 99).toDoubleArray()).containsOnly(1e300);
    assertThat(rng.beta(1e308, 1e308, FLOAT64, 99).toDoubleArray()).containsOnly(0.5);
    assertThat(rng.poisson(0, 99).toLongArray()).containsOnly(0);
    assertThat(rng.geometric(1, 99).toLongArray()).containsOnly(1);
    assertThat(rng.negativeBinomial(4, 1, 99).toLongArray()).containsOnly(0);
    assertThat(rng.binomial(0, 0.5, 99).toLongArray()).containsOnly(0);
    assertThat(rng.binomial(77, 0, 99).toLongArray()).containsOnly(0);
    long most = 9_000_000_000_000_000L;
    assertThat(rng.binomial(most, 1, 99).toLongArray()).containsOnly(most);
    assertThat(rng.geometric(1e-300, 99).min().getLong()).isGreaterThan(9_000_000_000_000_000_000L);
  }

  @Test
  void theLeastShapesGiveOneEndOrTheOtherInProportion() {
    int count = 40_000;
    Tensor alpha = Tensors.of(new double[] {3e-300, 1e-300});
    for (Tensor ends :
        new Tensor[] {
          rng.beta(3e-300, 1e-300, FLOAT64, count), rng.dirichlet(alpha, FLOAT64, count).get(":, 0")
        }) {
      assertThat(ends.toDoubleArray()).containsOnly(0, 1);
      assertThat(ends.mean().getDouble()).isCloseTo(0.75, within(5 * Math.sqrt(0.1875 / count)));
    }
    assertThat(rng.f(1e-300, 1e-300, FLOAT64, 999).isNaN().any().getBoolean()).isFalse();
    assertThat(rng.studentT(1e-300, FLOAT64, 999).isNaN().any().getBoolean()).isFalse();
  }

  @Test
  void theLargestPoissonMeanKeepsItsVariance() {
    Tensor scores = rng.poisson(9e18, 40_000).castTo(FLOAT64).sub(9e18).div(3e9);
    assertThat(scores.mean().getDouble()).isCloseTo(0, within(0.025));
    assertThat(scores.square().mean().getDouble()).isCloseTo(1, within(0.035));
  }

  @Test
  void anElementDependsOnlyOnItsPositionAndItsOwnParameters() {
    Tensor means = Tensors.of(new double[] {40, 3});
    long[] mixed = Rng.seeded(1).poisson(means, 500, 2).get(":, 0").toLongArray();
    assertThat(Rng.seeded(1).poisson(40, 3001).get("::2").toLongArray()).startsWith(mixed);
    Tensor byTensors = Rng.seeded(1).normal(Tensors.scalar(2.0), Tensors.scalar(3.0), FLOAT64, 301);
    assertThat(byTensors.toDoubleArray())
        .isEqualTo(Rng.seeded(1).normal(2, 3, FLOAT64, 301).toDoubleArray());
  }

  @Test
  void eachCallDrawsAnew() {
    double[] first = rng.gamma(2, 1, FLOAT64, 4).toDoubleArray();
    for (int call = 0; call < 4; call++) {
      assertThat(rng.gamma(2, 1, FLOAT64, 4).toDoubleArray()).doesNotContain(first);
    }
    assertThat(rng.draws()).isEqualTo(5);
  }

  @Test
  void vectorsFollowStacksOfParameters() {
    Tensor weights = Tensors.of(new double[][] {{1, 0, 0}, {0, 1e308, 1e308}});
    Tensor counts = rng.multinomial(Tensors.of(new long[] {4, 9}), weights, 3, 2);
    assertThat(counts.shape()).containsExactly(3, 2, 3);
    assertThat(counts.sum(-1).toLongArray()).containsExactly(4, 9, 4, 9, 4, 9);
    assertThat(counts.get("..., 0").toLongArray()).containsExactly(4, 0, 4, 0, 4, 0);
    assertThat(rng.multinomial(6, Tensors.ones(FLOAT32, 1)).toLongArray()).containsExactly(6);
    assertThat(rng.dirichlet(Tensors.ones(FLOAT32, 2, 3), FLOAT32).shape()).containsExactly(2, 3);

    // Both elements are equal under the first covariance, and opposite under the second.
    Tensor covariances = Tensors.of(new double[] {1, 1, 1, 1, 1, -1, -1, 1}).reshape(2, 2, 2);
    Tensor pairs = rng.multivariateNormal(Tensors.zeros(FLOAT64, 2), covariances, FLOAT64, 50, 2);
    Tensor ratios = pairs.get("..., 0").div(pairs.get("..., 1"));
    assertThat(ratios.sub(Tensors.of(new double[] {1, -1})).normMax().getDouble())
        .isLessThan(1e-12);
  }

  @Test
  void aSingularCovarianceKeepsItsSmallVariances() {
    Tensor deviations = Tensors.of(new double[] {1e5, 1e-4, 0});
    Tensor apart = drawn(Tensors.eye(FLOAT64, 3, 3).mul(deviations.square()));
    assertClose(deviations, apart.std(0), 0.05, 0);

    Tensor together = drawn(deviations.outer(deviations));
    assertClose(deviations, together.std(0), 0.05, 0);
    assertClose(together.get(":, 0").mul(1e-9), together.get(":, 1"), 0, 1e-16);
  }

  @Test
  void onlyRoundingExcusesACovarianceThatIsIndefinite() {
    for (double[][] indefinite :
        new double[][][] {{{1e10, 0}, {0, -1}}, {{1e10, 2e5}, {2e5, 1}}, {{1, 1}, {1, 0}}}) {
      assertThatThrownBy(() -> drawn(Tensors.of(indefinite)))
          .hasMessageContaining("not positive semidefinite");
    }
    for (double error : new double[] {-1e-17, 1e-40}) {
      Tensor rounded = Tensors.of(new double[][] {{4, 1e-16}, {1e-16, error}});
      assertClose(Tensors.of(new double[] {2, 0}), drawn(rounded).std(0), 0.05, 1e-15);
    }
  }

  private Tensor drawn(Tensor covariance) {
    Tensor mean = Tensors.zeros(FLOAT64, covariance.size(-1));
    return rng.multivariateNormal(mean, covariance, FLOAT64, 10_000);
  }

  @Test
  void aRefusalNamesTheMethodAndTheParameter() {
    assertThatThrownBy(() -> rng.gamma(1, -2, FLOAT32, 3))
        .hasMessageStartingWith("gamma: the scale is -2.0, but must be finite and not negative");
    assertThatThrownBy(() -> rng.poisson(Tensors.of(new double[] {1, Double.NaN})))
        .hasMessageStartingWith("poisson: the mean is NaN");
  }
}
