package dev.tandem.signal;

import static dev.tandem.internal.ops.SignalOps.along;
import static dev.tandem.internal.ops.SignalOps.span;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.PadMode;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.SignalOps;
import dev.tandem.internal.ops.Zeros;
import java.util.Arrays;

/** The short-time Fourier transform and its inverse. It lives within one scope. */
final class ShortTime {
  /** Where the squared windows sum to no more, a sample cannot be recovered. This is SciPy's. */
  private static final double LEAST_WEIGHT = 1e-10;

  private final StftOptions options;
  private final long hop;
  private final long fftLength;

  /** As long as a frame. */
  private final Tensor window;

  private ShortTime(String method, DType dtype, Tensor given, long hop, StftOptions options) {
    Checks.vector(method, "the window", given);
    this.options = options;
    this.hop = Checks.positive(method, "the hop", hop);
    fftLength = options.fftLength == 0 ? given.length() : options.fftLength;
    long spare = fftLength - given.length();
    if (spare < 0) {
      throw new IllegalArgumentException(
          "%s: the window of %d is longer than the FFT of %d"
              .formatted(method, given.length(), fftLength));
    }
    Tensor cast = Precision.as(given, Precision.widened(dtype).realType());
    window =
        options.centersWindow && spare > 0
            ? span(cast, 0, -spare / 2, fftLength - spare / 2)
            : cast;
  }

  static Tensor forward(Tensor x, Tensor window, long hop, StftOptions options) {
    Layout.axis("stft", -1, x.rank());
    try (Scope scope = Scope.open()) {
      return new ShortTime("stft", x.dtype(), window, hop, options).analyse(x).keep();
    }
  }

  /** A length of −1 is whatever the frames cover. */
  static Tensor inverse(Tensor bins, Tensor window, long hop, long length, StftOptions options) {
    if (length < -1) {
      throw new IllegalArgumentException("istft: the length " + length + " is negative");
    }
    try (Scope scope = Scope.open()) {
      return new ShortTime("istft", bins.dtype(), window, hop, options).join(bins, length).keep();
    }
  }

  private long border() {
    return options.boundary == null ? 0 : window.length() / 2;
  }

  private Tensor divisor() {
    return switch (options.scaling) {
      case SPECTRUM -> window.sum();
      case DENSITY -> window.norm2();
      case NONE -> Creation.full(window.device(), window.dtype(), 1.0);
      case ORTHO -> Creation.full(window.device(), window.dtype(), Math.sqrt((double) fftLength));
    };
  }

  private Tensor analyse(Tensor x) {
    long width = window.length();
    long spare = x.size(-1) + 2 * border() - width;
    if (spare < 0 || x.size(-1) == 0) {
      throw new ShapeException(
          "stft: a signal of " + x.size(-1) + " samples fills no frame of " + width);
    }
    long extra = options.padsEnd ? Math.floorMod(-spare, hop) % width : 0;
    long before = border();
    if (options.boundary != null && options.boundary != PadMode.CONSTANT) {
      x = x.pad(SignalOps.widths(x, -1, before, before), options.boundary);
      before = 0;
    }
    Tensor frames =
        span(x, -1, -before, x.size(-1) + before + extra).slidingWindows(width, hop, -1);
    Tensor scaled = options.scaling == StftScaling.NONE ? window : window.div(divisor());
    Tensor bins =
        options.isTwoSided || x.dtype().isComplex()
            ? Fft.fft(frames.mul(scaled), fftLength, -1)
            : Transform.windowed(frames, scaled, fftLength);
    return bins.matrixTranspose();
  }

  private Tensor join(Tensor bins, long length) {
    long count = options.isTwoSided ? fftLength : fftLength / 2 + 1;
    if (bins.rank() < 2 || bins.size(-2) != count || bins.size(-1) == 0) {
      throw new ShapeException(
          "istft: an FFT of %d needs shape [..., %d, frames], not %s"
              .formatted(fftLength, count, Arrays.toString(bins.shape())));
    }
    long width = window.length();
    Tensor spectra = Precision.as(bins, Precision.widened(bins.dtype())).matrixTranspose();
    Tensor whole = options.isTwoSided ? Fft.ifft(spectra) : Fft.irfft(spectra, fftLength, -1);
    Tensor frames = span(whole, -1, 0, width).mul(window.mul(divisor()));
    Tensor sums = overlapAdd(frames);
    Tensor weights = overlapAdd(window.square().broadcastTo(frames.size(-2), width));
    long end = length == -1 ? (frames.size(-2) - 1) * hop + width - border() : border() + length;
    if (end < border()) {
      throw new IllegalArgumentException("istft: the length " + length + " is too large");
    }
    weights = span(weights, 0, border(), end);
    return span(sums, -1, border(), end).div(Tensors.where(weights.gt(LEAST_WEIGHT), weights, 1.0));
  }

  /** Adds the same hop-long part of every frame at once. Zeros may follow the last frame. */
  private Tensor overlapAdd(Tensor frames) {
    long count = frames.size(-2);
    long width = frames.size(-1);
    long parts = (width + hop - 1) / hop;
    long[] shape = frames.shape();
    shape[shape.length - 2] = count + parts - 1;
    shape[shape.length - 1] = hop;
    Tensor sums = Zeros.like(frames, shape);
    for (long part = 0; part < parts; part++) {
      long size = Math.min(hop, width - part * hop);
      try (Tensor to =
              sums.get(Index.ellipsis(), Index.interval(part, part + count), Index.until(size));
          Tensor from = along(frames, -1, Index.interval(part * hop, part * hop + size))) {
        to.addi(from);
      }
    }
    long[] flat = Arrays.copyOf(shape, shape.length - 1);
    flat[flat.length - 1] *= hop;
    return sums.reshape(flat);
  }
}
