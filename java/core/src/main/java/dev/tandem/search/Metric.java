package dev.tandem.search;

import dev.tandem.internal.Abi;

/** How two vectors are compared. */
public enum Metric {
  /** The dot product. Greater is nearer. */
  DOT(Abi.Metric.DOT),
  /** The cosine of their angle, from -1 to 1, or 0 if either is zero. Greater is nearer. */
  COSINE(Abi.Metric.COSINE),
  /** The distance between them, not squared. Less is nearer. */
  EUCLIDEAN(Abi.Metric.EUCLIDEAN);

  final int code;

  Metric(int code) {
    this.code = code;
  }
}
