package dev.tandem;

/**
 * The forms of {@link Functions} that write to an existing tensor, and return it. The rules are
 * those of {@link ArithmeticInPlace}.
 */
public sealed interface FunctionsInPlace permits Tensor {
  /** {@link Tensor#sqrt()} in place. */
  default Tensor sqrti() {
    return Elementwise.SQRT.into((Tensor) this, this);
  }

  /** {@link Tensor#sqrt()} into {@code out}. */
  default Tensor sqrt(Tensor out) {
    return Elementwise.SQRT.into(out, this);
  }

  /** {@link Tensor#exp()} in place. It is not SciPy's exponential integral. */
  default Tensor expi() {
    return Elementwise.EXP.into((Tensor) this, this);
  }

  /** {@link Tensor#exp()} into {@code out}. */
  default Tensor exp(Tensor out) {
    return Elementwise.EXP.into(out, this);
  }

  /** {@link Tensor#expm1()} in place. */
  default Tensor expm1i() {
    return Elementwise.EXPM1.into((Tensor) this, this);
  }

  /** {@link Tensor#expm1()} into {@code out}. */
  default Tensor expm1(Tensor out) {
    return Elementwise.EXPM1.into(out, this);
  }

  /** {@link Tensor#log()} in place. */
  default Tensor logi() {
    return Elementwise.LOG.into((Tensor) this, this);
  }

  /** {@link Tensor#log()} into {@code out}. */
  default Tensor log(Tensor out) {
    return Elementwise.LOG.into(out, this);
  }

  /** {@link Tensor#log1p()} in place. */
  default Tensor log1pi() {
    return Elementwise.LOG1P.into((Tensor) this, this);
  }

  /** {@link Tensor#log1p()} into {@code out}. */
  default Tensor log1p(Tensor out) {
    return Elementwise.LOG1P.into(out, this);
  }

  /** {@link Tensor#log2()} in place. */
  default Tensor log2i() {
    return Elementwise.LOG2.into((Tensor) this, this);
  }

  /** {@link Tensor#log2()} into {@code out}. */
  default Tensor log2(Tensor out) {
    return Elementwise.LOG2.into(out, this);
  }

  /** {@link Tensor#log10()} in place. */
  default Tensor log10i() {
    return Elementwise.LOG10.into((Tensor) this, this);
  }

  /** {@link Tensor#log10()} into {@code out}. */
  default Tensor log10(Tensor out) {
    return Elementwise.LOG10.into(out, this);
  }

  /** {@link Tensor#sin()} in place. */
  default Tensor sini() {
    return Elementwise.SIN.into((Tensor) this, this);
  }

  /** {@link Tensor#sin()} into {@code out}. */
  default Tensor sin(Tensor out) {
    return Elementwise.SIN.into(out, this);
  }

  /** {@link Tensor#cos()} in place. */
  default Tensor cosi() {
    return Elementwise.COS.into((Tensor) this, this);
  }

  /** {@link Tensor#cos()} into {@code out}. */
  default Tensor cos(Tensor out) {
    return Elementwise.COS.into(out, this);
  }

  /** {@link Tensor#tan()} in place. */
  default Tensor tani() {
    return Elementwise.TAN.into((Tensor) this, this);
  }

  /** {@link Tensor#tan()} into {@code out}. */
  default Tensor tan(Tensor out) {
    return Elementwise.TAN.into(out, this);
  }

  /** {@link Tensor#asin()} in place. */
  default Tensor asini() {
    return Elementwise.ASIN.into((Tensor) this, this);
  }

  /** {@link Tensor#asin()} into {@code out}. */
  default Tensor asin(Tensor out) {
    return Elementwise.ASIN.into(out, this);
  }

  /** {@link Tensor#acos()} in place. */
  default Tensor acosi() {
    return Elementwise.ACOS.into((Tensor) this, this);
  }

  /** {@link Tensor#acos()} into {@code out}. */
  default Tensor acos(Tensor out) {
    return Elementwise.ACOS.into(out, this);
  }

  /** {@link Tensor#atan()} in place. */
  default Tensor atani() {
    return Elementwise.ATAN.into((Tensor) this, this);
  }

  /** {@link Tensor#atan()} into {@code out}. */
  default Tensor atan(Tensor out) {
    return Elementwise.ATAN.into(out, this);
  }

  /** {@link Tensor#sinh()} in place. */
  default Tensor sinhi() {
    return Elementwise.SINH.into((Tensor) this, this);
  }

  /** {@link Tensor#sinh()} into {@code out}. */
  default Tensor sinh(Tensor out) {
    return Elementwise.SINH.into(out, this);
  }

  /** {@link Tensor#cosh()} in place. */
  default Tensor coshi() {
    return Elementwise.COSH.into((Tensor) this, this);
  }

  /** {@link Tensor#cosh()} into {@code out}. */
  default Tensor cosh(Tensor out) {
    return Elementwise.COSH.into(out, this);
  }

  /** {@link Tensor#tanh()} in place. */
  default Tensor tanhi() {
    return Elementwise.TANH.into((Tensor) this, this);
  }

  /** {@link Tensor#tanh()} into {@code out}. */
  default Tensor tanh(Tensor out) {
    return Elementwise.TANH.into(out, this);
  }

  /** {@link Tensor#asinh()} in place. */
  default Tensor asinhi() {
    return Elementwise.ASINH.into((Tensor) this, this);
  }

  /** {@link Tensor#asinh()} into {@code out}. */
  default Tensor asinh(Tensor out) {
    return Elementwise.ASINH.into(out, this);
  }

  /** {@link Tensor#acosh()} in place. */
  default Tensor acoshi() {
    return Elementwise.ACOSH.into((Tensor) this, this);
  }

  /** {@link Tensor#acosh()} into {@code out}. */
  default Tensor acosh(Tensor out) {
    return Elementwise.ACOSH.into(out, this);
  }

  /** {@link Tensor#atanh()} in place. */
  default Tensor atanhi() {
    return Elementwise.ATANH.into((Tensor) this, this);
  }

  /** {@link Tensor#atanh()} into {@code out}. */
  default Tensor atanh(Tensor out) {
    return Elementwise.ATANH.into(out, this);
  }

  /** {@link Tensor#erf()} in place. It is not SciPy's imaginary error function. */
  default Tensor erfi() {
    return Elementwise.ERF.into((Tensor) this, this);
  }

  /** {@link Tensor#erf()} into {@code out}. */
  default Tensor erf(Tensor out) {
    return Elementwise.ERF.into(out, this);
  }

  /** {@link Tensor#sigmoid()} in place. */
  default Tensor sigmoidi() {
    return Elementwise.SIGMOID.into((Tensor) this, this);
  }

  /** {@link Tensor#sigmoid()} into {@code out}. */
  default Tensor sigmoid(Tensor out) {
    return Elementwise.SIGMOID.into(out, this);
  }

  /** {@link Tensor#relu()} in place. */
  default Tensor relui() {
    return Elementwise.RELU.into((Tensor) this, this);
  }

  /** {@link Tensor#relu()} into {@code out}. */
  default Tensor relu(Tensor out) {
    return Elementwise.RELU.into(out, this);
  }

  /** {@link Tensor#silu()} in place. */
  default Tensor silui() {
    return Elementwise.SILU.into((Tensor) this, this);
  }

  /** {@link Tensor#silu()} into {@code out}. */
  default Tensor silu(Tensor out) {
    return Elementwise.SILU.into(out, this);
  }

  /** {@link Tensor#gelu()} in place. */
  default Tensor gelui() {
    return Elementwise.GELU.into((Tensor) this, this);
  }

  /** {@link Tensor#gelu()} into {@code out}. */
  default Tensor gelu(Tensor out) {
    return Elementwise.GELU.into(out, this);
  }

  /** {@link Tensor#geluTanh()} in place. */
  default Tensor geluTanhi() {
    return Elementwise.GELU_TANH.into((Tensor) this, this);
  }

  /** {@link Tensor#geluTanh()} into {@code out}. */
  default Tensor geluTanh(Tensor out) {
    return Elementwise.GELU_TANH.into(out, this);
  }

  /** {@link Tensor#atan2(Tensor)} in place. */
  default Tensor atan2i(Tensor other) {
    return Elementwise.ATAN2.into((Tensor) this, this, other);
  }

  /** {@link Tensor#atan2(Tensor)} into {@code out}. */
  default Tensor atan2(Tensor other, Tensor out) {
    return Elementwise.ATAN2.into(out, this, other);
  }

  /** {@link Tensor#atan2(double)} in place. */
  default Tensor atan2i(double other) {
    return Elementwise.ATAN2.into((Tensor) this, this, other);
  }

  /** {@link Tensor#atan2(double)} into {@code out}. */
  default Tensor atan2(double other, Tensor out) {
    return Elementwise.ATAN2.into(out, this, other);
  }

  /** {@link Tensor#atan2(long)} in place. */
  default Tensor atan2i(long other) {
    return Elementwise.ATAN2.into((Tensor) this, this, other);
  }

  /** {@link Tensor#atan2(long)} into {@code out}. */
  default Tensor atan2(long other, Tensor out) {
    return Elementwise.ATAN2.into(out, this, other);
  }

  /** {@link Tensor#hypot(Tensor)} in place. */
  default Tensor hypoti(Tensor other) {
    return Elementwise.HYPOT.into((Tensor) this, this, other);
  }

  /** {@link Tensor#hypot(Tensor)} into {@code out}. */
  default Tensor hypot(Tensor other, Tensor out) {
    return Elementwise.HYPOT.into(out, this, other);
  }

  /** {@link Tensor#hypot(double)} in place. */
  default Tensor hypoti(double other) {
    return Elementwise.HYPOT.into((Tensor) this, this, other);
  }

  /** {@link Tensor#hypot(double)} into {@code out}. */
  default Tensor hypot(double other, Tensor out) {
    return Elementwise.HYPOT.into(out, this, other);
  }

  /** {@link Tensor#hypot(long)} in place. */
  default Tensor hypoti(long other) {
    return Elementwise.HYPOT.into((Tensor) this, this, other);
  }

  /** {@link Tensor#hypot(long)} into {@code out}. */
  default Tensor hypot(long other, Tensor out) {
    return Elementwise.HYPOT.into(out, this, other);
  }

  /** {@link Tensor#logAddExp(Tensor)} in place. */
  default Tensor logAddExpi(Tensor other) {
    return Elementwise.LOG_ADD_EXP.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logAddExp(Tensor)} into {@code out}. */
  default Tensor logAddExp(Tensor other, Tensor out) {
    return Elementwise.LOG_ADD_EXP.into(out, this, other);
  }

  /** {@link Tensor#logAddExp(double)} in place. */
  default Tensor logAddExpi(double other) {
    return Elementwise.LOG_ADD_EXP.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logAddExp(double)} into {@code out}. */
  default Tensor logAddExp(double other, Tensor out) {
    return Elementwise.LOG_ADD_EXP.into(out, this, other);
  }

  /** {@link Tensor#logAddExp(long)} in place. */
  default Tensor logAddExpi(long other) {
    return Elementwise.LOG_ADD_EXP.into((Tensor) this, this, other);
  }

  /** {@link Tensor#logAddExp(long)} into {@code out}. */
  default Tensor logAddExp(long other, Tensor out) {
    return Elementwise.LOG_ADD_EXP.into(out, this, other);
  }

  /** {@link Tensor#copySign(Tensor)} in place. */
  default Tensor copySigni(Tensor other) {
    return Elementwise.COPY_SIGN.into((Tensor) this, this, other);
  }

  /** {@link Tensor#copySign(Tensor)} into {@code out}. */
  default Tensor copySign(Tensor other, Tensor out) {
    return Elementwise.COPY_SIGN.into(out, this, other);
  }

  /** {@link Tensor#copySign(double)} in place. */
  default Tensor copySigni(double other) {
    return Elementwise.COPY_SIGN.into((Tensor) this, this, other);
  }

  /** {@link Tensor#copySign(double)} into {@code out}. */
  default Tensor copySign(double other, Tensor out) {
    return Elementwise.COPY_SIGN.into(out, this, other);
  }

  /** {@link Tensor#copySign(long)} in place. */
  default Tensor copySigni(long other) {
    return Elementwise.COPY_SIGN.into((Tensor) this, this, other);
  }

  /** {@link Tensor#copySign(long)} into {@code out}. */
  default Tensor copySign(long other, Tensor out) {
    return Elementwise.COPY_SIGN.into(out, this, other);
  }

  /** {@link Tensor#nextAfter(Tensor)} in place. */
  default Tensor nextAfteri(Tensor other) {
    return Elementwise.NEXT_AFTER.into((Tensor) this, this, other);
  }

  /** {@link Tensor#nextAfter(Tensor)} into {@code out}. */
  default Tensor nextAfter(Tensor other, Tensor out) {
    return Elementwise.NEXT_AFTER.into(out, this, other);
  }

  /** {@link Tensor#nextAfter(double)} in place. */
  default Tensor nextAfteri(double other) {
    return Elementwise.NEXT_AFTER.into((Tensor) this, this, other);
  }

  /** {@link Tensor#nextAfter(double)} into {@code out}. */
  default Tensor nextAfter(double other, Tensor out) {
    return Elementwise.NEXT_AFTER.into(out, this, other);
  }

  /** {@link Tensor#nextAfter(long)} in place. */
  default Tensor nextAfteri(long other) {
    return Elementwise.NEXT_AFTER.into((Tensor) this, this, other);
  }

  /** {@link Tensor#nextAfter(long)} into {@code out}. */
  default Tensor nextAfter(long other, Tensor out) {
    return Elementwise.NEXT_AFTER.into(out, this, other);
  }
}
