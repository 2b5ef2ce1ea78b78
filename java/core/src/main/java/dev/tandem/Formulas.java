package dev.tandem;

import static dev.tandem.Expr.where;

import dev.tandem.internal.Pairs;
import dev.tandem.internal.ops.Precision;
import java.util.function.UnaryOperator;

/**
 * Elementwise functions that are short formulas of the others, each fused into one pass. Unless a
 * method says otherwise, dtypes are as in {@link Functions}. A 16-bit float is rounded only once.
 */
public sealed interface Formulas permits Tensor {
  /** {@return 2 to the power of each element} */
  default Tensor exp2() {
    return of(x -> Elementwise.POW.record(2.0, x));
  }

  /** {@return {@code 1 / sqrt(this)}} */
  default Tensor rsqrt() {
    return of(x -> x.sqrt().reciprocal());
  }

  /** {@return these degrees in radians} */
  default Tensor deg2rad() {
    return of(x -> x.mul(Math.PI / 180));
  }

  /** {@return these radians in degrees} */
  default Tensor rad2deg() {
    return of(x -> x.mul(180 / Math.PI));
  }

  /** {@return {@code sin(π this) / (π this)}, which is 1 at 0} */
  default Tensor sinc() {
    return of(
        x -> {
          // This near 0 the result rounds to 1, and the quotient's gradient would cancel.
          Expr isNear = x.abs().lt(1e-9);
          Expr angle = where(isNear, 1, x).mul(Math.PI);
          Expr series = where(isNear, x, 0).square().mul(Math.PI * Math.PI / 6).rsub(1);
          return where(isNear, series, angle.sin().div(angle));
        });
  }

  /** {@return {@code log(this / (1 - this))}, the inverse of {@link Functions#sigmoid}} */
  default Tensor logit() {
    return of(
        p -> {
          // Near one half the quotient is near 1, and its logarithm would lose digits.
          Expr isCentral = p.gt(0.25).logicalAnd(p.lt(0.75));
          Expr central = where(isCentral, p, 0.5).mul(2).sub(1).atanh().mul(2);
          return where(isCentral, central, p.div(p.rsub(1)).log());
        });
  }

  /** {@return {@code this * log(y)}, which is 0 where this is 0 and {@code y} is not NaN} */
  default Tensor xlogy(Tensor y) {
    DType dtype = floating(DType.resultType(((Tensor) this).dtype(), y.dtype()));
    Expr other = y.lazy().castTo(Precision.widened(dtype));
    return of(dtype, x -> x.mul(where(x.eq(0).logicalAnd(other.eq(other)), 1, other).log()));
  }

  /** {@return 0 for a negative element, 1 for a positive one, and {@code atZero} for 0} */
  default Tensor heaviside(double atZero) {
    return of(x -> where(x.eq(0), atZero, x.sign().maximum(0)));
  }

  /**
   * {@return the elements rounded to so many decimals, in their own dtype} A negative count rounds
   * to tens, hundreds and so on. As in NumPy it scales, rounds ties to even, and scales back.
   */
  default Tensor round(int decimals) {
    Tensor self = (Tensor) this;
    DType dtype = self.dtype();
    if (dtype.isComplex()) {
      return ofParts(parts -> parts.round(decimals));
    } else if (decimals >= 0 && Precision.fractional(dtype) != dtype) {
      return self.dup();
    }
    double scale = Math.pow(10, Math.min(Math.abs((double) decimals), 308));
    DType wide =
        Precision.widened(
            scale > Float.MAX_VALUE
                ? DType.resultType(dtype, DType.FLOAT64)
                : Precision.fractional(dtype));
    Expr x = self.lazy().castTo(wide);
    Expr scaled = (decimals < 0 ? x.div(scale) : x.mul(scale)).round();
    // An element that overflows when scaled has no such decimals.
    Expr rounded =
        where(scaled.isInfinite(), x, decimals < 0 ? scaled.mul(scale) : scaled.div(scale));
    return rounded.castTo(dtype).eval();
  }

  /** {@return the elements with 0 for NaN, and the dtype's extremes for the infinities} */
  default Tensor nanToNum() {
    DType dtype = ((Tensor) this).dtype().realType();
    double largest = dtype.isFloatingPoint() ? dtype.largestFinite() : 0;
    return nanToNum(0, largest, -largest);
  }

  /** {@return the elements in their own dtype, with these in place of NaN and the infinities} */
  default Tensor nanToNum(double nan, double positiveInfinity, double negativeInfinity) {
    Tensor self = (Tensor) this;
    if (self.dtype().isComplex()) {
      return ofParts(parts -> parts.nanToNum(nan, positiveInfinity, negativeInfinity));
    } else if (Precision.fractional(self.dtype()) != self.dtype()) {
      return self.dup();
    }
    Expr x = self.lazy();
    Expr infinite = where(x.gt(0), positiveInfinity, where(x.lt(0), negativeInfinity, x));
    return where(x.isNaN(), nan, where(x.isInfinite(), infinite, x)).eval();
  }

  /**
   * {@return the remainders with the sign of this tensor, as Java's {@code %} gives them} Dtypes
   * are those of {@link Arithmetic#remainder(Tensor)}.
   */
  default Tensor fmod(Tensor divisor) {
    DType dtype = DType.resultType(((Tensor) this).dtype(), divisor.dtype());
    Expr a = ((Tensor) this).lazy().castTo(dtype);
    Expr b = divisor.lazy().castTo(dtype);
    if (dtype.isFloatingPoint()) {
      // Where the signs agree, the two kinds of remainder do.
      Expr isNegative = a.signBit();
      return a.remainder(where(isNegative.eq(b.signBit()), b, b.neg())).eval();
    }
    Expr rest = a.remainder(b);
    return where(rest.neq(0).logicalAnd(a.lt(0).neq(b.lt(0))), rest.sub(b), rest).eval();
  }

  /** {@return {@code log(1 + exp(this))}, without overflow} */
  default Tensor softplus() {
    return of(x -> x.logAddExp(0));
  }

  /** {@return {@code log(sigmoid(this))}, without underflow} */
  default Tensor logSigmoid() {
    return of(x -> x.neg().logAddExp(0).neg());
  }

  /** {@return the positive elements, and the others times {@code slope}} */
  default Tensor leakyRelu(double slope) {
    return of(x -> where(x.gt(0), x, x.mul(slope)));
  }

  /** {@return the positive elements, and {@code alpha * (exp(this) - 1)} for the others} */
  default Tensor elu(double alpha) {
    return of(x -> elu(x, alpha));
  }

  /** {@return {@link #elu} with the constants that keep a mean of 0 and a variance of 1} */
  default Tensor selu() {
    return of(x -> elu(x, 1.6732632423543772).mul(1.0507009873554805));
  }

  /** {@return {@code this * tanh(softplus(this))}} */
  default Tensor mish() {
    return of(x -> x.mul(x.logAddExp(0).tanh()));
  }

  /** {@return {@code this / (1 + abs(this))}} */
  default Tensor softsign() {
    return of(x -> x.div(x.abs().add(1)));
  }

  /** {@return {@code this / 6 + 1 / 2}, held between 0 and 1, as in PyTorch} */
  default Tensor hardSigmoid() {
    return of(x -> x.add(3).clip(0, 6).div(6));
  }

  /** {@return {@code this * hardSigmoid(this)}} */
  default Tensor hardSwish() {
    return of(x -> x.add(3).clip(0, 6).div(6).mul(x));
  }

  /** The exponential of a positive element could overflow, and make its gradient NaN. */
  private static Expr elu(Expr x, double alpha) {
    return where(x.gt(0), x, where(x.gt(0), 0, x).expm1().mul(alpha));
  }

  private static DType floating(DType dtype) {
    return dtype.isFloatingPoint() ? dtype : DType.resultType(dtype, DType.FLOAT16);
  }

  private Tensor ofParts(UnaryOperator<Tensor> function) {
    try (Tensor parts = ((Tensor) this).viewAsReal();
        Tensor results = function.apply(parts)) {
      return Pairs.asComplex(results);
    }
  }

  private Tensor of(UnaryOperator<Expr> formula) {
    return of(floating(((Tensor) this).dtype()), formula);
  }

  private Tensor of(DType dtype, UnaryOperator<Expr> formula) {
    return formula
        .apply(((Tensor) this).lazy().castTo(Precision.widened(dtype)))
        .castTo(dtype)
        .eval();
  }
}
