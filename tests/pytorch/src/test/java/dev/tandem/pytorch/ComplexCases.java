package dev.tandem.pytorch;

import static dev.tandem.pytorch.Input.floats;
import static dev.tandem.pytorch.Input.indices;

import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/** Ops on complex numbers. They travel as pairs, since safetensors has no complex128. */
final class ComplexCases {
  private static final Input ANY = floats(5, 7, 2);
  private static final Input ROW = floats(7, 2);

  /** Away from poles and branch points, where the gradient is NaN in one part or another. */
  private static final Input REGULAR = ANY.then(pairs -> pairs.add(0.125));

  private ComplexCases() {}

  static void define(Table t) {
    unary(t, "z.abs()", Tensor::abs, ANY);
    unary(t, "z.angle()", Tensor::angle, ANY);
    unary(t, "z.sgn()", Tensor::sign, ANY);
    unary(t, "z.conj()", Tensor::conj, ANY);
    unary(t, "z.real * z.imag", z -> z.real().mul(z.imag()), ANY);
    unary(t, "z.exp() + z.expm1()", z -> z.exp().add(z.expm1()), ANY);
    unary(t, "z.sin() * z.cosh()", z -> z.sin().mul(z.cosh()), ANY);
    unary(t, "z.cos() - z.sinh()", z -> z.cos().sub(z.sinh()), ANY);
    unary(t, "z.tan() + z.tanh()", z -> z.tan().add(z.tanh()), REGULAR);
    unary(t, "z.sqrt() + z.reciprocal()", z -> z.sqrt().add(z.reciprocal()), REGULAR);
    unary(t, "z.log() + z.log1p()", z -> z.log().add(z.log1p()), REGULAR);
    unary(t, "z.log2() + z.log10()", z -> z.log2().add(z.log10()), REGULAR);
    unary(t, "z.asin() + z.acosh()", z -> z.asin().add(z.acosh()), REGULAR);
    unary(t, "z.acos() + z.asinh()", z -> z.acos().add(z.asinh()), REGULAR);
    unary(t, "z.atan() + z.atanh()", z -> z.atan().add(z.atanh()), REGULAR);
    unary(t, "z**2 + z**3", z -> z.pow(2).add(z.pow(3)), ANY);
    unary(t, "z.sum(0) * z.mean()", z -> z.sum(0).mul(z.mean()), ANY);
    unary(t, "z.prod(0)", z -> z.prod(0), ANY);
    unary(t, "z.var(1, correction=0)", z -> z.variance(1), ANY);
    unary(t, "z.std(1, correction=0)", z -> z.std(1), ANY);
    unary(t, "linalg.vector_norm(z, dim=0)", z -> z.norm2(0), ANY);
    unary(t, "z.cumsum(1) + z.cumprod(0)", z -> z.cumsum(1).add(z.cumprod(0)), ANY);
    binary(t, "z * w - w", (z, w) -> z.mul(w).sub(w), ANY, ROW);
    binary(t, "w / z", (z, w) -> w.div(z), REGULAR, ROW);
    binary(t, "z**w", (z, w) -> z.pow(w), REGULAR, ROW);
    binary(t, "z @ w", (z, w) -> z.mmul(w), ANY, floats(7, 30, 2));
    binary(t, "linalg.vecdot(z, w)", (z, w) -> z.vecdot(w), ANY, ROW);
    binary(
        t,
        "torch.complex(z.imag, w.real)",
        (z, w) -> Tensors.complex(/* real= */ z.imag(), /* imag= */ w.real()),
        ANY,
        ROW);
    binary(
        t,
        "torch.polar(z.abs() + 1, w.real)",
        (z, w) -> Tensors.polar(z.abs().add(1), w.real()),
        ANY,
        ROW);
    binary(
        t,
        "((z * w).abs().clamp(min=0.3) * z).sum(0)",
        (z, w) -> z.lazy().mul(w).abs().maximum(0.3).mul(z).sum(0).eval(),
        ANY,
        ROW);
    t.op(
        "torch.view_as_real(torch.view_as_complex(a)[b])",
        (a, b) -> a.viewAsComplex().take(b, 0).viewAsReal(),
        ANY,
        indices(5, 9));
  }

  private static void unary(Table t, String torch, UnaryOperator<Tensor> java, Input a) {
    t.op("on_pairs(lambda z: " + torch + ", a)", x -> pairs(java.apply(x.viewAsComplex())), a);
  }

  private static void binary(Table t, String torch, BinaryOperator<Tensor> java, Input a, Input b) {
    t.op(
        "on_pairs(lambda z, w: " + torch + ", a, b)",
        (x, y) -> pairs(java.apply(x.viewAsComplex(), y.viewAsComplex())),
        a,
        b);
  }

  private static Tensor pairs(Tensor result) {
    return result.dtype().isComplex() ? result.viewAsReal() : result;
  }
}
