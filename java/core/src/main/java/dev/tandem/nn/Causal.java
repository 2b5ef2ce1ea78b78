package dev.tandem.nn;

/**
 * How a causal mask lines {@code l} queries up with {@code s} keys. The two agree where the lengths
 * are equal.
 */
public enum Causal {
  /** Query {@code i} sees the keys up to {@code i}, as under PyTorch's {@code is_causal}. */
  START,

  /**
   * Query {@code i} sees the keys up to {@code i + s - l}, so the last query sees them all. A
   * decoder with a cache of earlier keys needs this.
   */
  END
}
