package dev.tandem.signal;

/** How a convolution or correlation is computed. */
public enum ConvolveMethod {
  /** By whichever is quicker for the shapes. */
  AUTO,
  /** As sums of products, so that a NaN or a huge value reaches only its own sums. */
  DIRECT,
  /** By Fourier transforms, whose error is relative to the operands' norms. */
  FFT
}
