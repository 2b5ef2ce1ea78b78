package dev.tandem;

/**
 * The cube root, and the relatives of the error and gamma functions. Dtypes and values outside a
 * domain are as in {@link Functions}.
 *
 * @param <T> {@link Tensor}, which computes at once, or {@link Expr}, which records
 */
public sealed interface SpecialFunctions<T> permits Expr, Tensor {
  /** {@return the real cube roots, within 1 ULP} */
  default T cbrt() {
    return Elementwise.CBRT.of(this);
  }

  /** {@return {@code 1 - erf(this)}, within 4 ULP even where it is tiny} */
  default T erfc() {
    return Elementwise.ERFC.of(this);
  }

  /** {@return the inverse of {@link Functions#erf}, within 4 ULP} */
  default T erfInv() {
    return Elementwise.ERF_INV.of(this);
  }

  /** {@return the inverse of {@link #erfc}, within 4 ULP} */
  default T erfcInv() {
    return Elementwise.ERFC_INV.of(this);
  }

  /** {@return the gamma function, within 8 ULP; it is NaN at a negative whole number} */
  default T gamma() {
    return Elementwise.GAMMA.of(this);
  }

  /** {@return {@code log(abs(gamma(this)))}, without overflow; within 8 ULP above 0} */
  default T logGamma() {
    return Elementwise.LOG_GAMMA.of(this);
  }

  /** {@return the derivative of {@link #logGamma}, within 8 ULP above 0} */
  default T digamma() {
    return Elementwise.DIGAMMA.of(this);
  }

  /**
   * {@return {@code gamma(this) * gamma(other) / gamma(this + other)}; NaN if either is negative}
   */
  default T beta(Tensor other) {
    return Elementwise.BETA.of(this, other);
  }

  /** {@return {@link #beta(Tensor)} of a number} */
  default T beta(double other) {
    return Elementwise.BETA.of(this, other);
  }

  /** {@return {@link #beta(Tensor)} of a number} */
  default T beta(long other) {
    return Elementwise.BETA.of(this, other);
  }

  /** {@return {@link #beta(Tensor)} of an expression, recorded} */
  default Expr beta(Expr other) {
    return Elementwise.BETA.record(this, other);
  }

  /** {@return the logarithm of {@link #beta(Tensor)}, which stays accurate for a huge operand} */
  default T logBeta(Tensor other) {
    return Elementwise.LOG_BETA.of(this, other);
  }

  /** {@return {@link #logBeta(Tensor)} of a number} */
  default T logBeta(double other) {
    return Elementwise.LOG_BETA.of(this, other);
  }

  /** {@return {@link #logBeta(Tensor)} of a number} */
  default T logBeta(long other) {
    return Elementwise.LOG_BETA.of(this, other);
  }

  /** {@return {@link #logBeta(Tensor)} of an expression, recorded} */
  default Expr logBeta(Expr other) {
    return Elementwise.LOG_BETA.record(this, other);
  }
}
