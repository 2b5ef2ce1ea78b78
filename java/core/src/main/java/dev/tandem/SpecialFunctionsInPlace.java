package dev.tandem;

/**
 * The forms of {@link SpecialFunctions} that write to this tensor or to {@code out}. Their rules
 * are those of {@link ArithmeticInPlace}.
 */
public sealed interface SpecialFunctionsInPlace permits Tensor {
  /** {@link Tensor#cbrt()} in place. */
  default Tensor cbrti() {
    return Elementwise.CBRT.into((Tensor) this, this);
  }

  /** {@link Tensor#cbrt()} into {@code out}. */
  default Tensor cbrt(Tensor out) {
    return Elementwise.CBRT.into(out, this);
  }

  /** {@link Tensor#erfc()} in place. */
  default Tensor erfci() {
    return Elementwise.ERFC.into((Tensor) this, this);
  }

  /** {@link Tensor#erfc()} into {@code out}. */
  default Tensor erfc(Tensor out) {
    return Elementwise.ERFC.into(out, this);
  }

  /** {@link Tensor#erfInv()} in place. */
  default Tensor erfInvi() {
    return Elementwise.ERF_INV.into((Tensor) this, this);
  }

  /** {@link Tensor#erfInv()} into {@code out}. */
  default Tensor erfInv(Tensor out) {
    return Elementwise.ERF_INV.into(out, this);
  }

  /** {@link Tensor#erfcInv()} in place. */
  default Tensor erfcInvi() {
    return Elementwise.ERFC_INV.into((Tensor) this, this);
  }

  /** {@link Tensor#erfcInv()} into {@code out}. */
  default Tensor erfcInv(Tensor out) {
    return Elementwise.ERFC_INV.into(out, this);
  }

  /** {@link Tensor#gamma()} in place. */
  default Tensor gammai() {
    return Elementwise.GAMMA.into((Tensor) this, this);
  }

  /** {@link Tensor#gamma()} into {@code out}. */
  default Tensor gamma(Tensor out) {
    return Elementwise.GAMMA.into(out, this);
  }

  /** {@link Tensor#logGamma()} in place. */
  default Tensor logGammai() {
    return Elementwise.LOG_GAMMA.into((Tensor) this, this);
  }

  /** {@link Tensor#logGamma()} into {@code out}. */
  default Tensor logGamma(Tensor out) {
    return Elementwise.LOG_GAMMA.into(out, this);
  }

  /** {@link Tensor#digamma()} in place. */
  default Tensor digammai() {
    return Elementwise.DIGAMMA.into((Tensor) this, this);
  }

  /** {@link Tensor#digamma()} into {@code out}. */
  default Tensor digamma(Tensor out) {
    return Elementwise.DIGAMMA.into(out, this);
  }

  /** {@link Tensor#beta(Tensor)} in place. */
  default Tensor betai(Tensor other) {
    return Elementwise.BETA.into((Tensor) this, this, other);
  }

  /** {@link Tensor#beta(Tensor)} into {@code out}. */
  default Tensor beta(Tensor other, Tensor out) {
    return Elementwise.BETA.into(out, this, other);
  }

  /** {@link Tensor#beta(double)} in place. */
  default Tensor betai(double other) {
    return Elementwise.BETA.into((Tensor) this, this, other);
  }

  /** {@link Tensor#beta(double)} into {@code out}. */
  default Tensor beta(double other, Tensor out) {
    return Elementwise.BETA.into(out, this, other);
  }

  /** {@link Tensor#beta(long)} in place. */
  default Tensor betai(long other) {
    return Elementwise.BETA.into((Tensor) this, this, other);
  }

  /** {@link Tensor#beta(long)} into {@code out}. */
  default Tensor beta(long other, Tensor out) {
    return Elementwise.BETA.into(out, this, other);
  }

  /** {@link Tensor#logBeta(Tensor)} in place. */
  default Tensor logBetai(Tensor other) {
    return Elementwise.LOG_BETA.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logBeta(Tensor)} into {@code out}. */
  default Tensor logBeta(Tensor other, Tensor out) {
    return Elementwise.LOG_BETA.into(out, this, other);
  }

  /** {@link Tensor#logBeta(double)} in place. */
  default Tensor logBetai(double other) {
    return Elementwise.LOG_BETA.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logBeta(double)} into {@code out}. */
  default Tensor logBeta(double other, Tensor out) {
    return Elementwise.LOG_BETA.into(out, this, other);
  }

  /** {@link Tensor#logBeta(long)} in place. */
  default Tensor logBetai(long other) {
    return Elementwise.LOG_BETA.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logBeta(long)} into {@code out}. */
  default Tensor logBeta(long other, Tensor out) {
    return Elementwise.LOG_BETA.into(out, this, other);
  }
}
