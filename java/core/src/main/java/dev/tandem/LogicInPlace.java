package dev.tandem;

/**
 * The forms of {@link Logic} that write to an existing tensor, and return it. The rules are those
 * of {@link ArithmeticInPlace}.
 */
public sealed interface LogicInPlace permits Tensor {
  /** {@link Tensor#logicalAnd(Tensor)} in place. */
  default Tensor logicalAndi(Tensor other) {
    return Elementwise.LOGICAL_AND.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logicalAnd(Tensor)} into {@code out}. */
  default Tensor logicalAnd(Tensor other, Tensor out) {
    return Elementwise.LOGICAL_AND.into(out, this, other);
  }

  /** {@link Tensor#logicalOr(Tensor)} in place. */
  default Tensor logicalOri(Tensor other) {
    return Elementwise.LOGICAL_OR.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logicalOr(Tensor)} into {@code out}. */
  default Tensor logicalOr(Tensor other, Tensor out) {
    return Elementwise.LOGICAL_OR.into(out, this, other);
  }

  /** {@link Tensor#logicalXor(Tensor)} in place. */
  default Tensor logicalXori(Tensor other) {
    return Elementwise.LOGICAL_XOR.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logicalXor(Tensor)} into {@code out}. */
  default Tensor logicalXor(Tensor other, Tensor out) {
    return Elementwise.LOGICAL_XOR.into(out, this, other);
  }

  /** {@link Tensor#logicalNot()} in place. */
  default Tensor logicalNoti() {
    return Elementwise.LOGICAL_NOT.into((Tensor) this, this);
  }

  /** {@link Tensor#logicalNot()} into {@code out}. */
  default Tensor logicalNot(Tensor out) {
    return Elementwise.LOGICAL_NOT.into(out, this);
  }

  /** {@link Tensor#bitwiseAnd(Tensor)} in place. */
  default Tensor bitwiseAndi(Tensor other) {
    return Elementwise.BITWISE_AND.into((Tensor) this, this, other);
  }

  /** {@link Tensor#bitwiseAnd(Tensor)} into {@code out}. */
  default Tensor bitwiseAnd(Tensor other, Tensor out) {
    return Elementwise.BITWISE_AND.into(out, this, other);
  }

  /** {@link Tensor#bitwiseAnd(long)} in place. */
  default Tensor bitwiseAndi(long other) {
    return Elementwise.BITWISE_AND.into((Tensor) this, this, other);
  }

  /** {@link Tensor#bitwiseAnd(long)} into {@code out}. */
  default Tensor bitwiseAnd(long other, Tensor out) {
    return Elementwise.BITWISE_AND.into(out, this, other);
  }

  /** {@link Tensor#bitwiseOr(Tensor)} in place. */
  default Tensor bitwiseOri(Tensor other) {
    return Elementwise.BITWISE_OR.into((Tensor) this, this, other);
  }

  /** {@link Tensor#bitwiseOr(Tensor)} into {@code out}. */
  default Tensor bitwiseOr(Tensor other, Tensor out) {
    return Elementwise.BITWISE_OR.into(out, this, other);
  }

  /** {@link Tensor#bitwiseOr(long)} in place. */
  default Tensor bitwiseOri(long other) {
    return Elementwise.BITWISE_OR.into((Tensor) this, this, other);
  }

  /** {@link Tensor#bitwiseOr(long)} into {@code out}. */
  default Tensor bitwiseOr(long other, Tensor out) {
    return Elementwise.BITWISE_OR.into(out, this, other);
  }

  /** {@link Tensor#bitwiseXor(Tensor)} in place. */
  default Tensor bitwiseXori(Tensor other) {
    return Elementwise.BITWISE_XOR.into((Tensor) this, this, other);
  }

  /** {@link Tensor#bitwiseXor(Tensor)} into {@code out}. */
  default Tensor bitwiseXor(Tensor other, Tensor out) {
    return Elementwise.BITWISE_XOR.into(out, this, other);
  }

  /** {@link Tensor#bitwiseXor(long)} in place. */
  default Tensor bitwiseXori(long other) {
    return Elementwise.BITWISE_XOR.into((Tensor) this, this, other);
  }

  /** {@link Tensor#bitwiseXor(long)} into {@code out}. */
  default Tensor bitwiseXor(long other, Tensor out) {
    return Elementwise.BITWISE_XOR.into(out, this, other);
  }

  /** {@link Tensor#bitwiseNot()} in place. */
  default Tensor bitwiseNoti() {
    return Elementwise.BITWISE_NOT.into((Tensor) this, this);
  }

  /** {@link Tensor#bitwiseNot()} into {@code out}. */
  default Tensor bitwiseNot(Tensor out) {
    return Elementwise.BITWISE_NOT.into(out, this);
  }

  /** {@link Tensor#leftShift(Tensor)} in place. */
  default Tensor leftShifti(Tensor other) {
    return Elementwise.LEFT_SHIFT.into((Tensor) this, this, other);
  }

  /** {@link Tensor#leftShift(Tensor)} into {@code out}. */
  default Tensor leftShift(Tensor other, Tensor out) {
    return Elementwise.LEFT_SHIFT.into(out, this, other);
  }

  /** {@link Tensor#leftShift(long)} in place. */
  default Tensor leftShifti(long other) {
    return Elementwise.LEFT_SHIFT.into((Tensor) this, this, other);
  }

  /** {@link Tensor#leftShift(long)} into {@code out}. */
  default Tensor leftShift(long other, Tensor out) {
    return Elementwise.LEFT_SHIFT.into(out, this, other);
  }

  /** {@link Tensor#rightShift(Tensor)} in place. */
  default Tensor rightShifti(Tensor other) {
    return Elementwise.RIGHT_SHIFT.into((Tensor) this, this, other);
  }

  /** {@link Tensor#rightShift(Tensor)} into {@code out}. */
  default Tensor rightShift(Tensor other, Tensor out) {
    return Elementwise.RIGHT_SHIFT.into(out, this, other);
  }

  /** {@link Tensor#rightShift(long)} in place. */
  default Tensor rightShifti(long other) {
    return Elementwise.RIGHT_SHIFT.into((Tensor) this, this, other);
  }

  /** {@link Tensor#rightShift(long)} into {@code out}. */
  default Tensor rightShift(long other, Tensor out) {
    return Elementwise.RIGHT_SHIFT.into(out, this, other);
  }
}
