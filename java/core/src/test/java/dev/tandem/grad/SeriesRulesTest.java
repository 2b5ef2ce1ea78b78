package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tandem.Ewm;
import dev.tandem.Rolling;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.ops.SeriesOps;
import dev.tandem.linalg.Polynomials;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

final class SeriesRulesTest extends RuleCases {
  private static final Operand LINES = normal(2, 7);

  /** Far enough apart that no rounding to 16 bits changes their order. */
  private static final Operand DISTINCT =
      rng -> rng.permutation(14).castTo(FLOAT64).div(4).reshape(2, 7);

  private static final Operand ASCENDING = rng -> between(0.5, 1, 7).make(rng).cumsum(0);

  @Override
  void define() {
    Map<String, Function<Rolling, Tensor>> rolling =
        Map.of(
            "sum", Rolling::sum,
            "mean", Rolling::mean,
            "variance", windows -> windows.variance(0),
            "std", Rolling::std,
            "min", Rolling::min,
            "max", Rolling::max,
            "median", Rolling::median,
            "quantile", windows -> windows.quantile(0.3));
    rolling.forEach(
        (name, f) -> {
          check("rolling " + name, DISTINCT, x -> f.apply(x.rolling(3, 1)).get(":, 2:"));
          check(
              "centred " + name + " with gaps",
              DISTINCT,
              x ->
                  known(f.apply(withGaps(x).transpose().rolling(4, 0).withMinCount(2).centered())));
        });
    Map<String, Function<Ewm, Tensor>> weighted =
        Map.of(
            "mean",
            Ewm::mean,
            "std",
            Ewm::std,
            "variance",
            weights -> weights.withBias(true).variance());
    weighted.forEach(
        (name, f) -> {
          check(
              "ewm " + name,
              DISTINCT,
              x -> known(f.apply(withGaps(x).ewm(0.3, 1).withMinCount(2))));
          for (boolean ignore : new boolean[] {false, true}) {
            check(
                "recursive " + name + " " + ignore,
                DISTINCT,
                x ->
                    known(
                        f.apply(withGaps(x).ewm(0.3, -1).withAdjust(false).withIgnoreNaN(ignore))));
          }
        });
    check("linear scan", between(0, 1, 2, 7), LINES, (a, b) -> SeriesOps.linearScan(a, b, 1));
    check("partition", DISTINCT, x -> x.partition(3, 1));
    check("gradient", LINES, x -> x.gradient(0.5, 1));
    check("uneven gradient", LINES, ASCENDING, (y, x) -> y.gradient(x, 1));
    check("trapezoid", LINES, ASCENDING, (y, x) -> y.trapezoid(x, 1));
    check("average", LINES, between(1, 2, 7), (x, weights) -> x.average(weights, 1));
    check("polyval", normal(4), between(-1, 1, 5), Polynomials::polyval);
    check("polyfit", ASCENDING, normal(7), (x, y) -> Polynomials.polyfit(x, y, 2));
    List<Operand> points =
        List.of(
            rng -> Tensors.of(new double[] {-1, 0.25, 1.5, 2.25, 9}),
            rng -> Tensors.of(new double[] {0, 1, 2, 3}),
            normal(4));
    check("interp", points, in -> in.get(0).interp(in.get(1), in.get(2)));
    check("interp with ends", points, in -> in.get(0).interp(in.get(1), in.get(2), 5, 6));
  }

  @Test
  void anIntervalWithoutAnEndGivesItsGradientToItsFiniteEnd() {
    Tensor x = Tensors.of(new double[] {-5, 0.25, 7});
    Tensor xp = Tensors.of(new double[] {Double.NEGATIVE_INFINITY, 0, 1, Double.POSITIVE_INFINITY});
    Tensor fp = Tensors.of(new double[] {1, 2, 4, 8});
    Gradients gradients = Grad.of(List.of(x, xp, fp), () -> x.interp(xp, fp).sum());
    assertThat(gradients.get(x).toDoubleArray()).containsExactly(0, 2, 0);
    assertThat(gradients.get(xp).toDoubleArray()).containsExactly(0, -1.5, -0.5, 0);
    assertThat(gradients.get(fp).toDoubleArray()).containsExactly(0, 1.75, 1.25, 0);
  }

  @Test
  void aNaNInTheGradientReachesTheElementsOfItsWindowAndNoOthers() {
    Tensor x = Tensors.arange(FLOAT64, 6);
    Tensor cotangent = Tensors.of(new double[] {Double.NaN, 1, 1, Double.NaN, 1, 1});
    Tensor gradient = Grad.vjp(List.of(x), () -> x.rolling(2, 0).sum(), cotangent).get(x);
    assertThat(gradient.toDoubleArray()).containsExactly(1, 2, Double.NaN, Double.NaN, 2, 1);
  }

  private static Tensor withGaps(Tensor x) {
    boolean[][] gaps = {
      {true, false, false, true, true, false, false},
      {false, false, true, false, false, false, true}
    };
    return Tensors.where(Tensors.of(gaps), Double.NaN, x);
  }

  private static Tensor known(Tensor results) {
    return Tensors.where(results.isNaN(), 0, results);
  }
}
