package dev.tandem.signal;

import dev.tandem.DType;
import dev.tandem.Device;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Precision;

/** Windows, and the filters that are made by tapering a sinc with one. */
final class Windows {
  /** Beyond it the Bessel function overflows. */
  private static final double MOST_BETA = 700;

  private Windows() {}

  /** The sum of {@code terms[k] × cos(kπt)}, for t from −1 to 1. */
  static Tensor cosines(
      String method, DType dtype, long length, boolean symmetric, double... terms) {
    require(method, dtype, length);
    try (Scope scope = Scope.open()) {
      Tensor places = places(Creation.defaultDevice(), length, symmetric);
      Tensor sum = Tensors.fullLike(places, terms[0]);
      for (int k = 1; k < terms.length; k++) {
        sum.addi(places.mul(k * Math.PI).cos().muli(terms[k]));
      }
      return Precision.as(sum, dtype).keep();
    }
  }

  static Tensor kaiser(DType dtype, long length, double beta, boolean symmetric) {
    require("kaiser", dtype, length);
    if (!(Math.abs(beta) <= MOST_BETA)) {
      throw new IllegalArgumentException("kaiser: beta " + beta + " is beyond " + MOST_BETA);
    }
    try (Scope scope = Scope.open()) {
      return Precision.as(kaiser(Creation.defaultDevice(), length, beta, symmetric), dtype).keep();
    }
  }

  /** I₀(β √(1 − t²)) / I₀(β), by the series of I₀ in the square of half its argument. */
  static Tensor kaiser(Device device, long length, double beta, boolean symmetric) {
    double square = beta * beta / 4;
    double peak = 1;
    int count = 0;
    for (double term = 1; term > 0x1p-54 * peak; peak += term) {
      count++;
      term *= square / count / count;
    }
    Tensor squares = places(device, length, symmetric).square().rsub(1).muli(square);
    Tensor sum = Tensors.onesLike(squares);
    for (int k = count; k > 0; k--) {
      sum.muli(squares).muli(1.0 / k / k).addi(1);
    }
    return sum.divi(peak);
  }

  private static void require(String method, DType dtype, long length) {
    Checks.floating(method, dtype);
    if (length < 0) {
      throw new IllegalArgumentException(method + ": the length " + length + " is negative");
    }
  }

  /** From −1 to 1, or to one step short of it. A single one is 0. */
  private static Tensor places(Device device, long length, boolean symmetric) {
    double half = (double) (symmetric || length == 1 ? length - 1 : length) / 2;
    return Creation.arange(device, DType.FLOAT64, 0, length, 1)
        .subi(half)
        .divi(Math.max(half, 0.5));
  }

  /**
   * An ideal filter's response under a window, with a gain of 1 in the middle of its first band.
   */
  static Tensor sinc(Tensor window, Band band, double[] cutoffs) {
    Checks.vector("firwin", "the window", window);
    Checks.cutoffs("firwin", band, cutoffs);
    boolean passesTop = band == Band.HIGHPASS || band == Band.BANDSTOP;
    if (passesTop && window.length() % 2 == 0) {
      throw new IllegalArgumentException(
          "firwin: " + band + " needs a window of odd length, not " + window.length());
    }
    try (Scope scope = Scope.open()) {
      Tensor steps = Creation.arange(window.device(), DType.FLOAT64, 0, window.length(), 1);
      Tensor angles = steps.subi((double) (window.length() - 1) / 2).muli(Math.PI);
      Tensor inner = lowpass(angles, cutoffs[cutoffs.length - 1]);
      inner = cutoffs.length == 1 ? inner : inner.sub(lowpass(angles, cutoffs[0]));
      Tensor taps = (passesTop ? lowpass(angles, 1).sub(inner) : inner).mul(window);
      Tensor gains =
          switch (band) {
            case LOWPASS, BANDSTOP -> taps;
            case HIGHPASS -> taps.mul(angles.cos());
            case BANDPASS -> taps.mul(angles.mul((cutoffs[0] + cutoffs[1]) / 2).cos());
          };
      DType dtype = window.dtype().isFloatingPoint() ? window.dtype() : DType.FLOAT64;
      return Precision.as(taps.div(gains.sum()), dtype).keep();
    }
  }

  private static Tensor lowpass(Tensor angles, double cutoff) {
    return Tensors.where(angles.eq(0), cutoff, angles.mul(cutoff).sin().divi(angles));
  }
}
