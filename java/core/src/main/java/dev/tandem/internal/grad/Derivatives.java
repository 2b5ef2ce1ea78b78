package dev.tandem.internal.grad;

import static dev.tandem.Expr.where;

import dev.tandem.Expr;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The formulas of the elementwise ops, which serve eager calls and fused expressions alike. At ties
 * and kinks they give what PyTorch gives.
 */
final class Derivatives {
  static final double TWO_OVER_ROOT_PI = 2 / Math.sqrt(Math.PI);

  /** The gradient {@code g} of the result {@code y}, and the operands. */
  record At(Expr g, Expr y, Expr a, Expr b, Expr c) {}

  /** The gradient of one operand, before any sum over a broadcast. */
  interface Partial {
    Expr at(At p);
  }

  /** For each op that has a gradient, the formula of each operand, or null where it is zero. */
  static final Map<Op, @Nullable Partial[]> ALL = new HashMap<>();

  private Derivatives() {}

  static {
    arithmetic();
    choices();
    powers();
    angles();
    activations();
    parts();
    Huber.addAll();
    SpecialDerivatives.addAll();
  }

  static void add(Op op, @Nullable Partial... partials) {
    ALL.put(op, partials);
  }

  private static void arithmetic() {
    add(Ops.ADD, At::g, At::g);
    add(Ops.SUB, At::g, p -> p.g.neg());
    add(Ops.MUL, p -> p.g.mul(p.b), p -> p.g.mul(p.a));
    add(Ops.DIV, p -> p.g.div(p.b), p -> p.g.mul(p.a.div(p.b).div(p.b)).neg());
    add(Ops.NEG, p -> p.g.neg());
    add(Ops.POSITIVE, At::g);
    add(Ops.ABS, p -> p.g.mul(sign(p.a)));
    add(Ops.SQUARE, p -> p.g.mul(p.a.mul(2)));
    add(Ops.RECIPROCAL, p -> p.g.mul(p.y.square()).neg());
    add(Ops.REMAINDER, At::g, p -> p.g.mul(p.a.floorDiv(p.b)).neg());
    add(Ops.COPY_SIGN, p -> p.g.mul(sign(p.a)).mul(sign(p.y)), null);
    add(Ops.NEXT_AFTER, p -> where(p.a.eq(p.b), 0, p.g), null);
  }

  private static void choices() {
    add(Ops.WHERE, null, p -> where(p.a, p.g, 0), p -> where(p.a, 0, p.g));
    add(Ops.MAXIMUM, p -> ofGreater(p.g, p.a, p.b), p -> ofGreater(p.g, p.b, p.a));
    add(Ops.MINIMUM, p -> ofGreater(p.g, p.b, p.a), p -> ofGreater(p.g, p.a, p.b));
    add(
        Ops.FMAX,
        p -> where(p.a.gte(p.b).logicalOr(p.b.isNaN()), p.g, 0),
        p -> where(p.a.gte(p.b).logicalOr(p.b.isNaN()), 0, p.g));
    add(
        Ops.FMIN,
        p -> where(p.a.lte(p.b).logicalOr(p.b.isNaN()), p.g, 0),
        p -> where(p.a.lte(p.b).logicalOr(p.b.isNaN()), 0, p.g));
    add(Ops.CLIP_MIN, p -> where(p.a.gte(p.b), p.g, 0), p -> where(p.a.lt(p.b), p.g, 0));
    add(Ops.CLIP_MAX, p -> where(p.a.lte(p.b), p.g, 0), p -> where(p.a.gt(p.b), p.g, 0));
    add(
        Ops.CLIP,
        p -> where(p.a.gte(p.b).logicalAnd(p.a.lte(p.c)), p.g, 0),
        p -> where(p.a.lt(p.b).logicalAnd(p.b.lt(p.c)), p.g, 0),
        p -> where(p.a.gt(p.c).logicalOr(p.c.lt(p.b)), p.g, 0));
  }

  private static void powers() {
    add(
        Ops.POW,
        p -> where(p.b.eq(0), 0, p.g.mul(p.b.mul(p.a.pow(p.b.sub(1))))),
        p -> where(p.a.eq(0).logicalAnd(p.b.gte(0)), 0, p.g.mul(p.y.mul(p.a.log()))));
    add(Ops.SQRT, p -> p.g.div(p.y.mul(2)));
    add(Ops.HYPOT, p -> p.g.mul(p.a.div(p.y)), p -> p.g.mul(p.b.div(p.y)));
    add(Ops.EXP, p -> p.g.mul(p.y));
    add(Ops.EXPM1, p -> p.g.mul(p.a.exp()));
    add(Ops.LOG, p -> p.g.div(p.a));
    add(Ops.LOG1P, p -> p.g.div(p.a.add(1)));
    add(Ops.LOG2, p -> p.g.div(p.a.mul(Math.log(2))));
    add(Ops.LOG10, p -> p.g.div(p.a.mul(Math.log(10))));
    add(
        Ops.LOG_ADD_EXP,
        p -> p.g.mul(p.a.sub(p.b).sigmoid()),
        p -> p.g.mul(p.b.sub(p.a).sigmoid()));
    add(Ops.ERF, p -> p.g.mul(p.a.square().neg().exp().mul(TWO_OVER_ROOT_PI)));
  }

  private static void angles() {
    add(Ops.SIN, p -> p.g.mul(p.a.cos()));
    add(Ops.COS, p -> p.g.mul(p.a.sin()).neg());
    add(Ops.TAN, p -> p.g.mul(p.y.square().add(1)));
    add(Ops.ASIN, p -> p.g.div(oneLessSquare(p.a).sqrt()));
    add(Ops.ACOS, p -> p.g.div(oneLessSquare(p.a).sqrt()).neg());
    add(Ops.ATAN, p -> p.g.div(p.a.square().add(1)));
    add(Ops.ATAN2, p -> overSquaredRadius(p, p.b), p -> overSquaredRadius(p, p.a).neg());
    add(Ops.SINH, p -> p.g.mul(p.a.cosh()));
    add(Ops.COSH, p -> p.g.mul(p.a.sinh()));
    add(Ops.TANH, p -> p.g.mul(oneLessSquare(p.y)));
    add(Ops.ASINH, p -> p.g.div(p.a.hypot(1)));
    add(Ops.ACOSH, p -> p.g.div(p.a.sub(1).sqrt().mul(p.a.add(1).sqrt())));
    add(Ops.ATANH, p -> p.g.div(oneLessSquare(p.a)));
  }

  private static void activations() {
    add(Ops.RELU, p -> where(p.y.lte(0), 0, p.g));
    add(Ops.SIGMOID, p -> p.g.mul(p.y.mul(p.y.rsub(1))));
    Activations.addAll();
  }

  /** For real operands. {@link ComplexDerivatives} has the rest. */
  private static void parts() {
    add(Ops.CONJ, At::g);
    add(Ops.REAL, At::g);
    add(Ops.IMAG, new Partial[1]);
    add(Ops.ANGLE, new Partial[1]);
    add(Ops.COMPLEX, p -> p.g.real(), p -> p.g.imag());
    add(
        Ops.POLAR,
        p -> p.g.real().mul(p.b.cos()).add(p.g.imag().mul(p.b.sin())),
        p -> p.g.mul(p.y.conj()).imag());
  }

  /** It is 0 for NaN, as PyTorch's is. */
  static Expr sign(Expr x) {
    return where(x.isNaN(), 0, x.sign());
  }

  /** A tie splits the gradient. */
  private static Expr ofGreater(Expr g, Expr own, Expr other) {
    return where(own.lt(other), 0, where(own.eq(other), g.mul(0.5), g));
  }

  /** In this form it keeps its digits near 1. */
  private static Expr oneLessSquare(Expr x) {
    return x.rsub(1).mul(x.add(1));
  }

  private static Expr overSquaredRadius(At p, Expr side) {
    Expr radius = nonZero(p.a.hypot(p.b));
    return p.g.mul(side.div(radius).div(radius));
  }

  /** For the divisor of a quotient whose dividend is zero where it is. */
  static Expr nonZero(Expr divisor) {
    return where(divisor.eq(0), 1, divisor);
  }
}
