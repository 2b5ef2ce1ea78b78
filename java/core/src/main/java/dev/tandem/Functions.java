package dev.tandem;

/**
 * Elementwise functions of floats. Each is within 3 ULP.
 *
 * <p>Integers become the narrowest float that holds them, as in NumPy: FLOAT16 for 8 bits, FLOAT32
 * for 16, and otherwise FLOAT64. A value outside a function's domain gives NaN.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface Functions<T> permits Expr, Tensor {
  /** {@return the square roots} */
  default T sqrt() {
    return Elementwise.SQRT.of(this);
  }

  /** {@return the exponentials} */
  default T exp() {
    return Elementwise.EXP.of(this);
  }

  /** {@return {@code exp(this) - 1}, accurate near 0} */
  default T expm1() {
    return Elementwise.EXPM1.of(this);
  }

  /** {@return the natural logarithms} */
  default T log() {
    return Elementwise.LOG.of(this);
  }

  /** {@return {@code log(1 + this)}, accurate near 0} */
  default T log1p() {
    return Elementwise.LOG1P.of(this);
  }

  /** {@return the binary logarithms} */
  default T log2() {
    return Elementwise.LOG2.of(this);
  }

  /** {@return the decimal logarithms} */
  default T log10() {
    return Elementwise.LOG10.of(this);
  }

  /** {@return the sines} */
  default T sin() {
    return Elementwise.SIN.of(this);
  }

  /** {@return the cosines} */
  default T cos() {
    return Elementwise.COS.of(this);
  }

  /** {@return the tangents} */
  default T tan() {
    return Elementwise.TAN.of(this);
  }

  /** {@return the arcsines} */
  default T asin() {
    return Elementwise.ASIN.of(this);
  }

  /** {@return the arccosines} */
  default T acos() {
    return Elementwise.ACOS.of(this);
  }

  /** {@return the arctangents} */
  default T atan() {
    return Elementwise.ATAN.of(this);
  }

  /** {@return the hyperbolic sines} */
  default T sinh() {
    return Elementwise.SINH.of(this);
  }

  /** {@return the hyperbolic cosines} */
  default T cosh() {
    return Elementwise.COSH.of(this);
  }

  /** {@return the hyperbolic tangents} */
  default T tanh() {
    return Elementwise.TANH.of(this);
  }

  /** {@return the inverse hyperbolic sines} */
  default T asinh() {
    return Elementwise.ASINH.of(this);
  }

  /** {@return the inverse hyperbolic cosines} */
  default T acosh() {
    return Elementwise.ACOSH.of(this);
  }

  /** {@return the inverse hyperbolic tangents} */
  default T atanh() {
    return Elementwise.ATANH.of(this);
  }

  /** {@return the error function} */
  default T erf() {
    return Elementwise.ERF.of(this);
  }

  /** {@return {@code 1 / (1 + exp(-this))}} */
  default T sigmoid() {
    return Elementwise.SIGMOID.of(this);
  }

  /** {@return {@code max(this, 0)} in its own dtype} */
  default T relu() {
    return Elementwise.RELU.of(this);
  }

  /** {@return {@code this * sigmoid(this)}} */
  default T silu() {
    return Elementwise.SILU.of(this);
  }

  /** {@return {@code this * (1 + erf(this / sqrt(2))) / 2}} */
  default T gelu() {
    return Elementwise.GELU.of(this);
  }

  /** {@return the approximation of GELU that uses {@code tanh}} */
  default T geluTanh() {
    return Elementwise.GELU_TANH.of(this);
  }

  /** {@return the angle of the point ({@code other}, this), from -&pi; to &pi;} */
  default T atan2(Tensor other) {
    return Elementwise.ATAN2.of(this, other);
  }

  /** {@return the angle of the point ({@code other}, this), from -&pi; to &pi;} */
  default T atan2(double other) {
    return Elementwise.ATAN2.of(this, other);
  }

  /** {@return the angle of the point ({@code other}, this), from -&pi; to &pi;} */
  default T atan2(long other) {
    return Elementwise.ATAN2.of(this, other);
  }

  /** {@return {@link #atan2(Tensor)} of an expression, recorded} */
  default Expr atan2(Expr other) {
    return Elementwise.ATAN2.record(this, other);
  }

  /** {@return {@code sqrt(this * this + other * other)}, without overflow on the way} */
  default T hypot(Tensor other) {
    return Elementwise.HYPOT.of(this, other);
  }

  /** {@return {@code sqrt(this * this + other * other)}, without overflow on the way} */
  default T hypot(double other) {
    return Elementwise.HYPOT.of(this, other);
  }

  /** {@return {@code sqrt(this * this + other * other)}, without overflow on the way} */
  default T hypot(long other) {
    return Elementwise.HYPOT.of(this, other);
  }

  /** {@return {@link #hypot(Tensor)} of an expression, recorded} */
  default Expr hypot(Expr other) {
    return Elementwise.HYPOT.record(this, other);
  }

  /** {@return {@code log(exp(this) + exp(other))}, without overflow on the way} */
  default T logAddExp(Tensor other) {
    return Elementwise.LOG_ADD_EXP.of(this, other);
  }

  /** {@return {@code log(exp(this) + exp(other))}, without overflow on the way} */
  default T logAddExp(double other) {
    return Elementwise.LOG_ADD_EXP.of(this, other);
  }

  /** {@return {@code log(exp(this) + exp(other))}, without overflow on the way} */
  default T logAddExp(long other) {
    return Elementwise.LOG_ADD_EXP.of(this, other);
  }

  /** {@return {@link #logAddExp(Tensor)} of an expression, recorded} */
  default Expr logAddExp(Expr other) {
    return Elementwise.LOG_ADD_EXP.record(this, other);
  }

  /** {@return these magnitudes with the signs of {@code other}} */
  default T copySign(Tensor other) {
    return Elementwise.COPY_SIGN.of(this, other);
  }

  /** {@return these magnitudes with the signs of {@code other}} */
  default T copySign(double other) {
    return Elementwise.COPY_SIGN.of(this, other);
  }

  /** {@return these magnitudes with the signs of {@code other}} */
  default T copySign(long other) {
    return Elementwise.COPY_SIGN.of(this, other);
  }

  /** {@return {@link #copySign(Tensor)} of an expression, recorded} */
  default Expr copySign(Expr other) {
    return Elementwise.COPY_SIGN.record(this, other);
  }

  /** {@return the neighbouring floats in the direction of {@code other}} */
  default T nextAfter(Tensor other) {
    return Elementwise.NEXT_AFTER.of(this, other);
  }

  /** {@return the neighbouring floats in the direction of {@code other}} */
  default T nextAfter(double other) {
    return Elementwise.NEXT_AFTER.of(this, other);
  }

  /** {@return the neighbouring floats in the direction of {@code other}} */
  default T nextAfter(long other) {
    return Elementwise.NEXT_AFTER.of(this, other);
  }

  /** {@return {@link #nextAfter(Tensor)} of an expression, recorded} */
  default Expr nextAfter(Expr other) {
    return Elementwise.NEXT_AFTER.record(this, other);
  }
}
