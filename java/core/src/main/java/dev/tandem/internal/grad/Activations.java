package dev.tandem.internal.grad;

import dev.tandem.Expr;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.fusion.Term;
import java.util.function.UnaryOperator;

/** The derivatives of the activations that have a backward op, and those of these ops. */
final class Activations {
  private static final double ROOT_TWO_OVER_PI = Math.sqrt(2 / Math.PI);
  private static final double GELU_CUBIC = 0.044715;

  /** Beyond it every second derivative is 0, and a formula could make that NaN. */
  private static final double FAR = 800;

  private Activations() {}

  static void addAll() {
    add(Ops.SILU, Ops.SILU_BACKWARD, x -> bell(x).mul(x.mul(x.mul(0.5).tanh()).rsub(2)));
    add(
        Ops.GELU,
        Ops.GELU_BACKWARD,
        x -> x.square().mul(-0.5).exp().mul(x.square().rsub(2)).mul(ROOT_TWO_OVER_PI / 2));
    add(Ops.GELU_TANH, Ops.GELU_TANH_BACKWARD, Activations::geluTanhCurvature);
  }

  private static void add(Op forward, Op backward, UnaryOperator<Expr> curvature) {
    Derivatives.add(forward, p -> apply(backward, p.a(), p.g()));
    Derivatives.add(
        backward,
        p -> p.g().mul(p.b()).mul(curvature.apply(p.a().clip(-FAR, FAR))),
        p -> apply(backward, p.a(), p.g()));
  }

  private static Expr apply(Op op, Expr input, Expr gradient) {
    return Internals.expr(
        new Term(new Node.Apply(op), Internals.term(input), Internals.term(gradient)));
  }

  /** For x sigmoid(z), it is sigmoid′(z) (2 z′ + x z″ − x z′² tanh(z / 2)). */
  private static Expr geluTanhCurvature(Expr x) {
    Expr cubic = x.square().mul(GELU_CUBIC);
    Expr z = x.mul(cubic.add(1)).mul(2 * ROOT_TWO_OVER_PI);
    Expr slope = cubic.mul(3).add(1).mul(2 * ROOT_TWO_OVER_PI);
    Expr rising = cubic.mul(6).add(1).mul(4 * ROOT_TWO_OVER_PI);
    return bell(z).mul(rising.sub(x.mul(slope.square()).mul(z.mul(0.5).tanh())));
  }

  /** The derivative of the sigmoid. */
  private static Expr bell(Expr z) {
    return z.sigmoid().mul(z.neg().sigmoid());
  }
}
