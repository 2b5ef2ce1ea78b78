package dev.tandem;

/**
 * Elementwise tests, which give BOOL. Any two integers compare exactly, whatever their dtypes, and
 * NaN is unequal to everything.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface Comparisons<T> permits Expr, Tensor {
  /** {@return where {@code this == other}} */
  default T eq(Tensor other) {
    return Elementwise.EQ.of(this, other);
  }

  /** {@return where {@code this == other}} */
  default T eq(double other) {
    return Elementwise.EQ.of(this, other);
  }

  /** {@return where {@code this == other}} */
  default T eq(long other) {
    return Elementwise.EQ.of(this, other);
  }

  /** {@return {@link #eq(Tensor)} of an expression, recorded} */
  default Expr eq(Expr other) {
    return Elementwise.EQ.record(this, other);
  }

  /** {@return where {@code this != other}} */
  default T neq(Tensor other) {
    return Elementwise.NEQ.of(this, other);
  }

  /** {@return where {@code this != other}} */
  default T neq(double other) {
    return Elementwise.NEQ.of(this, other);
  }

  /** {@return where {@code this != other}} */
  default T neq(long other) {
    return Elementwise.NEQ.of(this, other);
  }

  /** {@return {@link #neq(Tensor)} of an expression, recorded} */
  default Expr neq(Expr other) {
    return Elementwise.NEQ.record(this, other);
  }

  /** {@return where {@code this < other}} */
  default T lt(Tensor other) {
    return Elementwise.LT.of(this, other);
  }

  /** {@return where {@code this < other}} */
  default T lt(double other) {
    return Elementwise.LT.of(this, other);
  }

  /** {@return where {@code this < other}} */
  default T lt(long other) {
    return Elementwise.LT.of(this, other);
  }

  /** {@return {@link #lt(Tensor)} of an expression, recorded} */
  default Expr lt(Expr other) {
    return Elementwise.LT.record(this, other);
  }

  /** {@return where {@code this <= other}} */
  default T lte(Tensor other) {
    return Elementwise.LTE.of(this, other);
  }

  /** {@return where {@code this <= other}} */
  default T lte(double other) {
    return Elementwise.LTE.of(this, other);
  }

  /** {@return where {@code this <= other}} */
  default T lte(long other) {
    return Elementwise.LTE.of(this, other);
  }

  /** {@return {@link #lte(Tensor)} of an expression, recorded} */
  default Expr lte(Expr other) {
    return Elementwise.LTE.record(this, other);
  }

  /** {@return where {@code this > other}} */
  default T gt(Tensor other) {
    return Elementwise.GT.of(this, other);
  }

  /** {@return where {@code this > other}} */
  default T gt(double other) {
    return Elementwise.GT.of(this, other);
  }

  /** {@return where {@code this > other}} */
  default T gt(long other) {
    return Elementwise.GT.of(this, other);
  }

  /** {@return {@link #gt(Tensor)} of an expression, recorded} */
  default Expr gt(Expr other) {
    return Elementwise.GT.record(this, other);
  }

  /** {@return where {@code this >= other}} */
  default T gte(Tensor other) {
    return Elementwise.GTE.of(this, other);
  }

  /** {@return where {@code this >= other}} */
  default T gte(double other) {
    return Elementwise.GTE.of(this, other);
  }

  /** {@return where {@code this >= other}} */
  default T gte(long other) {
    return Elementwise.GTE.of(this, other);
  }

  /** {@return {@link #gte(Tensor)} of an expression, recorded} */
  default Expr gte(Expr other) {
    return Elementwise.GTE.record(this, other);
  }

  /** {@return where it is NaN} */
  default T isNaN() {
    return Elementwise.IS_NAN.of(this);
  }

  /** {@return where it is infinite} */
  default T isInfinite() {
    return Elementwise.IS_INFINITE.of(this);
  }

  /** {@return where it is neither infinite nor NaN} */
  default T isFinite() {
    return Elementwise.IS_FINITE.of(this);
  }

  /** {@return where the sign bit is set, as it is in -0.0} */
  default T signBit() {
    return Elementwise.SIGN_BIT.of(this);
  }
}
