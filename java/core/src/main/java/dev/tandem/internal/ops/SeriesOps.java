package dev.tandem.internal.ops;

import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/** The calls of the series family. A statistic is a code of {@code Abi.SeriesStatistic}. */
public final class SeriesOps {
  private SeriesOps() {}

  /** The elements around each position that its result is of. */
  public record Window(int axis, long minCount, long behind, long ahead) {
    /** The parameter is a variance's correction or a quantile's fraction. */
    public Tensor of(Tensor input, long statistic, double parameter) {
      return Call.of(Ops.ROLLING)
          .input(input)
          .ints(axis, statistic, minCount, behind, ahead)
          .floats(parameter)
          .run();
    }

    public Window withMinCount(long count) {
      return new Window(axis, count, behind, ahead);
    }
  }

  /** How the weights of a line's elements fall. */
  public record Decay(
      int axis, long minCount, boolean adjusts, boolean ignoresMissing, double alpha) {
    public Tensor of(Tensor input, long statistic, boolean biased) {
      return Call.of(Ops.EWM)
          .input(input)
          .ints(axis, statistic, minCount, adjusts ? 1 : 0, ignoresMissing ? 1 : 0, biased ? 1 : 0)
          .floats(alpha)
          .run();
    }
  }

  /** Each result is its factor times the result before it, plus its term. */
  public static Tensor linearScan(Tensor factors, Tensor terms, int axis) {
    return Call.of(Ops.LINEAR_SCAN).input(factors).input(terms).ints(axis).run();
  }
}
