package dev.tandem.internal.trace;

import dev.tandem.DType;
import dev.tandem.internal.lifetime.Owner;
import org.jspecify.annotations.Nullable;

/**
 * Memory that steps read and write. That of the function's own is a storage's contents from one
 * write of all its elements to the next, so an op in place can be fused like any other.
 */
final class Slot {
  enum Kind {
    ARGUMENT,
    CAPTURED,
    /** A copy of Java data, which the trace owns. */
    CONSTANT,
    /** A tensor that an {@link Action} gives. */
    FED_TENSOR,
    FED_NUMBER,
    LOCAL
  }

  static final int UNNUMBERED = -1;

  final Kind kind;
  final DType dtype;

  /** In elements. It is 0 unless the slot is local. */
  final long length;

  /** Which argument it is. */
  int argument;

  /** One of a captured tensor or a constant. */
  @Nullable Owner owner;

  /** Whether a step writes it, other than the one that makes it. */
  boolean isUpdated;

  /** Whether a result of the function lies in it. */
  boolean isReturned;

  /** Whether the function sees complex numbers in it, which start at even offsets. */
  boolean hasPairs;

  /** The position of the last step that takes it. */
  int lastStep = -1;

  /** Its place in the native list. */
  int number = UNNUMBERED;

  /** Its place among that list's results. */
  int result;

  Slot(Kind kind, DType dtype, long length) {
    this.kind = kind;
    this.dtype = dtype;
    this.length = length;
  }

  /** Whether it may share memory with another such slot, as two wrappings of one buffer do. */
  boolean isOutside() {
    return kind == Kind.ARGUMENT || kind == Kind.CAPTURED;
  }

  /** Whether only the function's steps see it, and it never changes. */
  boolean isValue() {
    return kind == Kind.LOCAL && !isUpdated && !isReturned;
  }
}
