package dev.tandem.signal;

/** Which part of a convolution or correlation is given. */
public enum ConvolveMode {
  /** Wherever the operands overlap at all: n + m − 1 elements along each axis. */
  FULL,
  /** The middle of that, with the shape of the first operand. */
  SAME,
  /** Where one lies wholly within the other: |n − m| + 1 elements. */
  VALID
}
