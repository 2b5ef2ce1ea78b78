package dev.tandem.linalg;

/** A measure of a matrix, named after NumPy's {@code ord}. */
public enum MatrixNorm {
  /** The square root of the sum of the squares. */
  FROBENIUS,
  /** The sum of the singular values. */
  NUCLEAR,
  /** The greatest sum of the magnitudes in a column. */
  ONE,
  /** The least sum of the magnitudes in a column. */
  MINUS_ONE,
  /** The greatest singular value. */
  TWO,
  /** The least singular value. */
  MINUS_TWO,
  /** The greatest sum of the magnitudes in a row. */
  INFINITY,
  /** The least sum of the magnitudes in a row. */
  MINUS_INFINITY
}
