package dev.tandem;

import org.jspecify.annotations.Nullable;

/**
 * Elementwise arithmetic and rounding.
 *
 * <p>Operands broadcast and promote as in NumPy 2. A number keeps the dtype of the other operand
 * where its kind allows, and a {@code long} that this dtype cannot hold throws {@link
 * DTypeException}. Integers wrap around.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface Arithmetic<T> permits Expr, Tensor {
  /** {@return {@code this + other}} */
  default T add(Tensor other) {
    return Elementwise.ADD.of(this, other);
  }

  /** {@return {@code this + other}} */
  default T add(double other) {
    return Elementwise.ADD.of(this, other);
  }

  /** {@return {@code this + other}} */
  default T add(long other) {
    return Elementwise.ADD.of(this, other);
  }

  /** {@return {@link #add(Tensor)} of an expression, recorded} */
  default Expr add(Expr other) {
    return Elementwise.ADD.record(this, other);
  }

  /** {@return {@code this - other}} */
  default T sub(Tensor other) {
    return Elementwise.SUB.of(this, other);
  }

  /** {@return {@code this - other}} */
  default T sub(double other) {
    return Elementwise.SUB.of(this, other);
  }

  /** {@return {@code this - other}} */
  default T sub(long other) {
    return Elementwise.SUB.of(this, other);
  }

  /** {@return {@link #sub(Tensor)} of an expression, recorded} */
  default Expr sub(Expr other) {
    return Elementwise.SUB.record(this, other);
  }

  /** {@return {@code other - this}} */
  default T rsub(Tensor other) {
    return Elementwise.SUB.ofReversed(this, other);
  }

  /** {@return {@code other - this}} */
  default T rsub(double other) {
    return Elementwise.SUB.ofReversed(this, other);
  }

  /** {@return {@code other - this}} */
  default T rsub(long other) {
    return Elementwise.SUB.ofReversed(this, other);
  }

  /** {@return {@link #rsub(Tensor)} of an expression, recorded} */
  default Expr rsub(Expr other) {
    return Elementwise.SUB.record(other, this);
  }

  /** {@return {@code this * other}} */
  default T mul(Tensor other) {
    return Elementwise.MUL.of(this, other);
  }

  /** {@return {@code this * other}} */
  default T mul(double other) {
    return Elementwise.MUL.of(this, other);
  }

  /** {@return {@code this * other}} */
  default T mul(long other) {
    return Elementwise.MUL.of(this, other);
  }

  /** {@return {@link #mul(Tensor)} of an expression, recorded} */
  default Expr mul(Expr other) {
    return Elementwise.MUL.record(this, other);
  }

  /** {@return {@code this / other}, which is FLOAT64 for integers} */
  default T div(Tensor other) {
    return Elementwise.DIV.of(this, other);
  }

  /** {@return {@code this / other}, which is FLOAT64 for integers} */
  default T div(double other) {
    return Elementwise.DIV.of(this, other);
  }

  /** {@return {@code this / other}, which is FLOAT64 for integers} */
  default T div(long other) {
    return Elementwise.DIV.of(this, other);
  }

  /** {@return {@link #div(Tensor)} of an expression, recorded} */
  default Expr div(Expr other) {
    return Elementwise.DIV.record(this, other);
  }

  /** {@return {@code other / this}, which is FLOAT64 for integers} */
  default T rdiv(Tensor other) {
    return Elementwise.DIV.ofReversed(this, other);
  }

  /** {@return {@code other / this}, which is FLOAT64 for integers} */
  default T rdiv(double other) {
    return Elementwise.DIV.ofReversed(this, other);
  }

  /** {@return {@code other / this}, which is FLOAT64 for integers} */
  default T rdiv(long other) {
    return Elementwise.DIV.ofReversed(this, other);
  }

  /** {@return {@link #rdiv(Tensor)} of an expression, recorded} */
  default Expr rdiv(Expr other) {
    return Elementwise.DIV.record(other, this);
  }

  /** {@return {@code this / other} rounded down; 0 for an integer divided by 0} */
  default T floorDiv(Tensor other) {
    return Elementwise.FLOOR_DIV.of(this, other);
  }

  /** {@return {@code this / other} rounded down; 0 for an integer divided by 0} */
  default T floorDiv(double other) {
    return Elementwise.FLOOR_DIV.of(this, other);
  }

  /** {@return {@code this / other} rounded down; 0 for an integer divided by 0} */
  default T floorDiv(long other) {
    return Elementwise.FLOOR_DIV.of(this, other);
  }

  /** {@return {@link #floorDiv(Tensor)} of an expression, recorded} */
  default Expr floorDiv(Expr other) {
    return Elementwise.FLOOR_DIV.record(this, other);
  }

  /** {@return what {@code floorDiv} leaves, with the sign of {@code other}} */
  default T remainder(Tensor other) {
    return Elementwise.REMAINDER.of(this, other);
  }

  /** {@return what {@code floorDiv} leaves, with the sign of {@code other}} */
  default T remainder(double other) {
    return Elementwise.REMAINDER.of(this, other);
  }

  /** {@return what {@code floorDiv} leaves, with the sign of {@code other}} */
  default T remainder(long other) {
    return Elementwise.REMAINDER.of(this, other);
  }

  /** {@return {@link #remainder(Tensor)} of an expression, recorded} */
  default Expr remainder(Expr other) {
    return Elementwise.REMAINDER.record(this, other);
  }

  /** {@return this to the power {@code other}, which for integers must not be negative} */
  default T pow(Tensor other) {
    return Elementwise.POW.of(this, other);
  }

  /** {@return this to the power {@code other}, which for integers must not be negative} */
  default T pow(double other) {
    return Elementwise.POW.of(this, other);
  }

  /** {@return this to the power {@code other}, which for integers must not be negative} */
  default T pow(long other) {
    return Elementwise.POW.of(this, other);
  }

  /** {@return {@link #pow(Tensor)} of an expression, recorded} */
  default Expr pow(Expr other) {
    return Elementwise.POW.record(this, other);
  }

  /** {@return the larger of the two, or NaN if either is} */
  default T maximum(Tensor other) {
    return Elementwise.MAXIMUM.of(this, other);
  }

  /** {@return the larger of the two, or NaN if either is} */
  default T maximum(double other) {
    return Elementwise.MAXIMUM.of(this, other);
  }

  /** {@return the larger of the two, or NaN if either is} */
  default T maximum(long other) {
    return Elementwise.MAXIMUM.of(this, other);
  }

  /** {@return {@link #maximum(Tensor)} of an expression, recorded} */
  default Expr maximum(Expr other) {
    return Elementwise.MAXIMUM.record(this, other);
  }

  /** {@return the smaller of the two, or NaN if either is} */
  default T minimum(Tensor other) {
    return Elementwise.MINIMUM.of(this, other);
  }

  /** {@return the smaller of the two, or NaN if either is} */
  default T minimum(double other) {
    return Elementwise.MINIMUM.of(this, other);
  }

  /** {@return the smaller of the two, or NaN if either is} */
  default T minimum(long other) {
    return Elementwise.MINIMUM.of(this, other);
  }

  /** {@return {@link #minimum(Tensor)} of an expression, recorded} */
  default Expr minimum(Expr other) {
    return Elementwise.MINIMUM.record(this, other);
  }

  /** {@return the larger of the two, or the other if one is NaN} */
  default T fmax(Tensor other) {
    return Elementwise.FMAX.of(this, other);
  }

  /** {@return the larger of the two, or the other if one is NaN} */
  default T fmax(double other) {
    return Elementwise.FMAX.of(this, other);
  }

  /** {@return the larger of the two, or the other if one is NaN} */
  default T fmax(long other) {
    return Elementwise.FMAX.of(this, other);
  }

  /** {@return {@link #fmax(Tensor)} of an expression, recorded} */
  default Expr fmax(Expr other) {
    return Elementwise.FMAX.record(this, other);
  }

  /** {@return the smaller of the two, or the other if one is NaN} */
  default T fmin(Tensor other) {
    return Elementwise.FMIN.of(this, other);
  }

  /** {@return the smaller of the two, or the other if one is NaN} */
  default T fmin(double other) {
    return Elementwise.FMIN.of(this, other);
  }

  /** {@return the smaller of the two, or the other if one is NaN} */
  default T fmin(long other) {
    return Elementwise.FMIN.of(this, other);
  }

  /** {@return {@link #fmin(Tensor)} of an expression, recorded} */
  default Expr fmin(Expr other) {
    return Elementwise.FMIN.record(this, other);
  }

  /** {@return {@code -this}} */
  default T neg() {
    return Elementwise.NEG.of(this);
  }

  /** {@return {@code +this}} */
  default T positive() {
    return Elementwise.POSITIVE.of(this);
  }

  /** {@return the absolute values} Those of complex numbers are real. */
  default T abs() {
    return Elementwise.ABS.of(this);
  }

  /** {@return the complex conjugates} A real number is its own. */
  default T conj() {
    return Elementwise.CONJ.of(this);
  }

  /** {@return each number's angle from the positive real axis, from -pi to pi} */
  default T angle() {
    return Elementwise.ANGLE.of(this);
  }

  /** {@return -1, 0 or 1 by sign, and NaN for NaN} */
  default T sign() {
    return Elementwise.SIGN.of(this);
  }

  /** {@return {@code this * this}} */
  default T square() {
    return Elementwise.SQUARE.of(this);
  }

  /** {@return {@code 1 / this} in its own dtype, so 0 for most integers} */
  default T reciprocal() {
    return Elementwise.RECIPROCAL.of(this);
  }

  /** {@return the values rounded down} */
  default T floor() {
    return Elementwise.FLOOR.of(this);
  }

  /** {@return the values rounded up} */
  default T ceil() {
    return Elementwise.CEIL.of(this);
  }

  /** {@return the values rounded towards zero} */
  default T trunc() {
    return Elementwise.TRUNC.of(this);
  }

  /** {@return the nearest whole numbers, with ties to the even one} */
  default T round() {
    return Elementwise.ROUND.of(this);
  }

  /**
   * {@return the values held between two bounds} Where they cross, {@code max} wins. A null bounds
   * nothing, so two give a copy.
   */
  default T clip(@Nullable Tensor min, @Nullable Tensor max) {
    return Bounds.of(min, max).apply(this);
  }

  /** {@return the values held between two bounds} Where they cross, {@code max} wins. */
  default T clip(double min, double max) {
    return Elementwise.CLIP.of(this, min, max);
  }

  /** {@return the values held between two bounds} Where they cross, {@code max} wins. */
  default T clip(long min, long max) {
    return Elementwise.CLIP.of(this, min, max);
  }

  /** {@return {@link #clip(Tensor, Tensor)} with a bound left out, as in {@code clip(0, null)}} */
  default T clip(@Nullable Number min, @Nullable Number max) {
    return Bounds.of(min, max).apply(this);
  }

  /** {@return {@link #clip(Tensor, Tensor)} between expressions, recorded} */
  default Expr clip(@Nullable Expr min, @Nullable Expr max) {
    return Bounds.of(min, max).record(this);
  }
}
