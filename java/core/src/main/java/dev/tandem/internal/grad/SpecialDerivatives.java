package dev.tandem.internal.grad;

import static dev.tandem.Expr.where;
import static dev.tandem.internal.grad.Derivatives.TWO_OVER_ROOT_PI;
import static dev.tandem.internal.grad.Derivatives.add;

import dev.tandem.Expr;
import dev.tandem.internal.Ops;
import dev.tandem.internal.grad.Derivatives.At;

/** The derivatives of the cube root, and of the relatives of the error and gamma functions. */
final class SpecialDerivatives {
  /** The steps of the recurrence, after which the asymptotic series has float64's precision. */
  private static final int STEPS = 10;

  /** The Bernoulli numbers from B₁₆ down to B₂. */
  private static final double[] BERNOULLI = {
    -3617.0 / 510, 7.0 / 6, -691.0 / 2730, 5.0 / 66, -1.0 / 30, 1.0 / 42, -1.0 / 30, 1.0 / 6
  };

  private SpecialDerivatives() {}

  static void addAll() {
    add(Ops.CBRT, p -> p.g().div(p.y().square().mul(3)));
    add(Ops.ERFC, p -> p.g().mul(p.a().square().neg().exp().mul(-TWO_OVER_ROOT_PI)));
    add(Ops.ERF_INV, p -> p.g().mul(p.y().square().exp().div(TWO_OVER_ROOT_PI)));
    add(Ops.ERFC_INV, p -> p.g().mul(p.y().square().exp().div(-TWO_OVER_ROOT_PI)));
    add(Ops.GAMMA, p -> p.g().mul(p.y()).mul(p.a().digamma()));
    add(Ops.LOG_GAMMA, p -> p.g().mul(p.a().digamma()));
    add(Ops.DIGAMMA, p -> p.g().mul(trigamma(p.a())));
    add(Ops.LOG_BETA, p -> ofLogBeta(p, p.a()), p -> ofLogBeta(p, p.b()));
    add(Ops.BETA, p -> ofLogBeta(p, p.a()).mul(p.y()), p -> ofLogBeta(p, p.b()).mul(p.y()));
  }

  private static Expr ofLogBeta(At p, Expr operand) {
    return p.g().mul(operand.digamma().sub(p.a().add(p.b()).digamma()));
  }

  /** Written in ordinary ops, so that it has derivatives of every order itself. */
  private static Expr trigamma(Expr x) {
    Expr reflects = x.lt(0);
    Expr z = where(reflects, x.rsub(1), x);
    Expr inverse = z.add(STEPS).reciprocal();
    Expr square = inverse.square();
    Expr series = square.mul(BERNOULLI[0]);
    for (int i = 1; i < BERNOULLI.length; i++) {
      series = series.add(BERNOULLI[i]).mul(square);
    }
    Expr sum = series.add(inverse.mul(0.5)).add(1).mul(inverse);
    for (int step = STEPS - 1; step >= 0; step--) {
      sum = sum.add(z.add(step).square().reciprocal());
    }
    // The branch that is not taken must stay finite, or a second derivative would be NaN.
    Expr rest = where(reflects, x.sub(x.round()), 0.5);
    return where(reflects, rest.mul(Math.PI).sin().rdiv(Math.PI).square().sub(sum), sum);
  }
}
