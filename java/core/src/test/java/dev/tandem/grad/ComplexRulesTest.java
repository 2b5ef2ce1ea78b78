package dev.tandem.grad;

import static dev.tandem.DType.FLOAT64;
import static dev.tandem.junit.GradientAssertions.assertGradient;
import static dev.tandem.junit.GradientAssertions.assertSecondGradient;
import static dev.tandem.junit.TensorAssertions.assertClose;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tandem.DTypeException;
import dev.tandem.Expr;
import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.random.Rng;
import dev.tandem.testing.Counted;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** The gradients of complex tensors, against finite differences of their parts. */
class ComplexRulesTest extends Counted {
  private final Rng rng = Rng.seeded(3);

  private Tensor complex(long... shape) {
    return Tensors.complex(rng.normal(FLOAT64, shape), rng.normal(FLOAT64, shape));
  }

  private static void check(List<Tensor> inputs, Supplier<Tensor> function) {
    assertGradient(inputs, function);
    assertSecondGradient(inputs, function);
  }

  @Test
  void ofFunctions() {
    Tensor z = complex(3).mul(0.7);
    for (UnaryOperator<Expr> function :
        List.<UnaryOperator<Expr>>of(
            Expr::neg,
            Expr::square,
            Expr::reciprocal,
            Expr::sqrt,
            Expr::exp,
            Expr::expm1,
            Expr::log,
            Expr::log1p,
            Expr::log2,
            Expr::log10,
            Expr::sin,
            Expr::cos,
            Expr::tan,
            Expr::asin,
            Expr::acos,
            Expr::atan,
            Expr::sinh,
            Expr::cosh,
            Expr::tanh,
            Expr::asinh,
            Expr::acosh,
            Expr::atanh,
            Expr::abs,
            Expr::angle,
            Expr::sign,
            Expr::conj,
            Expr::real,
            Expr::imag)) {
      check(List.of(z), () -> function.apply(z.lazy()).eval());
    }
    check(List.of(z), () -> z.asinh().add(z.sign()).mul(z.angle()).div(z.abs()).conj().pow(2));
  }

  @Test
  void ofRealAndComplexOperandsTogether() {
    Tensor z = complex(2, 3);
    Tensor x = rng.normal(FLOAT64, 3);
    List<Tensor> both = List.of(z, x);
    check(both, () -> z.mul(x).div(x.add(z)).sub(x));
    check(both, () -> z.pow(x).add(x.pow(z)));
    check(both, () -> Tensors.polar(x, z.real()).mul(Tensors.complex(z.imag(), x)));
    check(both, () -> Tensors.where(x.gt(0), z, x));
    check(both, () -> z.lazy().mul(x).abs().maximum(x).mul(z).sum(0).eval());
    check(both, () -> Expr.polar(x.lazy(), x.lazy().square()).exp().imag().max().eval());
    check(both, () -> z.mmul(x).mul(x.mmul(z.transpose())));
  }

  @Test
  void ofReductionsProductsAndIndexing() {
    Tensor z = complex(3, 2);
    Tensor picks = Tensors.of(new long[] {2, 0, 2});
    for (UnaryOperator<Tensor> function :
        List.<UnaryOperator<Tensor>>of(
            a -> a.sum(0),
            a -> a.mean(),
            a -> a.prod(0),
            a -> a.variance(0),
            a -> a.std(),
            a -> a.norm1(1),
            a -> a.norm2(0),
            a -> a.normMax(),
            a -> a.nanMean(0),
            a -> a.cumsum(0),
            a -> a.cumprod(0),
            a -> a.transpose().mmul(a),
            a -> a.vecdot(a.exp()),
            a -> a.take(picks, 0),
            a -> a.dup().addAt(Index.of(picks), a.square()),
            a -> Tensors.concat(1, a, a.real()).roll(1, 0),
            a -> a.get("0").broadcastTo(4, 2))) {
      check(List.of(z), () -> function.apply(z));
    }
  }

  @Test
  void throughWritesToParts() {
    Tensor z = complex(4);
    Supplier<Tensor> function =
        () -> {
          Tensor w = z.exp();
          Tensor before = w.mul(w).mul(w.get("1:2")).mul(w.imag());
          w.imag().get("1:").muli(z.real().get(":3"));
          return w.mul(before);
        };
    check(List.of(z), function);
    assertGradient(List.of(z), () -> Grad.checkpoint(() -> z.exp().imag().square().mul(z)));
    Tensor pairs = rng.normal(FLOAT64, 3, 2);
    check(List.of(pairs), () -> pairs.viewAsComplex().sin());
    Tensor part = z.imag();
    assertGradient(List.of(part), () -> Tensors.complex(z.real(), part).sin());
  }

  @Test
  void theGradientPointsUphill() {
    Tensor z = complex(5);
    assertClose(z.mul(2), Grad.of(List.of(z), () -> z.abs().square().sum()).get(z));
    assertThatThrownBy(() -> Grad.of(List.of(z), z::sum))
        .isInstanceOf(DTypeException.class)
        .hasMessageContaining("real()");
  }
}
