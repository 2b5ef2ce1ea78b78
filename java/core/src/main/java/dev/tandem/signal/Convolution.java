package dev.tandem.signal;

import static dev.tandem.internal.ops.SignalOps.along;
import static dev.tandem.internal.ops.SignalOps.span;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.SignalOps;
import dev.tandem.internal.ops.Zeros;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;

/** A part of a full convolution, and the ways to compute it. It lives within one scope. */
final class Convolution {
  // Rough costs in nanoseconds, of float32 on one core with AVX2. Only their ratios matter.
  private static final double PRODUCT = 0.025;
  private static final double SUM = 0.3;
  private static final double CALL = 1000;
  private static final double BUTTERFLY = 0.11;
  private static final double BIN = 1;

  /** The shortest transform of a block of a long signal, and the least multiple of the taps. */
  private static final long SHORTEST_BLOCK = 1024;

  private static final long BLOCK_IN_TAPS = 8;

  /** Integers whose norms have a smaller product come out of float64 transforms exactly. */
  private static final double EXACT_IN_FFT = 0x1p44;

  /** Along each axis, where the part starts and how long it is. */
  private final long[] starts;

  private final long[] counts;

  private Convolution(String name, Tensor a, Tensor b, ConvolveMode mode) {
    if (a.rank() != b.rank() || a.length() == 0 || b.length() == 0) {
      throw refusal(name, a, b, "need the same rank, and an element each");
    }
    starts = new long[a.rank()];
    counts = new long[a.rank()];
    int longer = 0;
    for (int axis = 0; axis < starts.length; axis++) {
      long n = a.size(axis);
      long m = b.size(axis);
      counts[axis] =
          switch (mode) {
            case FULL -> n + m - 1;
            case SAME -> n;
            case VALID -> Math.abs(n - m) + 1;
          };
      starts[axis] = (n + m - 1 - counts[axis]) / 2;
      longer |= n > m ? 1 : n < m ? 2 : 0;
    }
    if (mode == ConvolveMode.VALID && longer == 3) {
      throw refusal(name, a, b, "have no VALID part, since neither lies within the other");
    }
  }

  private static ShapeException refusal(String name, Tensor a, Tensor b, String reason) {
    return new ShapeException(
        "%s: shapes %s and %s %s"
            .formatted(name, Arrays.toString(a.shape()), Arrays.toString(b.shape()), reason));
  }

  static Tensor of(String name, Tensor a, Tensor b, ConvolveMode mode, ConvolveMethod method) {
    Objects.requireNonNull(method, "method");
    Convolution part = new Convolution(name, a, b, Objects.requireNonNull(mode, "mode"));
    DType dtype = DType.resultType(a.dtype(), b.dtype());
    try (Scope scope = Scope.open()) {
      DType wide = Pairs.isInexact(dtype) ? Precision.widened(dtype) : dtype;
      Tensor x = a.length() >= b.length() ? a : b;
      Tensor taps = a.length() >= b.length() ? b : a;
      Tensor result = a.rank() == 0 ? a.mul(b) : part.of(x, taps, wide, method);
      return Precision.as(result, dtype).keep();
    }
  }

  private Tensor of(Tensor x, Tensor taps, DType dtype, ConvolveMethod method) {
    if (dtype.isComplex()) {
      return ofParts(x, taps, dtype.realType(), method);
    }
    int[] axes =
        IntStream.range(0, x.rank()).filter(at -> x.size(at) > 1 && taps.size(at) > 1).toArray();
    boolean transforms =
        axes.length > 0
            && method != ConvolveMethod.DIRECT
            && (method == ConvolveMethod.FFT || fftCost(x, taps, axes) < directCost(x, taps));
    if (transforms && dtype.isFloatingPoint()) {
      return byFft(Precision.as(x, dtype), Precision.as(taps, dtype), axes);
    } else if (transforms) {
      Tensor wide = x.castTo(DType.FLOAT64);
      Tensor wideTaps = taps.castTo(DType.FLOAT64);
      if (wide.norm2().getDouble() * wideTaps.norm2().getDouble() < EXACT_IN_FFT) {
        return byFft(wide, wideTaps, axes).round().castTo(DType.INT64);
      }
    }
    return direct(Precision.as(x, dtype), Precision.as(taps, dtype));
  }

  private Tensor ofParts(Tensor x, Tensor taps, DType part, ConvolveMethod method) {
    if (taps.dtype().isComplex() && x.dtype().isComplex()) {
      Tensor real = ofParts(x, taps.real(), part, method);
      Tensor imag = ofParts(x, taps.imag(), part, method);
      return Tensors.complex(real.real().sub(imag.imag()), real.imag().add(imag.real()));
    }
    return x.dtype().isComplex()
        ? Tensors.complex(of(x.real(), taps, part, method), of(x.imag(), taps, part, method))
        : Tensors.complex(of(x, taps.real(), part, method), of(x, taps.imag(), part, method));
  }

  /**
   * The axis that the native kernel slides along: that with the most taps, or the last of those.
   */
  private static int slidingAxis(Tensor taps) {
    int best = taps.rank() - 1;
    for (int axis = best - 1; axis >= 0; axis--) {
      best = taps.size(axis) > taps.size(best) ? axis : best;
    }
    return best;
  }

  private double directCost(Tensor x, Tensor taps) {
    int sliding = slidingAxis(taps);
    double calls = (double) taps.length() / (double) taps.size(sliding);
    double sums = calls;
    for (int axis = 0; axis < counts.length; axis++) {
      sums *= (double) (axis == sliding ? counts[axis] : Math.min(counts[axis], x.size(axis)));
    }
    double terms = (double) Math.min(taps.size(sliding), x.size(sliding));
    return calls * CALL + sums * (SUM + terms * PRODUCT);
  }

  private double fftCost(Tensor x, Tensor taps, int[] axes) {
    double bins = 1;
    double levels = 0;
    for (int axis = 0; axis < counts.length; axis++) {
      long length = length(x, taps, axis);
      bins *= (double) length;
      if (Arrays.binarySearch(axes, axis) >= 0) {
        long block = axes.length == 1 ? Math.min(length, block(taps.size(axis))) : length;
        levels += Math.log((double) block) / Math.log(2);
      }
    }
    return 8 * CALL
        + bins * axes.length * BIN
        + bins * (axes.length == 1 ? 2 : 3) * levels * BUTTERFLY;
  }

  /** Sums a convolution along one axis for each line of taps. */
  private Tensor direct(Tensor x, Tensor taps) {
    int sliding = slidingAxis(taps);
    long lines = taps.length() / taps.size(sliding);
    Tensor sums = lines == 1 ? null : Zeros.like(x, counts);
    for (long line = 0; line < lines; line++) {
      Index[] from = new Index[counts.length];
      Index[] to = new Index[counts.length];
      Index[] own = new Index[counts.length];
      long rest = line;
      for (int axis = counts.length - 1; axis >= 0; axis--) {
        if (axis == sliding) {
          from[axis] = to[axis] = own[axis] = Index.all();
          continue;
        }
        long tap = rest % taps.size(axis);
        rest /= taps.size(axis);
        long shift = starts[axis] - tap;
        long first = Math.max(-shift, 0);
        long count = Math.max(Math.min(counts[axis], x.size(axis) - shift) - first, 0);
        from[axis] = Index.interval(first + shift, first + shift + count);
        to[axis] = Index.interval(first, first + count);
        own[axis] = Index.point(tap);
      }
      try (Scope scope = Scope.open()) {
        Tensor rows = x.get(from).moveAxis(sliding, -1);
        Tensor part = SignalOps.convolve(rows, taps.get(own), starts[sliding], counts[sliding]);
        if (sums == null) {
          return (x.rank() == 1 ? part : part.moveAxis(-1, sliding)).keep();
        }
        sums.get(to).addi(part.moveAxis(-1, sliding));
      }
    }
    return Objects.requireNonNull(sums);
  }

  /** Along the other axes, one operand has one element, and broadcasts. */
  private Tensor byFft(Tensor x, Tensor taps, int[] axes) {
    long[] sizes = Arrays.stream(axes).mapToLong(axis -> length(x, taps, axis)).toArray();
    boolean isBlocked = axes.length == 1 && sizes[0] > 2 * block(taps.size(axes[0]));
    Tensor result;
    if (isBlocked) {
      result = inBlocks(x.moveAxis(axes[0], -1), taps.moveAxis(axes[0], -1), axes[0]);
    } else {
      Tensor bins = Fft.rfftn(x, sizes, axes, FftNorm.BACKWARD);
      bins = bins.mul(Fft.rfftn(taps, sizes, axes, FftNorm.BACKWARD));
      result = Fft.irfftn(bins, sizes, axes, FftNorm.BACKWARD);
    }
    for (int axis = 0; axis < counts.length; axis++) {
      long start = isBlocked && axis == axes[0] ? 0 : starts[axis];
      result = span(result, axis, start, start + counts[axis]);
    }
    return result.isContiguous() ? result : result.dup();
  }

  /** By overlap-save: each block's first results wrap around, and are dropped. */
  private Tensor inBlocks(Tensor x, Tensor taps, int axis) {
    long overlap = taps.size(-1) - 1;
    long block = block(taps.size(-1));
    long step = block - overlap;
    long covered = (counts[axis] + step - 1) / step * step;
    Tensor blocks =
        span(x, -1, starts[axis] - overlap, starts[axis] + covered).slidingWindows(block, step, -1);
    Tensor bins = Fft.rfft(blocks).mul(Fft.rfft(taps, block, -1).expandDims(-2));
    Tensor kept = along(Fft.irfft(bins, block, -1), -1, Index.from(overlap));
    long[] shape = Arrays.copyOf(kept.shape(), x.rank());
    shape[shape.length - 1] = covered;
    return kept.reshape(shape).moveAxis(-1, axis);
  }

  private static long block(long taps) {
    return Math.max(SHORTEST_BLOCK, Long.highestOneBit(taps * BLOCK_IN_TAPS));
  }

  /** A quick length of a circular convolution in which nothing wraps around into the part. */
  private long length(Tensor x, Tensor taps, int axis) {
    if (x.size(axis) == 1 || taps.size(axis) == 1) {
      return counts[axis];
    }
    long least = x.size(axis) + taps.size(axis) - 1 - starts[axis];
    long best = Long.MAX_VALUE;
    for (long even : new long[] {2, 6, 10, 18, 30, 54}) {
      best = Math.min(best, even * Long.highestOneBit(2 * ((least + even - 1) / even) - 1));
    }
    return best;
  }
}
