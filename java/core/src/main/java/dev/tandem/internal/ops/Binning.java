package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Expr;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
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

  /** The parts of a histogram in two dimensions. */
  public record Grid(Tensor counts, Tensor xEdges, Tensor yEdges) {}

  public static Bins overOwnRange(Tensor input, int bins) {
    try (Tensor edges = ownEdges(input, bins)) {
      return between(input, edges, null);
    }
  }

  public static Bins overRange(Tensor input, int bins, double low, double high) {
    try (Tensor edges = even(input, bins, low, high, DType.FLOAT64)) {
      return between(input, edges, null);
    }
  }

  public static Grid onOwnGrid(Tensor x, Tensor y, int xBins, int yBins) {
    try (Tensor xEdges = ownEdges(x, xBins);
        Tensor yEdges = ownEdges(y, yBins)) {
      return onGrid(x, y, xEdges, yEdges, null);
    }
  }

  /** Counts in a grid with a border, where the points outside fall. */
  public static Grid onGrid(
      Tensor x, Tensor y, Tensor xEdges, Tensor yEdges, @Nullable Tensor weights) {
    if (x.rank() != 1 || !Arrays.equals(x.shape(), y.shape())) {
      throw new ShapeException(
          "histogram2d: x and y must be vectors of one length, but have shapes %s and %s"
              .formatted(Arrays.toString(x.shape()), Arrays.toString(y.shape())));
    }
    try (Scope scope = Scope.open()) {
      long[] shape = {xEdges.length() + 1, yEdges.length() + 1};
      Tensor cells = binOf(x, xEdges).mul(shape[1]).add(binOf(y, yEdges)).eval();
      Tensor all = byValue(cells, weights, Layout.lengthOf(shape)).reshape(shape);
      Tensor[] parts = {all.get("1:-1, 1:-1").dup(), xEdges.dup(), yEdges.dup()};
      return new Grid(parts[0].keep(), parts[1].keep(), parts[2].keep());
    }
  }

  /** It counts from 1, since 0 is for what lies below the edges. */
  private static Expr binOf(Tensor values, Tensor edges) {
    if (edges.rank() != 1 || edges.length() < 2) {
      throw new ShapeException(
          "histogram2d: edges must be a vector of at least 2, but have shape "
              + Arrays.toString(edges.shape()));
    }
    if (!edges.get(":-1").lte(edges.get("1:")).all().getBoolean()) {
      throw new IllegalArgumentException("histogram2d: the edges decrease, or one is NaN");
    }
    return edges.searchSorted(values, true).lazy().sub(values.lazy().eq(edges.get("-1")));
  }

  private static Tensor ownEdges(Tensor input, int bins) {
    if (input.length() == 0) {
      return even(input, bins, 0, 1, DType.FLOAT64);
    }
    try (Tensor least = input.min();
        Tensor greatest = input.max()) {
      return even(input, bins, least.getDouble(), greatest.getDouble(), edgeType(input));
    }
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
  private static Tensor even(Tensor input, int bins, double low, double high, DType arithmetic) {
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
      return cast.to(input.device()).keep();
    }
  }

  private static DType edgeType(Tensor input) {
    return input.dtype().isFloatingPoint() && input.dtype() != DType.FLOAT64
        ? DType.FLOAT32
        : DType.FLOAT64;
  }
}
