package dev.tandem.internal.grad;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.Expr.where;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi.SeriesStatistic;
import dev.tandem.internal.Ops;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.LineOps;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.SeriesOps;
import dev.tandem.internal.ops.SeriesOps.Decay;
import dev.tandem.internal.ops.SeriesOps.Window;
import dev.tandem.internal.ops.Zeros;
import java.util.function.UnaryOperator;

/**
 * The rules of moving statistics, in float64 and at a cost that does not grow with the window. A
 * result that is NaN for want of elements passes no gradient on, and a missing element gets none.
 */
final class SeriesRules {
  private SeriesRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.ROLLING, Saves.INPUTS, SeriesRules::rolling);
    rules.add(Ops.EWM, Saves.INPUTS, SeriesRules::ewm);
    rules.add(
        Ops.LINEAR_SCAN,
        Saves.input(0).and(Saves.RESULTS.forGradientOf(0)),
        step -> {
          int axis = step.axis(0, 0);
          Tensor ofTerms = scanBack(step.input(0), step.gradient(), axis);
          step.give(1, ofTerms);
          if (step.needs(0)) {
            step.give(0, ofTerms.mul(delayed(step.result(), axis)));
          }
        });
  }

  private static void rolling(Step step) {
    long[] ints = step.ints();
    long statistic = ints[1];
    Window window = new Window(step.axis(0, 0), ints[2], ints[3], ints[4]);
    // The windows that hold an element are a window around it, the other way round.
    Window mirrored = new Window(window.axis(), 0, ints[4], ints[3]);
    UnaryOperator<Expr> back = g -> mirrored.of(g.eval(), SeriesStatistic.PLAIN_SUM, 0).lazy();
    Expr g = step.gradient().lazy().castTo(FLOAT64);
    if (statistic == SeriesStatistic.COUNT) {
      return;
    } else if (statistic == SeriesStatistic.PLAIN_SUM) {
      step.give(0, back.apply(g), step.shape(0));
      return;
    }
    Tensor x = step.input(0);
    Expr counts = window.withMinCount(0).of(x, SeriesStatistic.COUNT, 0).lazy();
    Expr isValid = counts.gte(Math.max(window.minCount(), 1));
    Expr gradient;
    if (statistic == SeriesStatistic.SUM || statistic == SeriesStatistic.MEAN) {
      Expr each = statistic == SeriesStatistic.SUM ? g : g.div(counts.maximum(1));
      gradient = back.apply(where(isValid, each, 0));
    } else if (statistic == SeriesStatistic.VARIANCE || statistic == SeriesStatistic.STD) {
      Tensor wide = Precision.as(x, FLOAT64);
      double correction = step.floats()[0];
      Expr divisor = counts.sub(correction);
      Spread spread = new Spread(g, divisor, isValid.logicalAnd(divisor.gt(0)));
      if (statistic == SeriesStatistic.STD) {
        spread = spread.ofRoot(window.of(wide, statistic, correction));
      }
      Expr numbers = where(wide.lazy().isNaN(), 0, wide.lazy());
      gradient = spread.gradient(numbers, window.of(wide, SeriesStatistic.MEAN, 0), back);
    } else {
      gradient = ofPicks(step, window, counts).lazy();
    }
    step.give(0, where(x.lazy().isNaN(), 0, gradient), step.shape(0));
  }

  /** The results that are a weighted sum of squared distances from a mean, over a divisor. */
  private record Spread(Expr g, Expr divisor, Expr isValid) {
    /** As in PyTorch, a deviation of 0 has the gradient 0. */
    Spread ofRoot(Tensor roots) {
      Expr stillValid = isValid.logicalAnd(roots.lazy().neq(0));
      return new Spread(g, divisor.mul(where(stillValid, roots.lazy(), 1)).mul(2), stillValid);
    }

    /** {@code back} takes the gradient of weighted sums to their elements. */
    Expr gradient(Expr x, Tensor means, UnaryOperator<Expr> back) {
      Expr shares = where(isValid, g.mul(2).div(where(isValid, divisor, 1)), 0).eval().lazy();
      Expr pulls = shares.mul(where(isValid, means.lazy(), 0));
      return x.mul(back.apply(shares)).sub(back.apply(pulls));
    }
  }

  /**
   * The same statistic of the elements' ranks says which of them each result is. Of extremes that
   * tie, it is the first.
   */
  private static Tensor ofPicks(Step step, Window window, Expr counts) {
    long statistic = step.ints()[1];
    int axis = window.axis();
    Tensor x = step.input(0);
    Tensor order = x.argSort(axis, statistic == SeriesStatistic.MAX);
    Tensor positions = Creation.arange(x.device(), FLOAT64, 0, x.size(axis), 1);
    Tensor ranks = Zeros.of(FLOAT64, x.device(), x.shape());
    ranks.scatteri(order, LineOps.along(positions, axis, x.rank()).broadcastTo(x.shape()), axis);
    ranks = where(x.lazy().isNaN(), Double.NaN, ranks.lazy()).eval();

    Expr g = step.gradient().lazy().castTo(FLOAT64);
    Tensor total = Zeros.of(FLOAT64, x.device(), x.shape());
    if (statistic == SeriesStatistic.MIN || statistic == SeriesStatistic.MAX) {
      return addTo(total, order, window.of(ranks, SeriesStatistic.MIN, 0), g, axis);
    }
    double q = step.floats()[0];
    if (statistic != SeriesStatistic.QUANTILE) {
      return addTo(total, order, window.of(ranks, statistic, q), g, axis);
    }
    Expr place = counts.sub(1).mul(q);
    Expr upper = g.mul(place.sub(place.floor()));
    addTo(total, order, window.of(ranks, SeriesStatistic.LOWER, q), g.sub(upper), axis);
    return addTo(total, order, window.of(ranks, SeriesStatistic.UPPER, q), upper, axis);
  }

  private static Tensor addTo(Tensor total, Tensor order, Tensor ranks, Expr g, int axis) {
    Expr isEmpty = ranks.lazy().isNaN();
    Tensor known = where(isEmpty, 0, ranks.lazy()).castTo(DType.INT64).eval();
    return total.scatterAddi(order.takeAlongAxis(known, axis), where(isEmpty, 0, g).eval(), axis);
  }

  /** Each element takes the share {@code taken} of the running mean, and leaves {@code kept}. */
  private static void ewm(Step step) {
    long statistic = step.ints()[1];
    int axis = step.axis(0, 0);
    Decay decay = new Decay(axis, step.ints()[2], step.flag(3), step.flag(4), step.floats()[0]);
    Tensor x = Precision.as(step.input(0), FLOAT64);
    Expr isPresent = x.isFinite().lazy();
    Tensor ones = isPresent.castTo(FLOAT64).eval();
    double aging = 1 - decay.alpha();
    Expr factors =
        where(isPresent, decay.adjusts() ? aging : 0, decay.ignoresMissing() ? 1 : aging);
    Expr aged = delayed(SeriesOps.linearScan(factors.eval(), ones, axis), axis).lazy().mul(aging);
    double fresh = decay.adjusts() ? 1 : decay.alpha();
    Tensor taken = where(isPresent, aged.add(fresh).rdiv(fresh), 0).eval();
    Tensor kept = where(isPresent, aged.div(aged.add(fresh)), 1).eval();
    UnaryOperator<Expr> back = g -> scanBack(kept, g.eval(), axis).lazy().mul(taken);

    Expr g = step.gradient().lazy().castTo(FLOAT64);
    Expr isValid = ones.cumsum(axis).lazy().gte(Math.max(decay.minCount(), 1));
    Expr gradient;
    if (statistic == SeriesStatistic.MEAN) {
      gradient = back.apply(where(isValid, g, 0));
    } else {
      boolean biased = step.flag(5);
      Expr divisor =
          biased
              ? isValid.castTo(FLOAT64)
              : SeriesOps.linearScan(kept.square(), kept.mul(taken).muli(2), axis).lazy();
      Spread spread = new Spread(g, divisor, isValid.logicalAnd(divisor.gt(0)));
      if (statistic == SeriesStatistic.STD) {
        spread = spread.ofRoot(decay.of(x, statistic, biased));
      }
      Tensor means = decay.of(x, SeriesStatistic.MEAN, false);
      gradient = spread.gradient(where(isPresent, x.lazy(), 0), means, back);
    }
    step.give(0, where(isPresent, gradient, 0), step.shape(0));
  }

  /** The gradient of a linear scan's terms: the same scan, from the other end. */
  private static Tensor scanBack(Tensor factors, Tensor gradient, int axis) {
    return SeriesOps.linearScan(delayed(factors.flip(axis), axis), gradient.flip(axis), axis)
        .flip(axis);
  }

  /** Each line moved on by one, after a zero. */
  private static Tensor delayed(Tensor lines, int axis) {
    long[][] widths = new long[lines.rank()][2];
    widths[axis][0] = 1;
    return LineOps.part(lines, axis, Index.until(-1)).pad(widths);
  }
}
