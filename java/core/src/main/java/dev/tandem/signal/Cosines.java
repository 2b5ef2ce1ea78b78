package dev.tandem.signal;

import static dev.tandem.internal.ops.SignalOps.along;
import static dev.tandem.internal.ops.SignalOps.span;

import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;
import dev.tandem.internal.ops.Zeros;

/** The four cosine transforms, each by one real Fourier transform. */
final class Cosines {
  private static final double ROOT_TWO = Math.sqrt(2);

  private Cosines() {}

  static Tensor transform(
      String method, Tensor x, int type, long n, int axis, FftNorm norm, boolean inverse) {
    int resolved = Layout.axis(method, axis, x.rank());
    long length = Checks.positive(method, "the length", n == -1 ? x.size(resolved) : n);
    if (type < 1 || type > 4) {
      throw new IllegalArgumentException(method + ": type " + type + " is not from 1 to 4");
    } else if (type == 1 && length == 1) {
      throw new IllegalArgumentException(method + ": type 1 needs a length of 2 or more");
    }
    double period = 2.0 * (double) (type == 1 ? length - 1 : length);
    double scale =
        switch (norm) {
          case BACKWARD -> inverse ? 1 / period : 1;
          case ORTHO -> 1 / Math.sqrt(period);
          case FORWARD -> inverse ? 1 : 1 / period;
        };
    // Types 2 and 3 undo each other, and the others themselves.
    int applied = inverse && (type == 2 || type == 3) ? 5 - type : type;
    try (Scope scope = Scope.open()) {
      Tensor wide = Precision.as(x, Checks.inexact(x.dtype()));
      Tensor lines = span(wide.moveAxis(resolved, -1), -1, 0, length);
      boolean isOrtho = norm == FftNorm.ORTHO;
      Tensor result =
          x.dtype().isComplex()
              ? Tensors.complex(
                  ofReal(lines.real(), applied, scale, isOrtho),
                  ofReal(lines.imag(), applied, scale, isOrtho))
              : ofReal(lines, applied, scale, isOrtho);
      return result.moveAxis(-1, resolved).keep();
    }
  }

  private static Tensor ofReal(Tensor x, int type, double scale, boolean isOrtho) {
    long n = x.size(-1);
    // The ends of the even extension count once, and the others twice.
    Index ends = type == 1 ? Index.all().step(n - 1) : Index.until(1);
    if (isOrtho && (type == 1 || type == 3)) {
      x = x.dup();
      along(x, -1, ends).muli(ROOT_TWO);
    }
    Tensor y =
        switch (type) {
          case 1 -> Fft.hfft(x, 2 * (n - 1), -1).get(Index.ellipsis(), Index.until(n)).mul(scale);
          case 2 -> second(x, scale);
          case 3 -> third(x, scale);
          default -> second(span(x, -1, 0, 2 * n), scale).get("..., 1::2").dup();
        };
    if (isOrtho && type <= 2) {
      along(y, -1, ends).divi(ROOT_TWO);
    }
    return y;
  }

  /** By Makhoul's method: the even samples, and then the odd ones backwards. */
  private static Tensor second(Tensor x, double scale) {
    long n = x.size(-1);
    Tensor folded = Tensors.concat(-1, x.get("..., ::2"), x.get("..., 1::2").flip(-1));
    Tensor bins = Fft.rfft(folded).mul(turns(x, -1, 2 * scale));
    Tensor upper = along(bins.imag(), -1, Index.interval(1, (n + 1) / 2)).neg().flip(-1);
    return Tensors.concat(-1, bins.real(), upper);
  }

  /** The steps of {@link #second}, backwards. */
  private static Tensor third(Tensor x, double scale) {
    long n = x.size(-1);
    Tensor upper = span(x.flip(-1), -1, -1, n / 2).neg();
    Tensor bins = Tensors.complex(span(x, -1, 0, n / 2 + 1), upper).mul(turns(x, 1, scale));
    Tensor folded = Fft.irfft(bins, n, -1, FftNorm.FORWARD);
    Tensor y = Zeros.like(folded, folded.shape());
    y.get("..., ::2").assign(along(folded, -1, Index.until((n + 1) / 2)));
    y.get("..., 1::2").assign(along(folded, -1, Index.from((n + 1) / 2)).flip(-1));
    return y;
  }

  /** {@code size} × exp(±πik / 2n) for each bin k of a half spectrum. */
  private static Tensor turns(Tensor x, int sign, double size) {
    long n = x.size(-1);
    Tensor bins = Creation.arange(x.device(), x.dtype(), 0, n / 2 + 1, 1);
    Tensor angles = bins.muli(sign * Math.PI / (2.0 * (double) n));
    return Tensors.complex(angles.cos().muli(size), angles.sin().muli(size));
  }
}
