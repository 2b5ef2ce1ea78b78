package dev.tandem.internal.grad;

import static dev.tandem.Expr.where;

import dev.tandem.Expr;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.fusion.Term;
import dev.tandem.internal.grad.Derivatives.At;

/** The terms of Huber's loss and their slope, which are one op each, and their derivatives. */
public final class Huber {
  private Huber() {}

  public static Expr of(Expr input, Expr target, double delta) {
    return apply(Ops.HUBER, input, target, Internals.expr(Term.of(delta)));
  }

  static void addAll() {
    Derivatives.add(
        Ops.HUBER,
        p -> p.g().mul(slope(p)),
        p -> p.g().mul(slope(p)).neg(),
        p -> p.g().mul(p.a().sub(p.b()).sub(slope(p)).abs()));
    Derivatives.add(
        Ops.HUBER_SLOPE,
        p -> where(isSquared(p), p.g(), 0),
        p -> where(isSquared(p), p.g().neg(), 0),
        p -> where(isSquared(p), 0, p.g().mul(Derivatives.sign(p.a().sub(p.b())))));
  }

  private static Expr slope(At p) {
    return apply(Ops.HUBER_SLOPE, p.a(), p.b(), p.c());
  }

  private static Expr isSquared(At p) {
    return p.a().sub(p.b()).abs().lte(p.c());
  }

  private static Expr apply(Op op, Expr input, Expr target, Expr delta) {
    return Internals.expr(
        new Term(
            new Node.Apply(op),
            Internals.term(input),
            Internals.term(target),
            Internals.term(delta)));
  }
}
