package dev.tandem.signal;

/** Which direction of a transform of n elements is scaled. */
public enum FftNorm {
  /** The inverse is divided by n. This is the default. */
  BACKWARD,
  /** Both are divided by √n, which keeps the norm. */
  ORTHO,
  /** The forward transform is divided by n. */
  FORWARD
}
