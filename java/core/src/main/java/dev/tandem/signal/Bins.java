package dev.tandem.signal;

import dev.tandem.DType;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The frequencies and the order of a spectrum's bins, and the filters that pool them into mels. */
final class Bins {
  // Slaney's scale is linear up to this frequency, and then has 27 mels for each factor of 6.4.
  private static final double KNEE_HERTZ = 1000;
  private static final double KNEE_MELS = 15;
  private static final double LOG_STEP = Math.log(6.4) / 27;

  private Bins() {}

  static Tensor frequencies(String method, DType dtype, long n, double spacing, boolean isHalf) {
    Checks.floating(method, dtype);
    Checks.positive(method, "the length", n);
    if (spacing == 0 || !Double.isFinite(spacing)) {
      throw new IllegalArgumentException(method + ": the spacing cannot be " + spacing);
    }
    try (Scope scope = Scope.open()) {
      Tensor bins = Tensors.arange(DType.FLOAT64, isHalf ? n / 2 + 1 : n);
      if (!isHalf) {
        bins.get(Index.from((n + 1) / 2)).subi(n);
      }
      return Precision.as(bins.muli(1 / ((double) n * spacing)), dtype).keep();
    }
  }

  static Tensor shift(String method, Tensor x, int[] axes, int sign) {
    int[] chosen =
        axes.length == 0
            ? IntStream.range(0, x.rank()).toArray()
            : Checks.distinctAxes(method, axes, x.rank());
    long[] shifts = Arrays.stream(chosen).mapToLong(axis -> sign * (x.size(axis) / 2)).toArray();
    return chosen.length == 0 ? x.dup() : x.roll(shifts, chosen);
  }

  /** The band is its lowest and its highest frequency. */
  static Tensor melFilters(
      DType dtype,
      double sampleRate,
      long fftLength,
      long count,
      double[] band,
      MelScale scale,
      boolean normalize) {
    Checks.floating("melFilters", dtype);
    Checks.positive("melFilters", "the FFT's length", fftLength);
    Checks.positive("melFilters", "the count", count);
    if (!(sampleRate > 0 && Double.isFinite(sampleRate))) {
      throw new IllegalArgumentException("melFilters: the sample rate cannot be " + sampleRate);
    } else if (!(band[0] >= 0 && band[0] < band[1] && band[1] <= sampleRate / 2)) {
      throw new IllegalArgumentException(
          "melFilters: the frequencies %s do not rise from 0 or more to at most half the rate, %s"
              .formatted(Arrays.toString(band), sampleRate / 2));
    }
    try (Scope scope = Scope.open()) {
      Tensor hertz =
          Tensors.arange(DType.FLOAT64, fftLength / 2 + 1).muli(sampleRate / (double) fftLength);
      Tensor mels =
          Tensors.linspace(DType.FLOAT64, mels(band[0], scale), mels(band[1], scale), count + 2);
      Tensor corners = hertz(mels, scale).expandDims(1);
      Tensor left = corners.get(":-2");
      Tensor peak = corners.get("1:-1");
      Tensor right = corners.get("2:");
      Tensor rising = hertz.sub(left).divi(peak.sub(left));
      Tensor weights = rising.minimum(right.sub(hertz).divi(right.sub(peak))).maximum(0);
      if (normalize) {
        weights.divi(right.sub(left).div(2));
      }
      return Precision.as(weights, dtype).keep();
    }
  }

  private static double mels(double hertz, MelScale scale) {
    return switch (scale) {
      case HTK -> 2595 * Math.log10(1 + hertz / 700);
      case SLANEY ->
          hertz < KNEE_HERTZ
              ? hertz * KNEE_MELS / KNEE_HERTZ
              : KNEE_MELS + Math.log(hertz / KNEE_HERTZ) / LOG_STEP;
    };
  }

  private static Tensor hertz(Tensor mels, MelScale scale) {
    return switch (scale) {
      case HTK -> mels.mul(Math.log(10) / 2595).expm1().mul(700);
      case SLANEY ->
          Tensors.where(
              mels.lt(KNEE_MELS),
              mels.mul(KNEE_HERTZ / KNEE_MELS),
              mels.sub(KNEE_MELS).mul(LOG_STEP).exp().mul(KNEE_HERTZ));
    };
  }
}
