package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import org.jspecify.annotations.Nullable;

/** Chooses the bins of histograms. */
public final class Binning {
  private Binning() {}

  /** The parts of a histogram. */
  public record Bins(Tensor counts, Tensor edges) {
    private Bins keep() {
      return new Bins(counts.keep(), edges.keep());
    }
  }

  public static Bins overOwnRange(Tensor input, int bins) {
    if (input.length() == 0) {
      return overRange(input, bins, 0, 1);
    }
    try (Tensor least = input.min();
        Tensor greatest = input.max()) {
      return even(input, bins, least.getDouble(), greatest.getDouble(), edgeType(input));
    }
  }

  public static Bins overRange(Tensor input, int bins, double low, double high) {
    return even(input, bins, low, high, DType.FLOAT64);
  }

  public static Bins between(Tensor input, Tensor edges, @Nullable Tensor weights) {
    try (Scope scope = Scope.open()) {
      Call call = Call.of(Ops.HISTOGRAM).input(input).input(edges);
      Tensor counts = (weights == null ? call : call.input(weights)).run();
      return new Bins(counts, edges.dup()).keep();
    }
  }

  public static Tensor byValue(Tensor input, @Nullable Tensor weights, long minLength) {
    if (minLength < 0) {
      throw new IllegalArgumentException("bincount: minLength " + minLength + " is negative");
    }
    long bins = minLength;
    // The op refuses floats.
    if (input.length() > 0 && !input.dtype().isFloatingPoint()) {
      long greatest = Call.of(Ops.MAX).input(input).runToLong();
      boolean overflows =
          greatest == Long.MAX_VALUE || (greatest < 0 && input.dtype() == DType.UINT64);
      bins = overflows ? Long.MAX_VALUE : Math.max(bins, greatest + 1);
    }
    Call call = Call.of(Ops.BINCOUNT).input(input);
    return (weights == null ? call : call.input(weights)).ints(bins).run();
  }

  /** Spaces the edges in {@code arithmetic}, as NumPy does, so that values on them fall alike. */
  private static Bins even(Tensor input, int bins, double low, double high, DType arithmetic) {
    if (bins < 1) {
      throw new IllegalArgumentException("histogram: " + bins + " bins are too few");
    }
    if (!(low <= high && Double.isFinite(high - low))) {
      throw new IllegalArgumentException(
          "histogram: the range from " + low + " to " + high + " is reversed or not finite");
    }
    double margin = low == high ? 0.5 : 0;
    try (Scope scope = Scope.open()) {
      Tensor first = Creation.full(Device.cpu(), arithmetic, low - margin);
      Tensor step = Creation.full(Device.cpu(), arithmetic, high + margin).sub(first).div(bins);
      Tensor edges =
          Creation.arange(Device.cpu(), arithmetic, 0, bins + 1L, 1).muli(step).addi(first);
      edges.setDouble(bins, high + margin);
      Tensor cast = edges.castTo(edgeType(input));
      if (cast.get(":-1").gte(cast.get("1:")).any().getBoolean()) {
        throw new IllegalArgumentException(
            "histogram: %d bins are too many for %s from %s to %s"
                .formatted(bins, cast.dtype().numpyName(), low, high));
      }
      return between(input, cast.to(input.device()), null).keep();
    }
  }

  private static DType edgeType(Tensor input) {
    return input.dtype().isFloatingPoint() && input.dtype() != DType.FLOAT64
        ? DType.FLOAT32
        : DType.FLOAT64;
  }
}
