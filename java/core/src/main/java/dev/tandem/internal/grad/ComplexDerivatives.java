package dev.tandem.internal.grad;

import static dev.tandem.Expr.where;
import static dev.tandem.internal.grad.Derivatives.nonZero;

import dev.tandem.Expr;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.grad.Derivatives.At;
import dev.tandem.internal.grad.Derivatives.Partial;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The formulas of the elementwise ops that have a complex operand. The gradient of z = x + iy is
 * dL/dx + i dL/dy, so a holomorphic function passes on g times its derivative's conjugate.
 */
final class ComplexDerivatives {
  /** As {@link Derivatives#ALL}. */
  static final Map<Op, @Nullable Partial[]> ALL = new HashMap<>();

  private ComplexDerivatives() {}

  static {
    asForReals(Ops.ADD, Ops.SUB, Ops.MUL, Ops.DIV, Ops.NEG, Ops.POSITIVE, Ops.SQUARE);
    asForReals(
        Ops.RECIPROCAL, Ops.SQRT, Ops.EXP, Ops.EXPM1, Ops.LOG, Ops.LOG1P, Ops.LOG2, Ops.LOG10);
    asForReals(Ops.SIN, Ops.COS, Ops.TAN, Ops.ASIN, Ops.ACOS, Ops.ATAN);
    asForReals(Ops.SINH, Ops.COSH, Ops.TANH, Ops.ACOSH, Ops.ATANH);
    holomorphic(Ops.ASINH, p -> p.g().div(p.a().square().add(1).sqrt()));
    holomorphic(Ops.POW, ofReals(Ops.POW)[0], ComplexDerivatives::ofExponent);
    add(Ops.WHERE, ofReals(Ops.WHERE));
    add(Ops.CONJ, p -> p.g().conj());
    add(Ops.REAL, At::g);
    add(Ops.IMAG, p -> turned(p.g()));
    add(Ops.ABS, p -> p.a().sign().mul(p.g()));
    add(Ops.ANGLE, p -> turned(p.a().sign()).mul(p.g().div(nonZero(p.a().abs()))));
    add(Ops.SIGN, ComplexDerivatives::ofSign);
  }

  private static void add(Op op, @Nullable Partial... partials) {
    ALL.put(op, partials);
  }

  private static @Nullable Partial[] ofReals(Op op) {
    return Objects.requireNonNull(Derivatives.ALL.get(op));
  }

  private static void asForReals(Op... ops) {
    for (Op op : ops) {
      holomorphic(op, ofReals(op));
    }
  }

  /** A derivative that is real on the reals has its conjugate at the conjugate operands. */
  private static void holomorphic(Op op, @Nullable Partial... partials) {
    @Nullable Partial[] conjugated = new Partial[partials.length];
    Arrays.setAll(conjugated, i -> atConjugates(Objects.requireNonNull(partials[i])));
    add(op, conjugated);
  }

  private static Partial atConjugates(Partial partial) {
    return p -> partial.at(new At(p.g(), p.y().conj(), p.a().conj(), p.b().conj(), p.c()));
  }

  private static Expr ofExponent(At p) {
    Expr isFlat = p.a().eq(0).logicalAnd(p.b().imag().eq(0)).logicalAnd(p.b().real().gte(0));
    return where(isFlat, 0, p.g().mul(p.y().mul(p.a().log())));
  }

  /** Only the part of g that is at right angles to the result can turn it. */
  private static Expr ofSign(At p) {
    Expr across = p.g().mul(p.y().conj()).imag();
    return turned(p.y()).mul(across.div(nonZero(p.a().abs())));
  }

  /** iz. */
  private static Expr turned(Expr z) {
    return Expr.complex(z.imag().neg(), z.real());
  }

  /** The part of a gradient that an operand can follow: a real one moves along the real axis. */
  static Expr along(boolean isOperandComplex, Expr gradient) {
    return Internals.term(gradient).isComplex && !isOperandComplex ? gradient.real() : gradient;
  }
}
