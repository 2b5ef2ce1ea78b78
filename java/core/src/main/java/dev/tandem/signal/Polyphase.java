package dev.tandem.signal;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.SignalOps;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/** Changes of the sample rate, with filters that never multiply by the zeros of upsampling. */
final class Polyphase {
  // SciPy's filter: so many zero crossings on each side, under a Kaiser window of this shape.
  private static final long CROSSINGS = 10;
  private static final double BETA = 5;

  private Polyphase() {}

  static Tensor upfirdn(Tensor taps, Tensor x, long up, long down, int axis) {
    Checks.vector("upfirdn", "the filter", taps);
    long length = upsampled("upfirdn", x, up, down, axis);
    long count = length == 0 ? 0 : (length - up + taps.length() - 1) / down + 1;
    try (Scope scope = Scope.open()) {
      return filter(x, taps, up, down, axis, 0, count).keep();
    }
  }

  static Tensor resample(Tensor x, long up, long down, int axis, @Nullable Tensor given) {
    long count = (upsampled("resamplePoly", x, up, down, axis) + down - 1) / down;
    if (given != null) {
      Checks.vector("resamplePoly", "the filter", given);
    }
    if (up == down) {
      return x.dup();
    }
    long common = BigInteger.valueOf(up).gcd(BigInteger.valueOf(down)).longValueExact();
    try (Scope scope = Scope.open()) {
      Tensor taps = given == null ? lowpass(x, Math.max(up, down) / common) : given;
      Tensor gained = Precision.as(taps, Checks.inexact(taps.dtype())).mul(up / common);
      long middle = (taps.length() - 1) / 2;
      return filter(x, gained, up / common, down / common, axis, middle, count).keep();
    }
  }

  private static Tensor lowpass(Tensor x, long rate) {
    Tensor window = Windows.kaiser(Device.cpu(), 2 * CROSSINGS * rate + 1, BETA, true);
    Tensor taps = Windows.sinc(window, Band.LOWPASS, new double[] {1.0 / (double) rate});
    return Precision.as(taps, Checks.inexact(x.dtype()).realType());
  }

  /** The length of the signal once it is upsampled. */
  private static long upsampled(String method, Tensor x, long up, long down, int axis) {
    long length = x.size(Layout.axis(method, axis, x.rank()));
    Checks.positive(method, "down", down);
    if (length > (1L << 60) / Checks.positive(method, "up", up)) {
      throw new IllegalArgumentException(
          method + ": up " + up + " gives " + length + " samples a length over 2^60");
    }
    return length * up;
  }

  private static Tensor filter(
      Tensor x, Tensor taps, long up, long down, int axis, long start, long count) {
    int resolved = Math.floorMod(axis, x.rank());
    if (x.dtype().isComplex()) {
      return Pairs.asComplex(filter(x.viewAsReal(), taps, up, down, resolved, start, count));
    }
    Tensor wide = Precision.as(taps, DType.resultType(x.dtype(), taps.dtype(), DType.FLOAT32));
    Tensor y = SignalOps.upfirdn(x.moveAxis(resolved, -1), wide, up, down, start, count);
    return y.moveAxis(-1, resolved);
  }
}
