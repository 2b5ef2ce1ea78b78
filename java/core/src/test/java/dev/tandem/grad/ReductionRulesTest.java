package dev.tandem.grad;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reductions, scans and sorting. */
final class ReductionRulesTest extends RuleCases {
  private interface Reduction {
    Tensor of(Tensor x, boolean keepDims, int... axes);
  }

  private static final double[] FRACTIONS = {0, 0.3, 1};

  /** Elements that stay apart in 16 bits. */
  private static Operand distinct(long... shape) {
    return rng -> {
      Tensor order = normal(shape).make(rng).flatten().argSort(0);
      return order.sub(order.length() * 0.4 + 0.1).div(8).reshape(shape);
    };
  }

  private static Tensor withNans(Tensor x) {
    return Tensors.where(Tensors.of(new boolean[] {false, true, false, false}), Double.NaN, x);
  }

  @Override
  void define() {
    Map<String, Reduction> plain = new HashMap<>();
    plain.put("sum", Tensor::sum);
    plain.put("mean", Tensor::mean);
    plain.put("prod", Tensor::prod);
    plain.put("min", Tensor::min);
    plain.put("max", Tensor::max);
    plain.put("variance", (x, keep, axes) -> x.variance(axes, keep, 1));
    plain.put("std", Tensor::std);
    plain.put("norm1", Tensor::norm1);
    plain.put("norm2", Tensor::norm2);
    plain.put("normMax", Tensor::normMax);
    plain.put("logSumExp", Tensor::logSumExp);
    plain.put("median", Tensor::median);
    plain.put("quantile", (x, keep, axes) -> x.quantile(0.7, keep, axes));
    plain.put("quantiles", (x, keep, axes) -> x.quantiles(FRACTIONS, keep, axes));
    plain.put("nanSum", (x, keep, axes) -> withNans(x).nanSum(keep, axes));
    plain.put("nanMean", (x, keep, axes) -> withNans(x).nanMean(keep, axes));
    plain.put("nanProd", (x, keep, axes) -> withNans(x).nanProd(keep, axes));
    plain.put("nanMin", (x, keep, axes) -> withNans(x).nanMin(keep, axes));
    plain.put("nanMax", (x, keep, axes) -> withNans(x).nanMax(keep, axes));
    plain.put("nanVariance", (x, keep, axes) -> withNans(x).nanVariance(axes, keep, 1));
    plain.put("nanStd", (x, keep, axes) -> withNans(x).nanStd(keep, axes));
    plain.put("nanMedian", (x, keep, axes) -> withNans(x).nanMedian(keep, axes));
    plain.put("nanQuantile", (x, keep, axes) -> withNans(x).nanQuantile(0.2, keep, axes));
    plain.put("nanQuantiles", (x, keep, axes) -> withNans(x).nanQuantiles(FRACTIONS, keep, axes));
    plain.forEach(
        (name, f) -> {
          check(name, distinct(2, 4), x -> f.of(x, false));
          check(name + " of lines", distinct(3, 4), x -> f.of(x, true, -1));
          check(name + " of two axes", distinct(2, 2, 4), x -> f.of(x, false, 2, 0));
          check(
              name + " of no lines",
              normal(0, 4),
              normal(2),
              (x, y) -> f.of(x, false, 1).sum().add(y));
        });
    check("sum of rank 0", normal(), x -> x.sum());
    check("prod of nothing", normal(2, 0), x -> x.prod(1));
    for (int zeros : List.of(1, 2)) {
      Operand some =
          rng -> {
            Tensor x = normal(2, 5).make(rng);
            x.get(":, 1:" + (1 + zeros)).assign(0);
            return x;
          };
      check("prod with zeros: " + zeros, some, x -> x.prod(1));
      check("cumprod with zeros: " + zeros, some, x -> x.cumprod(1));
    }
    check("cumsum", normal(3, 4), x -> x.cumsum(0));
    check("cumsum from 0", normal(3, 4), x -> x.cumsum(-1, true));
    check("cumprod", distinct(3, 4), x -> x.cumprod(0));
    check("cumprod from 1", distinct(3, 4), x -> x.cumprod(1, true));
    check("cumprod of nothing", normal(2, 0), x -> x.cumprod(1, true));
    check("nanCumsum", normal(3, 4), x -> withNans(x).nanCumsum(1));
    check("nanCumprod", distinct(3, 4), x -> withNans(x).nanCumprod(1));
    check("sort", distinct(3, 4), x -> x.sort(0));
    check("sort descending", distinct(3, 4), x -> x.sort(-1, true));
    check("topK", distinct(3, 4), x -> x.topK(2, 1).values());
    check("bincount", normal(5), w -> Tensors.of(new int[] {2, 0, 2, 3, 0}).bincount(w));
    check(
        "histogram",
        normal(6),
        w ->
            Tensors.of(new double[] {-1, 0, 0.5, 1, 3, 4})
                .histogram(Tensors.of(new double[] {0, 1, 3}), w)
                .counts());
    check("covariance", normal(3, 5), Tensor::covariance);
    check("correlation", normal(3, 5), Tensor::correlation);
  }
}
