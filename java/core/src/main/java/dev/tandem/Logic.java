package dev.tandem;

/**
 * Elementwise logic, which gives BOOL, and operations on the bits of integers.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface Logic<T> permits Expr, Tensor {
  /** {@return where both are non-zero} */
  default T logicalAnd(Tensor other) {
    return Elementwise.LOGICAL_AND.of(this, other);
  }

  /** {@return {@link #logicalAnd(Tensor)} of an expression, recorded} */
  default Expr logicalAnd(Expr other) {
    return Elementwise.LOGICAL_AND.record(this, other);
  }

  /** {@return where either is non-zero} */
  default T logicalOr(Tensor other) {
    return Elementwise.LOGICAL_OR.of(this, other);
  }

  /** {@return {@link #logicalOr(Tensor)} of an expression, recorded} */
  default Expr logicalOr(Expr other) {
    return Elementwise.LOGICAL_OR.record(this, other);
  }

  /** {@return where exactly one is non-zero} */
  default T logicalXor(Tensor other) {
    return Elementwise.LOGICAL_XOR.of(this, other);
  }

  /** {@return {@link #logicalXor(Tensor)} of an expression, recorded} */
  default Expr logicalXor(Expr other) {
    return Elementwise.LOGICAL_XOR.record(this, other);
  }

  /** {@return where it is zero} */
  default T logicalNot() {
    return Elementwise.LOGICAL_NOT.of(this);
  }

  /** {@return {@code this & other}} */
  default T bitwiseAnd(Tensor other) {
    return Elementwise.BITWISE_AND.of(this, other);
  }

  /** {@return {@code this & other}} */
  default T bitwiseAnd(long other) {
    return Elementwise.BITWISE_AND.of(this, other);
  }

  /** {@return {@link #bitwiseAnd(Tensor)} of an expression, recorded} */
  default Expr bitwiseAnd(Expr other) {
    return Elementwise.BITWISE_AND.record(this, other);
  }

  /** {@return {@code this | other}} */
  default T bitwiseOr(Tensor other) {
    return Elementwise.BITWISE_OR.of(this, other);
  }

  /** {@return {@code this | other}} */
  default T bitwiseOr(long other) {
    return Elementwise.BITWISE_OR.of(this, other);
  }

  /** {@return {@link #bitwiseOr(Tensor)} of an expression, recorded} */
  default Expr bitwiseOr(Expr other) {
    return Elementwise.BITWISE_OR.record(this, other);
  }

  /** {@return {@code this ^ other}} */
  default T bitwiseXor(Tensor other) {
    return Elementwise.BITWISE_XOR.of(this, other);
  }

  /** {@return {@code this ^ other}} */
  default T bitwiseXor(long other) {
    return Elementwise.BITWISE_XOR.of(this, other);
  }

  /** {@return {@link #bitwiseXor(Tensor)} of an expression, recorded} */
  default Expr bitwiseXor(Expr other) {
    return Elementwise.BITWISE_XOR.record(this, other);
  }

  /** {@return {@code ~this}} */
  default T bitwiseNot() {
    return Elementwise.BITWISE_NOT.of(this);
  }

  /** {@return {@code this << other}; 0 for a count that is negative or too large} */
  default T leftShift(Tensor other) {
    return Elementwise.LEFT_SHIFT.of(this, other);
  }

  /** {@return {@code this << other}; 0 for a count that is negative or too large} */
  default T leftShift(long other) {
    return Elementwise.LEFT_SHIFT.of(this, other);
  }

  /** {@return {@link #leftShift(Tensor)} of an expression, recorded} */
  default Expr leftShift(Expr other) {
    return Elementwise.LEFT_SHIFT.record(this, other);
  }

  /** {@return {@code this >> other}, which keeps the sign of a signed dtype} */
  default T rightShift(Tensor other) {
    return Elementwise.RIGHT_SHIFT.of(this, other);
  }

  /** {@return {@code this >> other}, which keeps the sign of a signed dtype} */
  default T rightShift(long other) {
    return Elementwise.RIGHT_SHIFT.of(this, other);
  }

  /** {@return {@link #rightShift(Tensor)} of an expression, recorded} */
  default Expr rightShift(Expr other) {
    return Elementwise.RIGHT_SHIFT.record(this, other);
  }
}
