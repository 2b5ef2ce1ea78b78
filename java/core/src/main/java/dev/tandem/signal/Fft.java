package dev.tandem.signal;

import dev.tandem.DType;
import dev.tandem.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Discrete Fourier and cosine transforms, as in {@code scipy.fft}.
 *
 * <p>A length {@code n} is that of the signal: the input is cut to it, or filled with zeros. A
 * length of −1 is the input's own, or for a half spectrum of m bins 2(m − 1). The default axis is
 * the last. Floats of up to 32 bits are transformed in single precision, and other dtypes in
 * double.
 *
 * <p>A half spectrum is the first n / 2 + 1 bins of a real signal's spectrum. Over several axes, it
 * is halved along the last one that is named. The {@code n} forms take all axes unless some are
 * named, or as many last axes as there are sizes.
 */
public final class Fft {
  private Fft() {}

  /** {@return the Fourier transform} */
  public static Tensor fft(Tensor x) {
    return fft(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #fft(Tensor)} with a norm} */
  public static Tensor fft(Tensor x, FftNorm norm) {
    return fft(x, -1, -1, norm);
  }

  /** {@return {@link #fft(Tensor)} of a length, along an axis} */
  public static Tensor fft(Tensor x, long n, int axis) {
    return fft(x, n, axis, FftNorm.BACKWARD);
  }

  /** {@return {@link #fft(Tensor)} of a length, along an axis, with a norm} */
  public static Tensor fft(Tensor x, long n, int axis, FftNorm norm) {
    return Transform.FFT.along(x, n, axis, norm);
  }

  /** {@return {@link #fft(Tensor)} over the last two axes} */
  public static Tensor fft2(Tensor x) {
    return fft2(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #fft(Tensor)} over the last two axes, of these lengths} */
  public static Tensor fft2(Tensor x, long rows, long columns) {
    return fft2(x, rows, columns, FftNorm.BACKWARD);
  }

  /** {@return {@link #fft(Tensor)} over the last two axes, of these lengths, with a norm} */
  public static Tensor fft2(Tensor x, long rows, long columns, FftNorm norm) {
    return Transform.FFT.overPlanes(x, rows, columns, norm);
  }

  /** {@return {@link #fft(Tensor)} over some axes, or all} */
  public static Tensor fftn(Tensor x, int... axes) {
    return fftn(x, null, axes, FftNorm.BACKWARD);
  }

  /** {@return {@link #fft(Tensor)} over some axes, with a length for each and a norm} */
  public static Tensor fftn(
      Tensor x, long @Nullable [] sizes, int @Nullable [] axes, FftNorm norm) {
    return Transform.FFT.over(x, sizes, axes, norm);
  }

  /** {@return the inverse Fourier transform} */
  public static Tensor ifft(Tensor x) {
    return ifft(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #ifft(Tensor)} with a norm} */
  public static Tensor ifft(Tensor x, FftNorm norm) {
    return ifft(x, -1, -1, norm);
  }

  /** {@return {@link #ifft(Tensor)} of a length, along an axis} */
  public static Tensor ifft(Tensor x, long n, int axis) {
    return ifft(x, n, axis, FftNorm.BACKWARD);
  }

  /** {@return {@link #ifft(Tensor)} of a length, along an axis, with a norm} */
  public static Tensor ifft(Tensor x, long n, int axis, FftNorm norm) {
    return Transform.IFFT.along(x, n, axis, norm);
  }

  /** {@return {@link #ifft(Tensor)} over the last two axes} */
  public static Tensor ifft2(Tensor x) {
    return ifft2(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #ifft(Tensor)} over the last two axes, of these lengths} */
  public static Tensor ifft2(Tensor x, long rows, long columns) {
    return ifft2(x, rows, columns, FftNorm.BACKWARD);
  }

  /** {@return {@link #ifft(Tensor)} over the last two axes, of these lengths, with a norm} */
  public static Tensor ifft2(Tensor x, long rows, long columns, FftNorm norm) {
    return Transform.IFFT.overPlanes(x, rows, columns, norm);
  }

  /** {@return {@link #ifft(Tensor)} over some axes, or all} */
  public static Tensor ifftn(Tensor x, int... axes) {
    return ifftn(x, null, axes, FftNorm.BACKWARD);
  }

  /** {@return {@link #ifft(Tensor)} over some axes, with a length for each and a norm} */
  public static Tensor ifftn(
      Tensor x, long @Nullable [] sizes, int @Nullable [] axes, FftNorm norm) {
    return Transform.IFFT.over(x, sizes, axes, norm);
  }

  /** {@return the half spectrum of a real signal} */
  public static Tensor rfft(Tensor x) {
    return rfft(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #rfft(Tensor)} with a norm} */
  public static Tensor rfft(Tensor x, FftNorm norm) {
    return rfft(x, -1, -1, norm);
  }

  /** {@return {@link #rfft(Tensor)} of a length, along an axis} */
  public static Tensor rfft(Tensor x, long n, int axis) {
    return rfft(x, n, axis, FftNorm.BACKWARD);
  }

  /** {@return {@link #rfft(Tensor)} of a length, along an axis, with a norm} */
  public static Tensor rfft(Tensor x, long n, int axis, FftNorm norm) {
    return Transform.RFFT.along(x, n, axis, norm);
  }

  /** {@return {@link #rfft(Tensor)} over the last two axes} */
  public static Tensor rfft2(Tensor x) {
    return rfft2(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #rfft(Tensor)} over the last two axes, of these lengths} */
  public static Tensor rfft2(Tensor x, long rows, long columns) {
    return rfft2(x, rows, columns, FftNorm.BACKWARD);
  }

  /** {@return {@link #rfft(Tensor)} over the last two axes, of these lengths, with a norm} */
  public static Tensor rfft2(Tensor x, long rows, long columns, FftNorm norm) {
    return Transform.RFFT.overPlanes(x, rows, columns, norm);
  }

  /** {@return {@link #rfft(Tensor)} over some axes, or all} */
  public static Tensor rfftn(Tensor x, int... axes) {
    return rfftn(x, null, axes, FftNorm.BACKWARD);
  }

  /** {@return {@link #rfft(Tensor)} over some axes, with a length for each and a norm} */
  public static Tensor rfftn(
      Tensor x, long @Nullable [] sizes, int @Nullable [] axes, FftNorm norm) {
    return Transform.RFFT.over(x, sizes, axes, norm);
  }

  /** {@return the real signal that has this half spectrum} */
  public static Tensor irfft(Tensor x) {
    return irfft(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #irfft(Tensor)} with a norm} */
  public static Tensor irfft(Tensor x, FftNorm norm) {
    return irfft(x, -1, -1, norm);
  }

  /** {@return {@link #irfft(Tensor)} of a length, along an axis} */
  public static Tensor irfft(Tensor x, long n, int axis) {
    return irfft(x, n, axis, FftNorm.BACKWARD);
  }

  /** {@return {@link #irfft(Tensor)} of a length, along an axis, with a norm} */
  public static Tensor irfft(Tensor x, long n, int axis, FftNorm norm) {
    return Transform.IRFFT.along(x, n, axis, norm);
  }

  /** {@return {@link #irfft(Tensor)} over the last two axes} */
  public static Tensor irfft2(Tensor x) {
    return irfft2(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #irfft(Tensor)} over the last two axes, of these lengths} */
  public static Tensor irfft2(Tensor x, long rows, long columns) {
    return irfft2(x, rows, columns, FftNorm.BACKWARD);
  }

  /** {@return {@link #irfft(Tensor)} over the last two axes, of these lengths, with a norm} */
  public static Tensor irfft2(Tensor x, long rows, long columns, FftNorm norm) {
    return Transform.IRFFT.overPlanes(x, rows, columns, norm);
  }

  /** {@return {@link #irfft(Tensor)} over some axes, or all} */
  public static Tensor irfftn(Tensor x, int... axes) {
    return irfftn(x, null, axes, FftNorm.BACKWARD);
  }

  /** {@return {@link #irfft(Tensor)} over some axes, with a length for each and a norm} */
  public static Tensor irfftn(
      Tensor x, long @Nullable [] sizes, int @Nullable [] axes, FftNorm norm) {
    return Transform.IRFFT.over(x, sizes, axes, norm);
  }

  /** {@return the real spectrum of a Hermitian signal, from its first half} */
  public static Tensor hfft(Tensor x) {
    return hfft(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #hfft(Tensor)} with a norm} */
  public static Tensor hfft(Tensor x, FftNorm norm) {
    return hfft(x, -1, -1, norm);
  }

  /** {@return {@link #hfft(Tensor)} of a length, along an axis} */
  public static Tensor hfft(Tensor x, long n, int axis) {
    return hfft(x, n, axis, FftNorm.BACKWARD);
  }

  /** {@return {@link #hfft(Tensor)} of a length, along an axis, with a norm} */
  public static Tensor hfft(Tensor x, long n, int axis, FftNorm norm) {
    return Transform.HFFT.along(x, n, axis, norm);
  }

  /** {@return {@link #hfft(Tensor)} over the last two axes} */
  public static Tensor hfft2(Tensor x) {
    return hfft2(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #hfft(Tensor)} over the last two axes, of these lengths} */
  public static Tensor hfft2(Tensor x, long rows, long columns) {
    return hfft2(x, rows, columns, FftNorm.BACKWARD);
  }

  /** {@return {@link #hfft(Tensor)} over the last two axes, of these lengths, with a norm} */
  public static Tensor hfft2(Tensor x, long rows, long columns, FftNorm norm) {
    return Transform.HFFT.overPlanes(x, rows, columns, norm);
  }

  /** {@return {@link #hfft(Tensor)} over some axes, or all} */
  public static Tensor hfftn(Tensor x, int... axes) {
    return hfftn(x, null, axes, FftNorm.BACKWARD);
  }

  /** {@return {@link #hfft(Tensor)} over some axes, with a length for each and a norm} */
  public static Tensor hfftn(
      Tensor x, long @Nullable [] sizes, int @Nullable [] axes, FftNorm norm) {
    return Transform.HFFT.over(x, sizes, axes, norm);
  }

  /** {@return the first half of the Hermitian signal that has this real spectrum} */
  public static Tensor ihfft(Tensor x) {
    return ihfft(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #ihfft(Tensor)} with a norm} */
  public static Tensor ihfft(Tensor x, FftNorm norm) {
    return ihfft(x, -1, -1, norm);
  }

  /** {@return {@link #ihfft(Tensor)} of a length, along an axis} */
  public static Tensor ihfft(Tensor x, long n, int axis) {
    return ihfft(x, n, axis, FftNorm.BACKWARD);
  }

  /** {@return {@link #ihfft(Tensor)} of a length, along an axis, with a norm} */
  public static Tensor ihfft(Tensor x, long n, int axis, FftNorm norm) {
    return Transform.IHFFT.along(x, n, axis, norm);
  }

  /** {@return {@link #ihfft(Tensor)} over the last two axes} */
  public static Tensor ihfft2(Tensor x) {
    return ihfft2(x, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #ihfft(Tensor)} over the last two axes, of these lengths} */
  public static Tensor ihfft2(Tensor x, long rows, long columns) {
    return ihfft2(x, rows, columns, FftNorm.BACKWARD);
  }

  /** {@return {@link #ihfft(Tensor)} over the last two axes, of these lengths, with a norm} */
  public static Tensor ihfft2(Tensor x, long rows, long columns, FftNorm norm) {
    return Transform.IHFFT.overPlanes(x, rows, columns, norm);
  }

  /** {@return {@link #ihfft(Tensor)} over some axes, or all} */
  public static Tensor ihfftn(Tensor x, int... axes) {
    return ihfftn(x, null, axes, FftNorm.BACKWARD);
  }

  /** {@return {@link #ihfft(Tensor)} over some axes, with a length for each and a norm} */
  public static Tensor ihfftn(
      Tensor x, long @Nullable [] sizes, int @Nullable [] axes, FftNorm norm) {
    return Transform.IHFFT.over(x, sizes, axes, norm);
  }

  /** {@return the cosine transform of type 2} */
  public static Tensor dct(Tensor x) {
    return dct(x, 2, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #dct(Tensor)} with a norm} */
  public static Tensor dct(Tensor x, FftNorm norm) {
    return dct(x, 2, -1, -1, norm);
  }

  /** {@return {@link #dct(Tensor)} of a type from 1 to 4 and a length, along an axis} */
  public static Tensor dct(Tensor x, int type, long n, int axis, FftNorm norm) {
    return Cosines.transform("dct", x, type, n, axis, norm, /* inverse= */ false);
  }

  /** {@return the inverse of {@link #dct(Tensor)}} */
  public static Tensor idct(Tensor x) {
    return idct(x, 2, -1, -1, FftNorm.BACKWARD);
  }

  /** {@return {@link #idct(Tensor)} with a norm} */
  public static Tensor idct(Tensor x, FftNorm norm) {
    return idct(x, 2, -1, -1, norm);
  }

  /** {@return {@link #idct(Tensor)} of a type from 1 to 4 and a length, along an axis} */
  public static Tensor idct(Tensor x, int type, long n, int axis, FftNorm norm) {
    return Cosines.transform("idct", x, type, n, axis, norm, /* inverse= */ true);
  }

  /** {@return the frequency of each bin of {@code fft} in float64, for samples so far apart} */
  public static Tensor fftFreq(long n, double spacing) {
    return fftFreq(DType.FLOAT64, n, spacing);
  }

  /** {@return the frequency of each bin of {@code fft}, for samples so far apart} */
  public static Tensor fftFreq(DType dtype, long n, double spacing) {
    return Bins.frequencies("fftFreq", dtype, n, spacing, /* isHalf= */ false);
  }

  /** {@return the frequency of each bin of {@code rfft} in float64, for samples so far apart} */
  public static Tensor rfftFreq(long n, double spacing) {
    return rfftFreq(DType.FLOAT64, n, spacing);
  }

  /** {@return the frequency of each bin of {@code rfft}, for samples so far apart} */
  public static Tensor rfftFreq(DType dtype, long n, double spacing) {
    return Bins.frequencies("rfftFreq", dtype, n, spacing, /* isHalf= */ true);
  }

  /** {@return a spectrum with frequency 0 moved to the middle of some axes, or of all} */
  public static Tensor fftShift(Tensor x, int... axes) {
    return Bins.shift("fftShift", x, axes, 1);
  }

  /** {@return what {@link #fftShift} was given} */
  public static Tensor ifftShift(Tensor x, int... axes) {
    return Bins.shift("ifftShift", x, axes, -1);
  }
}
