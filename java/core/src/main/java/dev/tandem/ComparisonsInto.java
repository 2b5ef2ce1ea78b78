package dev.tandem;

/**
 * The forms of {@link Comparisons} that write to an existing tensor, and return it. The rules are
 * those of {@link ArithmeticInPlace}.
 */
public sealed interface ComparisonsInto permits Tensor {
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
}
