package dev.tandem;

/**
 * The forms of {@link Comparisons} and {@link Logic} that write to an existing tensor, and return
 * it. The rules are those of {@link ArithmeticInPlace}.
 */
public sealed interface LogicInPlace permits Tensor {
  /** {@link Tensor#eq(Tensor)} into {@code out}. */
  default Tensor eq(Tensor other, Tensor out) {
    return Elementwise.EQ.into(out, this, other);
  }

  /** {@link Tensor#eq(double)} into {@code out}. */
  default Tensor eq(double other, Tensor out) {
    return Elementwise.EQ.into(out, this, other);
  }

  /** {@link Tensor#eq(long)} into {@code out}. */
  default Tensor eq(long other, Tensor out) {
    return Elementwise.EQ.into(out, this, other);
  }

  /** {@link Tensor#neq(Tensor)} into {@code out}. */
  default Tensor neq(Tensor other, Tensor out) {
    return Elementwise.NEQ.into(out, this, other);
  }

  /** {@link Tensor#neq(double)} into {@code out}. */
  default Tensor neq(double other, Tensor out) {
    return Elementwise.NEQ.into(out, this, other);
  }

  /** {@link Tensor#neq(long)} into {@code out}. */
  default Tensor neq(long other, Tensor out) {
    return Elementwise.NEQ.into(out, this, other);
  }

  /** {@link Tensor#lt(Tensor)} into {@code out}. */
  default Tensor lt(Tensor other, Tensor out) {
    return Elementwise.LT.into(out, this, other);
  }

  /** {@link Tensor#lt(double)} into {@code out}. */
  default Tensor lt(double other, Tensor out) {
    return Elementwise.LT.into(out, this, other);
  }

  /** {@link Tensor#lt(long)} into {@code out}. */
  default Tensor lt(long other, Tensor out) {
    return Elementwise.LT.into(out, this, other);
  }

  /** {@link Tensor#lte(Tensor)} into {@code out}. */
  default Tensor lte(Tensor other, Tensor out) {
    return Elementwise.LTE.into(out, this, other);
  }

  /** {@link Tensor#lte(double)} into {@code out}. */
  default Tensor lte(double other, Tensor out) {
    return Elementwise.LTE.into(out, this, other);
  }

  /** {@link Tensor#lte(long)} into {@code out}. */
  default Tensor lte(long other, Tensor out) {
    return Elementwise.LTE.into(out, this, other);
  }

  /** {@link Tensor#gt(Tensor)} into {@code out}. */
  default Tensor gt(Tensor other, Tensor out) {
    return Elementwise.GT.into(out, this, other);
  }

  /** {@link Tensor#gt(double)} into {@code out}. */
  default Tensor gt(double other, Tensor out) {
    return Elementwise.GT.into(out, this, other);
  }

  /** {@link Tensor#gt(long)} into {@code out}. */
  default Tensor gt(long other, Tensor out) {
    return Elementwise.GT.into(out, this, other);
  }

  /** {@link Tensor#gte(Tensor)} into {@code out}. */
  default Tensor gte(Tensor other, Tensor out) {
    return Elementwise.GTE.into(out, this, other);
  }

  /** {@link Tensor#gte(double)} into {@code out}. */
  default Tensor gte(double other, Tensor out) {
    return Elementwise.GTE.into(out, this, other);
  }

  /** {@link Tensor#gte(long)} into {@code out}. */
  default Tensor gte(long other, Tensor out) {
    return Elementwise.GTE.into(out, this, other);
  }

  /** {@link Tensor#isNaN()} into {@code out}. */
  default Tensor isNaN(Tensor out) {
    return Elementwise.IS_NAN.into(out, this);
  }

  /** {@link Tensor#isInfinite()} into {@code out}. */
  default Tensor isInfinite(Tensor out) {
    return Elementwise.IS_INFINITE.into(out, this);
  }

  /** {@link Tensor#isFinite()} into {@code out}. */
  default Tensor isFinite(Tensor out) {
    return Elementwise.IS_FINITE.into(out, this);
  }

  /** {@link Tensor#signBit()} into {@code out}. */
  default Tensor signBit(Tensor out) {
    return Elementwise.SIGN_BIT.into(out, this);
  }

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
