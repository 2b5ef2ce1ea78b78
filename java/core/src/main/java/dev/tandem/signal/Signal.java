package dev.tandem.signal;

import dev.tandem.DType;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Spectrograms, convolutions and filters, as in {@code scipy.signal}.
 *
 * <p>Time is the last axis, unless another is named. A cutoff is a fraction of half the sample
 * rate. Signals may be complex; windows and the coefficients of filters are real.
 */
public final class Signal {
  private Signal() {}

  /** {@return the short-time Fourier transform, with {@link StftOptions#defaults}} */
  public static Tensor stft(Tensor x, Tensor window, long hop) {
    return stft(x, window, hop, StftOptions.defaults());
  }

  /**
   * {@return the spectrum of each frame of a signal, with shape [..., bins, frames]} Its precision
   * is the signal's. A complex signal gets every bin.
   *
   * @param window multiplies each frame, and gives its length
   * @param hop the samples from the start of one frame to that of the next
   */
  public static Tensor stft(Tensor x, Tensor window, long hop, StftOptions options) {
    return ShortTime.forward(x, window, hop, options);
  }

  /** {@return the signal that {@link #stft(Tensor, Tensor, long)} had, with its padded end} */
  public static Tensor istft(Tensor bins, Tensor window, long hop) {
    return istft(bins, window, hop, -1, StftOptions.defaults());
  }

  /**
   * {@return the signal whose frames have spectra nearest to these} A sample that no window covers
   * cannot be recovered, and is about 0.
   *
   * @param bins with shape [..., bins, frames]
   * @param length of the result, or −1 for what the frames cover within the boundary
   * @param options those of the forward transform
   */
  public static Tensor istft(
      Tensor bins, Tensor window, long hop, long length, StftOptions options) {
    return ShortTime.inverse(bins, window, hop, length, options);
  }

  /** {@return a symmetric Hann window} */
  public static Tensor hann(DType dtype, long length) {
    return hann(dtype, length, true);
  }

  /**
   * {@return a Hann window}
   *
   * @param symmetric true to design a filter, or false for the periodic window of a spectrogram
   */
  public static Tensor hann(DType dtype, long length, boolean symmetric) {
    return Windows.cosines("hann", dtype, length, symmetric, 0.5, 0.5);
  }

  /** {@return a symmetric Hamming window} */
  public static Tensor hamming(DType dtype, long length) {
    return hamming(dtype, length, true);
  }

  /** {@return a symmetric or periodic Hamming window} */
  public static Tensor hamming(DType dtype, long length, boolean symmetric) {
    return Windows.cosines("hamming", dtype, length, symmetric, 0.54, 0.46);
  }

  /** {@return a symmetric Blackman window} */
  public static Tensor blackman(DType dtype, long length) {
    return blackman(dtype, length, true);
  }

  /** {@return a symmetric or periodic Blackman window} */
  public static Tensor blackman(DType dtype, long length, boolean symmetric) {
    return Windows.cosines("blackman", dtype, length, symmetric, 0.42, 0.5, 0.08);
  }

  /** {@return a symmetric Kaiser window, whose side lobes fall as beta grows, up to 700} */
  public static Tensor kaiser(DType dtype, long length, double beta) {
    return kaiser(dtype, length, beta, true);
  }

  /** {@return a symmetric or periodic Kaiser window} */
  public static Tensor kaiser(DType dtype, long length, double beta, boolean symmetric) {
    return Windows.kaiser(dtype, length, beta, symmetric);
  }

  /** {@return librosa's mel filters: Slaney's, normalized, from 0 to half the sample rate} */
  public static Tensor melFilters(DType dtype, double sampleRate, long fftLength, long count) {
    return melFilters(
        dtype, sampleRate, fftLength, count, 0, sampleRate / 2, MelScale.SLANEY, true);
  }

  /**
   * {@return triangular filters with shape [count, fftLength / 2 + 1], to multiply a spectrogram
   * by}
   *
   * @param low where the first starts, in hertz
   * @param high where the last ends
   * @param normalize whether each has an area of 1 over hertz, or else a peak of 1
   */
  public static Tensor melFilters(
      DType dtype,
      double sampleRate,
      long fftLength,
      long count,
      double low,
      double high,
      MelScale scale,
      boolean normalize) {
    double[] band = {low, high};
    return Bins.melFilters(dtype, sampleRate, fftLength, count, band, scale, normalize);
  }

  /** {@return the full convolution of two tensors of one rank, over every axis} */
  public static Tensor convolve(Tensor x, Tensor y) {
    return convolve(x, y, ConvolveMode.FULL);
  }

  /** {@return a part of the convolution} */
  public static Tensor convolve(Tensor x, Tensor y, ConvolveMode mode) {
    return convolve(x, y, mode, ConvolveMethod.AUTO);
  }

  /** {@return a part of the convolution, by a method} Integers are exact by any, and wrap. */
  public static Tensor convolve(Tensor x, Tensor y, ConvolveMode mode, ConvolveMethod method) {
    return Convolution.of("convolve", x, y, mode, method);
  }

  /** {@return the full cross-correlation: the convolution with y reversed and conjugated} */
  public static Tensor correlate(Tensor x, Tensor y) {
    return correlate(x, y, ConvolveMode.FULL);
  }

  /** {@return a part of the cross-correlation} */
  public static Tensor correlate(Tensor x, Tensor y, ConvolveMode mode) {
    return correlate(x, y, mode, ConvolveMethod.AUTO);
  }

  /** {@return a part of the cross-correlation, by a method} */
  public static Tensor correlate(Tensor x, Tensor y, ConvolveMode mode, ConvolveMethod method) {
    try (Scope scope = Scope.open()) {
      Tensor reversed = (y.dtype().isComplex() ? y.conj() : y).flip();
      return Convolution.of("correlate", x, reversed, mode, method).keep();
    }
  }

  /** {@return a signal through the filter with numerator b and denominator a, from rest} */
  public static Tensor lfilter(Tensor b, Tensor a, Tensor x) {
    return lfilter(b, a, x, -1);
  }

  /** {@return {@link #lfilter(Tensor, Tensor, Tensor)} along an axis} */
  public static Tensor lfilter(Tensor b, Tensor a, Tensor x, int axis) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofPolynomials("lfilter", b, a).apply(x, axis, null).output().keep();
    }
  }

  /**
   * {@return a piece of a signal through a filter, and the state for the next piece}
   *
   * @param state with the signal's shape but for the filter's order along the axis, or null for
   *     rest
   */
  public static Filtered lfilter(Tensor b, Tensor a, Tensor x, int axis, @Nullable Tensor state) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofPolynomials("lfilter", b, a).apply(x, axis, state).keep();
    }
  }

  /** {@return the state of {@code lfilter} after an input of 1 for ever} */
  public static Tensor lfilterZi(Tensor b, Tensor a) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofPolynomials("lfilterZi", b, a).steadyState().keep();
    }
  }

  /** {@return a signal through a filter forwards and then backwards, which delays nothing} */
  public static Tensor filtfilt(Tensor b, Tensor a, Tensor x) {
    return filtfilt(b, a, x, -1);
  }

  /** {@return {@link #filtfilt(Tensor, Tensor, Tensor)} along an axis} */
  public static Tensor filtfilt(Tensor b, Tensor a, Tensor x, int axis) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofPolynomials("filtfilt", b, a).bothWays(x, axis).keep();
    }
  }

  /** {@return a signal through second-order sections, each a row b₀ b₁ b₂ a₀ a₁ a₂, from rest} */
  public static Tensor sosfilt(Tensor sos, Tensor x) {
    return sosfilt(sos, x, -1);
  }

  /** {@return {@link #sosfilt(Tensor, Tensor)} along an axis} */
  public static Tensor sosfilt(Tensor sos, Tensor x, int axis) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofSections("sosfilt", sos).apply(x, axis, null).output().keep();
    }
  }

  /**
   * {@return a piece of a signal through second-order sections, and the state for the next piece}
   *
   * @param state with an axis of sections and then the signal's shape, but for 2 along the axis; or
   *     null for rest
   */
  public static Filtered sosfilt(Tensor sos, Tensor x, int axis, @Nullable Tensor state) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofSections("sosfilt", sos).apply(x, axis, state).keep();
    }
  }

  /** {@return the state of {@code sosfilt} after an input of 1 for ever} */
  public static Tensor sosfiltZi(Tensor sos) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofSections("sosfiltZi", sos).steadyState().keep();
    }
  }

  /** {@return a signal through second-order sections forwards and then backwards} */
  public static Tensor sosfiltfilt(Tensor sos, Tensor x) {
    return sosfiltfilt(sos, x, -1);
  }

  /** {@return {@link #sosfiltfilt(Tensor, Tensor)} along an axis} */
  public static Tensor sosfiltfilt(Tensor sos, Tensor x, int axis) {
    try (Scope scope = Scope.open()) {
      return Cascade.ofSections("sosfiltfilt", sos).bothWays(x, axis).keep();
    }
  }

  /** {@return a low-pass Butterworth filter} */
  public static Filter butter(int order, double cutoff) {
    return butter(order, Band.LOWPASS, cutoff);
  }

  /**
   * {@return a Butterworth filter}
   *
   * @param order from 1 to 100. A band with two cutoffs has twice as many poles.
   * @param cutoffs one or two frequencies, at which half the power passes
   */
  public static Filter butter(int order, Band band, double... cutoffs) {
    return Butterworth.design(order, band, cutoffs);
  }

  /**
   * {@return the taps of a filter with linear phase, by the window method}
   *
   * @param window a symmetric one, with an element for each tap
   * @param cutoffs one or two frequencies, at which half the amplitude passes
   */
  public static Tensor firwin(Tensor window, Band band, double... cutoffs) {
    return Windows.sinc(window, band, cutoffs);
  }

  /** {@return a signal at {@code up / down} times its sample rate, without aliasing or delay} */
  public static Tensor resamplePoly(Tensor x, long up, long down) {
    return resamplePoly(x, up, down, -1);
  }

  /** {@return {@link #resamplePoly(Tensor, long, long)} along an axis} */
  public static Tensor resamplePoly(Tensor x, long up, long down, int axis) {
    return Polyphase.resample(x, up, down, axis, null);
  }

  /**
   * {@return {@link #resamplePoly(Tensor, long, long)} with a filter of your own}
   *
   * @param taps of a low-pass filter with a gain of 1, at the upsampled rate of the reduced
   *     fraction
   */
  public static Tensor resamplePoly(Tensor x, long up, long down, int axis, Tensor taps) {
    return Polyphase.resample(x, up, down, axis, Objects.requireNonNull(taps, "taps"));
  }

  /** {@return a signal that is upsampled with zeros, filtered by taps, and then downsampled} */
  public static Tensor upfirdn(Tensor taps, Tensor x, long up, long down, int axis) {
    return Polyphase.upfirdn(taps, x, up, down, axis);
  }
}
