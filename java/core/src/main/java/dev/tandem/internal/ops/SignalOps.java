package dev.tandem.internal.ops;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What filters and their gradients are made of. Temporaries belong to the caller's scope. */
public final class SignalOps {
  private SignalOps() {}

  /**
   * Along the last axes, result {@code m} is the sum of {@code taps[k] × u[start + m × down − k]},
   * where {@code u} is the signal with {@code up − 1} zeros after each sample.
   */
  public static Tensor upfirdn(Tensor x, Tensor taps, long up, long down, long start, long count) {
    return Call.of(Ops.UPFIRDN).input(x).input(taps).ints(up, down, start, count).run();
  }

  /** So many elements of the full convolution along the last axes, from {@code start} on. */
  public static Tensor convolve(Tensor x, Tensor taps, long start, long count) {
    return upfirdn(x, taps, 1, 1, start, count);
  }

  /**
   * The filtered signal and the last states. Coefficients and states have a row for each section.
   */
  public static Tensor[] cascade(Tensor x, Tensor b, Tensor a, int axis, @Nullable Tensor states) {
    Call call = Call.of(Ops.IIR_FILTER).input(x).input(b).input(a).ints(axis);
    return (states == null ? call : call.input(states)).runAll();
  }

  /** A view with one index applied to an axis, which may count from the end. */
  public static Tensor along(Tensor x, int axis, Index index) {
    Index[] all = new Index[x.rank()];
    Arrays.fill(all, Index.all());
    all[Math.floorMod(axis, all.length)] = index;
    return x.get(all);
  }

  /** Positions {@code from} up to {@code to} of an axis, with zeros for those that it lacks. */
  public static Tensor span(Tensor x, int axis, long from, long to) {
    long first = Math.min(Math.max(from, 0), x.size(axis));
    long count = Math.max(Math.min(to, x.size(axis)) - first, 0);
    Tensor present = along(x, axis, Index.interval(first, first + count));
    if (count == to - from) {
      return present;
    }
    long before = Math.min(Math.max(-from, 0), to - from);
    return present.pad(widths(x, axis, before, to - from - before - count));
  }

  /** What {@link Tensor#pad} takes to pad one axis. */
  public static long[][] widths(Tensor x, int axis, long before, long after) {
    long[][] widths = new long[x.rank()][2];
    widths[Math.floorMod(axis, widths.length)] = new long[] {before, after};
    return widths;
  }

  /** A view of a vector that broadcasts along an axis of a tensor of this rank. */
  public static Tensor onAxis(Tensor vector, int axis, int rank) {
    long[] shape = new long[rank];
    Arrays.fill(shape, 1);
    shape[axis] = vector.length();
    return vector.reshape(shape);
  }
}
