package dev.tandem.grad;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

final class ElementwiseRulesTest extends RuleCases {
  private static final Operand ANY = normal(2, 3);
  private static final Operand POSITIVE = between(0.5, 2, 2, 3);
  private static final Operand FRACTION = between(-0.8, 0.8, 2, 3);

  @Override
  void define() {
    for (String op :
        ("neg positive abs square exp expm1 sin cos atan sinh cosh tanh asinh erf sigmoid silu gelu"
                + " geluTanh relu floor sign")
            .split(" ", -1)) {
      unary(op, ANY);
    }
    List.of("reciprocal", "sqrt", "log", "log1p", "log2", "log10")
        .forEach(op -> unary(op, POSITIVE));
    List.of("asin", "acos", "atanh", "tan").forEach(op -> unary(op, FRACTION));
    unary("acosh", between(1.5, 3, 2, 3));
    List.of("cbrt", "erfc", "gamma", "logGamma", "digamma").forEach(op -> unary(op, POSITIVE));
    check("reflected digamma", between(-2.8, -2.2, 2, 3), Tensor::digamma);
    unary("erfInv", FRACTION);
    unary("erfcInv", between(0.2, 1.8, 2, 3));
    List.of("beta", "logBeta").forEach(op -> binary(op, POSITIVE, between(0.5, 2, 3)));
    for (String op : "add sub mul maximum minimum fmax fmin logAddExp copySign".split(" ", -1)) {
      binary(op, normal(2, 1, 3), normal(2, 1));
    }
    List.of("div", "pow", "hypot", "atan2").forEach(op -> binary(op, POSITIVE, between(0.5, 2, 3)));
    binary("remainder", between(4.2, 4.4, 2, 3), between(1.2, 1.3, 3));

    Map<String, UnaryOperator<Tensor>> numbers =
        Map.of(
            "times a number", x -> x.mul(2.5),
            "a number less", x -> x.rsub(3),
            "a number over", x -> x.rdiv(2.0),
            "squared", x -> x.pow(2),
            "cubed", x -> x.pow(3),
            "to the power 0", x -> x.pow(0),
            "times integers", x -> x.mul(Tensors.of(new int[] {1, -2, 3})),
            "times a mask", x -> x.mul(x.gt(1)),
            "times itself", x -> x.mul(x),
            "clipped", x -> x.clip(0.8, 1.5));
    numbers.forEach((name, f) -> check(name, POSITIVE, f));
    check(
        "clip",
        List.of(normal(4, 3), normal(3), normal(4, 1)),
        in -> in.get(0).clip(in.get(1), in.get(2)));
    check("one bound", ANY, normal(3), (a, b) -> a.clip(b, null).mul(a.clip(null, b)));
    check("where", ANY, normal(3), (a, b) -> Tensors.where(a.gt(0), a, b));
    check("rank 0", normal(), normal(), (a, b) -> a.mul(b).sin());
    check("empty", normal(0, 3), normal(3), (a, b) -> a.mul(b).exp().sum(0).add(b));
    check("widened", ANY, x -> x.castTo(DType.FLOAT64).exp());
    check("through integers", between(1.2, 1.8, 3), x -> x.castTo(DType.INT32).mul(x));

    Map<String, BinaryOperator<Tensor>> fused =
        Map.of(
            "a shared part",
            (a, b) -> {
              Expr part = a.lazy().mul(b).tanh();
              return part.mul(part).add(part.exp()).sub(b).eval();
            },
            "a choice",
            (a, b) -> Expr.where(a.lazy().gt(b), a.lazy().pow(2), b.lazy().mul(3)).eval(),
            "a mask as a factor",
            (a, b) -> a.lazy().gt(0).castTo(DType.FLOAT32).mul(a).mul(b).eval(),
            "a leaf alone",
            (a, b) -> a.lazy().eval().mul(b),
            "a sum",
            (a, b) -> a.lazy().sub(b).square().sum(0).eval(),
            "a greatest",
            (a, b) -> a.lazy().mul(b).max(true, 1).eval(),
            "a median",
            (a, b) -> a.lazy().add(b).median(1).eval(),
            "two passes",
            (a, b) -> a.lazy().sub(a.lazy().mul(b).mean(true, 1)).norm2(0).eval(),
            "into an operand",
            (a, b) -> {
              Tensor out = a.exp();
              return out.lazy().mul(b).sin().evalInto(out);
            });
    fused.forEach((name, f) -> check("fused: " + name, ANY, normal(3), f));
  }

  /** Eager, in place and fused. */
  private void unary(String op, Operand x) {
    check(op, x, a -> (Tensor) invoke(op, a));
    check(op + "i", x, a -> (Tensor) invoke(op + "i", a.dup()));
    check("fused " + op, x, a -> ((Expr) invoke(op, a.lazy())).eval());
  }

  private void binary(String op, Operand x, Operand y) {
    check(op, x, y, (a, b) -> (Tensor) invoke(op, a, b));
    check(op + "i", x, y, (a, b) -> (Tensor) invoke(op + "i", a.add(Tensors.zerosLike(b)), b));
    check("fused " + op, x, y, (a, b) -> ((Expr) invoke(op, a.lazy(), b)).eval());
  }

  private static Object invoke(String method, Object self, Tensor... others) {
    try {
      Class<?>[] types = others.length == 0 ? new Class<?>[0] : new Class<?>[] {Tensor.class};
      return self.getClass().getMethod(method, types).invoke(self, (Object[]) others);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(method, e);
    }
  }
}
