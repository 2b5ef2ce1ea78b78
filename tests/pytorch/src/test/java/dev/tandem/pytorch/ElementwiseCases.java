package dev.tandem.pytorch;

import static dev.tandem.pytorch.Input.floats;
import static dev.tandem.pytorch.Input.mask;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.Tensors;

/** Elementwise ops, with their in-place and fused forms. */
final class ElementwiseCases {
  private static final Input ANY = floats(5, 19);
  private static final Input ROW = floats(19);
  private static final Input NOT_NEGATIVE = ANY.then(Tensor::abs);
  private static final Input POSITIVE = NOT_NEGATIVE.then(x -> x.add(0.25));
  private static final Input NOT_WHOLE = ANY.then(x -> x.mul(3).floor().add(0.3));
  private static final Input UNIT = ANY.then(x -> x.clip(-1, 1));
  private static final Input NOT_ZERO = ROW.then(x -> Tensors.where(x.eq(0), 0.25, x));
  private static final Input SOME_NAN = ANY.then(x -> Tensors.where(x.gt(0.7), Double.NaN, x));

  private ElementwiseCases() {}

  static void define(Table t) {
    unary(t);
    binary(t);
    t.op("a.clamp(-0.5, 0.5)", a -> a.clip(-0.5, 0.5), ANY);
    t.op("a.clamp(b, c)", (a, b, c) -> a.clip(b, c), ANY, ANY, ROW);
    t.op("a.clamp(min=0)", a -> a.clip((Number) 0, null), ANY);
    t.op("a.clamp(max=b)", (a, b) -> a.clip(null, b), ANY, ROW);
    t.op("torch.where(a, b, c)", (a, b, c) -> Tensors.where(a, b, c), mask(5, 19), ANY, ROW);
    t.op("a.float().to(a.dtype)", a -> a.castTo(DType.FLOAT32).castTo(a.dtype()), ANY);
    t.op("a.clone().mul_(b).relu_()", (a, b) -> a.dup().muli(b).relui(), ANY, ROW);
    t.op("a.clone().copy_(b)", (a, b) -> a.dup().assign(b), ANY, ROW);
    t.op(
        "(a * b).abs().maximum(a.relu())",
        (a, b) -> a.lazy().mul(b).abs().maximum(a.lazy().relu()).eval(),
        ANY,
        ROW);
    t.op(
        "torch.where(a > 0, a.exp(), b).amax(0)",
        (a, b) -> Expr.where(a.lazy().gt(0), a.lazy().exp(), b.lazy()).max(0).eval(),
        ANY,
        ROW);
  }

  private static void unary(Table t) {
    t.op("a.abs()", a -> a.abs(), ANY);
    t.op("a.neg()", a -> a.neg(), ANY);
    t.op("a.positive()", a -> a.positive(), ANY);
    t.op("a.sign()", a -> a.sign(), ANY);
    t.op("a.ceil()", a -> a.ceil(), ANY);
    t.op("a.floor()", a -> a.floor(), ANY);
    t.op("a.round()", a -> a.round(), ANY);
    t.op("a.trunc()", a -> a.trunc(), ANY);
    t.op("a.square()", a -> a.square(), ANY);
    t.op("a.reciprocal()", a -> a.reciprocal(), ANY);
    t.op("a.sqrt()", a -> a.sqrt(), NOT_NEGATIVE);
    t.op("a.exp()", a -> a.exp(), ANY);
    t.op("a.expm1()", a -> a.expm1(), ANY);
    t.op("a.log()", a -> a.log(), NOT_NEGATIVE);
    t.op("a.log2()", a -> a.log2(), NOT_NEGATIVE);
    t.op("a.log10()", a -> a.log10(), NOT_NEGATIVE);
    t.op("a.log1p()", a -> a.log1p(), UNIT);
    t.op("a.sin()", a -> a.sin(), ANY);
    t.op("a.cos()", a -> a.cos(), ANY);
    t.op("a.tan()", a -> a.tan(), UNIT);
    t.op("a.asin()", a -> a.asin(), UNIT);
    t.op("a.acos()", a -> a.acos(), UNIT);
    t.op("a.atan()", a -> a.atan(), ANY);
    t.op("a.sinh()", a -> a.sinh(), ANY);
    t.op("a.cosh()", a -> a.cosh(), ANY);
    t.op("a.tanh()", a -> a.tanh(), ANY);
    t.op("a.asinh()", a -> a.asinh(), ANY);
    t.op("a.acosh()", a -> a.acosh(), NOT_NEGATIVE.then(x -> x.add(1)));
    t.op("a.atanh()", a -> a.atanh(), UNIT);
    t.op("a.erf()", a -> a.erf(), ANY);
    t.op("a.erfc()", a -> a.erfc(), ANY);
    t.op("a.erfinv()", a -> a.erfInv(), UNIT.then(x -> x.mul(0.9)));
    t.op("(1 - a).erfinv()", a -> a.erfcInv(), UNIT.then(x -> x.mul(0.9).add(1)));
    t.op("a.sign() * a.abs() ** (1 / 3)", a -> a.cbrt(), NOT_ZERO);
    t.op("a.lgamma().exp()", a -> a.gamma(), POSITIVE);
    t.op("a.lgamma()", a -> a.logGamma(), NOT_WHOLE);
    t.op("a.digamma()", a -> a.digamma(), NOT_WHOLE);
    t.op("a.sigmoid()", a -> a.sigmoid(), ANY);
    t.op("a.relu()", a -> a.relu(), ANY);
    t.op("F.softplus(a)", a -> a.softplus(), ANY);
    t.op("F.logsigmoid(a)", a -> a.logSigmoid(), ANY);
    t.op("F.leaky_relu(a, 0.1)", a -> a.leakyRelu(0.1), ANY);
    t.op("F.elu(a, 0.7)", a -> a.elu(0.7), ANY);
    t.op("F.selu(a)", a -> a.selu(), ANY);
    t.op("F.mish(a)", a -> a.mish(), ANY);
    t.op("F.softsign(a)", a -> a.softsign(), ANY);
    t.op("F.hardswish(a)", a -> a.hardSwish(), ANY);
    t.op("a.sinc()", a -> a.sinc(), ANY);
    t.op("a.logit()", a -> a.logit(), UNIT.then(x -> x.mul(0.4).add(0.5)));
    t.op("F.silu(a)", a -> a.silu(), ANY);
    t.op("F.gelu(a)", a -> a.gelu(), ANY);
    t.op("F.gelu(a, approximate='tanh')", a -> a.geluTanh(), ANY);
  }

  private static void binary(Table t) {
    t.op("a + b", (a, b) -> a.add(b), ANY, ROW);
    t.op("a - b", (a, b) -> a.sub(b), floats(5, 1), ROW);
    t.op("b - a", (a, b) -> a.rsub(b), ANY, ROW);
    t.op("a * b", (a, b) -> a.mul(b), ANY, floats());
    t.op("a * a", a -> a.mul(a), ANY);
    t.op("a / b", (a, b) -> a.div(b), ANY, ANY);
    t.op("b / a", (a, b) -> a.rdiv(b), NOT_ZERO, ANY);
    t.op("2 / a", a -> a.rdiv(2), ANY);
    t.op("a.div(b, rounding_mode='floor')", (a, b) -> a.floorDiv(b), ANY, NOT_ZERO);
    t.op("a.remainder(b)", (a, b) -> a.remainder(b), ANY, NOT_ZERO);
    t.op("a ** b", (a, b) -> a.pow(b), NOT_NEGATIVE, ANY);
    t.op("a ** 0", a -> a.pow(0), ANY);
    t.op("a ** 1", a -> a.pow(1), ANY);
    t.op("a ** 3", a -> a.pow(3), ANY);
    t.op("a ** 0.5", a -> a.pow(0.5), NOT_NEGATIVE);
    t.op("a.maximum(b)", (a, b) -> a.maximum(b), ANY, ROW);
    t.op("a.minimum(b)", (a, b) -> a.minimum(b), ANY, ROW);
    t.op("a.maximum(torch.tensor(0.5))", a -> a.maximum(0.5), ANY);
    t.op("b.maximum(a)", (a, b) -> b.maximum(a), SOME_NAN, SOME_NAN);
    t.op("a.fmax(b)", (a, b) -> a.fmax(b), SOME_NAN, SOME_NAN);
    t.op("a.fmin(b)", (a, b) -> a.fmin(b), SOME_NAN, SOME_NAN);
    t.op("a.atan2(b)", (a, b) -> a.atan2(b), ANY, ANY);
    t.op("a.hypot(b)", (a, b) -> a.hypot(b), ANY, ANY);
    String logBeta = "(a.lgamma() + b.lgamma() - (a + b).lgamma())";
    t.op(logBeta, (a, b) -> a.logBeta(b), POSITIVE, POSITIVE);
    t.op(logBeta + ".exp()", (a, b) -> a.beta(b), POSITIVE, POSITIVE);
    t.op("a.logaddexp(b)", (a, b) -> a.logAddExp(b), ANY, ROW);
    t.op("a.copysign(b)", (a, b) -> a.copySign(b), ANY, ROW);
  }
}
