package dev.tandem.signal;

/** What the frames of a short-time Fourier transform are divided by. */
public enum StftScaling {
  /** Nothing, as in PyTorch and librosa. */
  NONE,
  /** The window's sum, so that a tone of amplitude 1 has a bin of 1/2. This is SciPy's default. */
  SPECTRUM,
  /** The window's norm, so that squared bins are a power density at a sample rate of 1. */
  DENSITY,
  /** The root of the FFT's length, as by PyTorch's {@code normalized}. */
  ORTHO
}
