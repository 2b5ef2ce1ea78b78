package dev.tandem.signal;

import static dev.tandem.internal.ops.SignalOps.span;

import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The six Fourier transforms, each of which is a native op with a sign. */
enum Transform {
  FFT("fft", false),
  IFFT("ifft", true),
  RFFT("rfft", false),
  IRFFT("irfft", true),
  HFFT("hfft", false),
  IHFFT("ihfft", true);

  private final String method;
  private final boolean inverse;

  Transform(String method, boolean inverse) {
    this.method = method;
    this.inverse = inverse;
  }

  Tensor along(Tensor x, long n, int axis, FftNorm norm) {
    int resolved = Layout.axis(method, axis, x.rank());
    return call(method, x, length(method, x, n, resolved, true), norm).ints(resolved).run();
  }

  Tensor overPlanes(Tensor x, long rows, long columns, FftNorm norm) {
    return over(method + "2", x, new long[] {rows, columns}, new int[] {-2, -1}, norm);
  }

  Tensor over(Tensor x, long @Nullable [] sizes, int @Nullable [] axes, FftNorm norm) {
    if (axes == null || axes.length == 0) {
      axes = IntStream.range(sizes == null ? -x.rank() : -sizes.length, 0).toArray();
    }
    return over(method + "n", x, sizes, axes, norm);
  }

  private Tensor over(String name, Tensor x, long @Nullable [] sizes, int[] axes, FftNorm norm) {
    int[] resolved = Checks.distinctAxes(name, axes, x.rank());
    if (axes.length == 0) {
      throw new ShapeException(name + ": there is no axis to transform");
    } else if (sizes != null && sizes.length != axes.length) {
      throw new IllegalArgumentException(
          "%s: sizes %s do not match axes %s"
              .formatted(name, Arrays.toString(sizes), Arrays.toString(axes)));
    }
    try (Scope scope = Scope.open()) {
      long length = 0;
      for (int i = 0; i < axes.length; i++) {
        boolean isLast = i == axes.length - 1;
        length = length(name, x, sizes == null ? -1 : sizes[i], resolved[i], isLast);
        x = isLast || length == x.size(resolved[i]) ? x : span(x, resolved[i], 0, length);
      }
      return call(name, x, length, norm).ints(resolved).run().keep();
    }
  }

  private long length(String name, Tensor x, long n, int axis, boolean isLast) {
    long size = x.size(axis);
    long length = n != -1 ? n : isLast && op().equals(Ops.IRFFT) ? 2 * (size - 1) : size;
    if (length < 1 && n == -1) {
      throw new ShapeException(name + ": axis " + axis + " of size " + size + " gives no signal");
    }
    return Checks.positive(name, "the length", length);
  }

  /** It lacks only the axes. */
  private Call call(String name, Tensor x, long length, FftNorm norm) {
    if (op().equals(Ops.RFFT)) {
      Checks.real(name, "the signal", x);
    }
    long scaling =
        switch (norm) {
          case BACKWARD -> inverse ? Abi.Scaling.LENGTH : Abi.Scaling.ONE;
          case ORTHO -> Abi.Scaling.ROOT;
          case FORWARD -> inverse ? Abi.Scaling.ONE : Abi.Scaling.LENGTH;
        };
    return Call.of(op()).input(x).ints(inverse ? 1 : 0, scaling, length);
  }

  private Op op() {
    return switch (this) {
      case FFT, IFFT -> Ops.FFT;
      case RFFT, IHFFT -> Ops.RFFT;
      case IRFFT, HFFT -> Ops.IRFFT;
    };
  }

  /** The half spectrum of each line times a window, which takes no pass of its own. */
  static Tensor windowed(Tensor frames, Tensor window, long length) {
    return RFFT.call("stft", frames, length, FftNorm.BACKWARD).input(window).ints(-1).run();
  }
}
