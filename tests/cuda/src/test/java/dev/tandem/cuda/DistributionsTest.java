package dev.tandem.cuda;

import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.Device;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The oracle checks only the statistics of the named distributions. */
final class DistributionsTest extends OnMock {
  private static List<Tensor> draws(Device device) {
    Rng rng = Rng.seeded(3);
    Tensor a = Tensors.of(new double[] {1e-3, 0.6, 1, 9.5, 33, 4e6, 1e15}).to(device);
    Tensor b = Tensors.of(new double[] {0.2, 1, 70}).reshape(3, 1).to(device);
    Tensor p = Tensors.of(new double[] {1e-14, 0.4, 0.9}).reshape(3, 1).to(device);
    long[] shape = {40, 3, 7};
    return List.of(
        rng.normal(a, b, FLOAT64, shape),
        rng.logNormal(b, p, FLOAT64, shape),
        rng.exponential(a, FLOAT64, shape),
        rng.laplace(a, b, FLOAT64, shape),
        rng.logistic(a, b, FLOAT64, shape),
        rng.gumbel(a, b, FLOAT64, shape),
        rng.cauchy(a, b, FLOAT64, shape),
        rng.rayleigh(a, FLOAT64, shape),
        rng.weibull(a, FLOAT64, shape),
        rng.pareto(a, FLOAT64, shape),
        rng.gamma(a, b, FLOAT64, shape),
        rng.chiSquare(a, FLOAT64, shape),
        rng.studentT(a, FLOAT64, shape),
        rng.beta(a, b, FLOAT64, shape),
        rng.f(a, b, FLOAT64, shape),
        rng.bernoulli(p, shape),
        rng.geometric(p, shape),
        rng.poisson(a, shape),
        rng.binomial(a.ceil(), p, shape),
        rng.negativeBinomial(a, p, shape));
  }

  @Test
  void aGpuDrawsTheBitsOfTheCpu() {
    List<Tensor> expected = draws(Device.cpu());
    List<Tensor> actual = draws(GPU);
    for (int i = 0; i < expected.size(); i++) {
      assertThat(actual.get(i).device()).isEqualTo(GPU);
      assertThat(actual.get(i).toDoubleArray())
          .as("distribution %d", i)
          .isEqualTo(expected.get(i).toDoubleArray());
    }
  }

  @Test
  void aGpuNamesTheParameterThatItRefuses() {
    Tensor both = Tensors.of(new double[] {1, 2}).to(GPU);
    assertThatThrownBy(() -> Rng.seeded(1).binomial(both, both))
        .hasMessageStartingWith("binomial: the probability is 2.0");
  }
}
