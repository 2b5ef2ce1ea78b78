package dev.tandem;

/** What goes around a padded tensor. Each example pads {@code 1 2 3} by two on both sides. */
public enum PadMode {
  /** Zeros: {@code 0 0 1 2 3 0 0}. */
  CONSTANT,
  /** The nearest element: {@code 1 1 1 2 3 3 3}. */
  EDGE,
  /** A mirror image without the edge: {@code 3 2 1 2 3 2 1}. */
  REFLECT,
  /** A mirror image with the edge: {@code 2 1 1 2 3 3 2}. */
  SYMMETRIC,
  /** The elements from the other end: {@code 2 3 1 2 3 1 2}. */
  WRAP
}
