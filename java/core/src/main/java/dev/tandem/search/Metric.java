package dev.tandem.search;

/** How two vectors are compared. */
public enum Metric {
  /** The dot product. Greater is nearer. */
  DOT(0),
  /** The cosine of their angle, from -1 to 1, or 0 if either is zero. Greater is nearer. */
  COSINE(1),
  /** The distance between them, not squared. Less is nearer. */
  EUCLIDEAN(2);

  final int code;

  Metric(int code) {
    this.code = code;
  }
}
