package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.fusion.Term;
import dev.tandem.internal.grad.Derivatives.At;
import dev.tandem.internal.grad.Derivatives.Partial;
import dev.tandem.internal.ops.Precision;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The rules of the elementwise ops: each gradient is one pass of a formula. */
final class ElementwiseRules {
  /**
   * What a formula reads is numbered by {@link Saves}, and its gradient comes before the result.
   */
  private static final int GRADIENT_SLOT = Saves.RESULT_SLOT - 1;

  private static final Expr UNREAD = symbol(0);

  private ElementwiseRules() {}

  static void addTo(Rules rules) {
    Derivatives.ALL.keySet().forEach(op -> rules.put(op, rule(op, Derivatives.ALL)));
    rules.add(Ops.COPY, Saves.NOTHING, step -> step.give(0, step.gradient()));
    rules.constant(Ops.SIGN, Ops.FLOOR, Ops.CEIL, Ops.TRUNC, Ops.ROUND, Ops.FLOOR_DIV);
    rules.constant(Ops.EQ, Ops.NEQ, Ops.LT, Ops.LTE, Ops.GT, Ops.GTE);
    rules.constant(Ops.IS_NAN, Ops.IS_INFINITE, Ops.IS_FINITE, Ops.SIGN_BIT);
    rules.constant(Ops.LOGICAL_AND, Ops.LOGICAL_OR, Ops.LOGICAL_XOR, Ops.LOGICAL_NOT);
    rules.constant(Ops.BITWISE_AND, Ops.BITWISE_OR, Ops.BITWISE_XOR, Ops.BITWISE_NOT);
    rules.constant(Ops.LEFT_SHIFT, Ops.RIGHT_SHIFT);
  }

  /** The rules that differ for a complex operand. A program without one never makes them. */
  static final class ForComplex {
    static final Map<Op, Rule> RULES =
        ComplexDerivatives.ALL.keySet().stream()
            .collect(Collectors.toMap(op -> op, op -> rule(op, ComplexDerivatives.ALL)));

    private ForComplex() {}
  }

  private static Rule rule(Op op, Map<Op, @Nullable Partial[]> table) {
    @Nullable Partial[] partials = Objects.requireNonNull(table.get(op));
    Formula[] ofSquare =
        op.equals(Ops.POW)
            ? new Formula[] {new Formula(Objects.requireNonNull(table.get(Ops.SQUARE))[0])}
            : new Formula[0];
    Formula[] formulas = new Formula[partials.length];
    Saves saves = Saves.NOTHING;
    for (int i = 0; i < partials.length; i++) {
      Formula formula = new Formula(partials[i]);
      formulas[i] = formula;
      saves = saves.and(((Saves) (step, slot) -> formula.reads(slot)).forGradientOf(i));
    }
    return new Rule(
        saves,
        step -> {
          Formula[] chosen = isSquare(op, step.number(step.inputCount() - 1)) ? ofSquare : formulas;
          for (int i = 0; i < chosen.length; i++) {
            if (step.needs(i)) {
              chosen[i].give(step, i);
            }
          }
        },
        false);
  }

  /** The commonest power, whose derivative needs no other. */
  static boolean isSquare(Op op, @Nullable Number exponent) {
    return op.equals(Ops.POW) && exponent != null && exponent.doubleValue() == 2;
  }

  /** A stand-in for a tensor, which no formula has as a number of its own. */
  private static Expr symbol(int slot) {
    return Internals.expr(new Term(new Node.Constant(slot)));
  }

  /** A partial, which is applied to symbols once, to learn what it reads. */
  private static final class Formula {
    private final @Nullable Partial partial;
    private final @Nullable Term symbolic;
    private final int read;

    Formula(@Nullable Partial partial) {
      this.partial = partial;
      At symbols =
          new At(symbol(GRADIENT_SLOT), symbol(Saves.RESULT_SLOT), symbol(0), symbol(1), symbol(2));
      symbolic = partial == null ? null : Internals.term(partial.at(symbols));
      read = symbolic == null ? 0 : slotsOf(symbolic);
    }

    private static int slotsOf(Term term) {
      int slots = constant(term) instanceof Integer slot ? 1 << (slot - GRADIENT_SLOT) : 0;
      for (Term operand : term.operands) {
        slots |= slotsOf(operand);
      }
      return slots;
    }

    private static @Nullable Number constant(Term term) {
      return term.node instanceof Node.Constant constant ? constant.value() : null;
    }

    boolean reads(int slot) {
      return (read >> (slot - GRADIENT_SLOT) & 1) != 0;
    }

    void give(Step step, int input) {
      Tensor gradient = step.gradient();
      if (partial == null || symbolic == null) {
        return;
      } else if (symbolic.depth == 0) {
        step.give(input, gradient);
      } else if (symbolic.depth == 1 && step.layout(input).length() == gradient.length()) {
        Call call = Call.of(((Node.Apply) symbolic.node).op());
        for (Term operand : symbolic.operands) {
          Number value = Objects.requireNonNull(constant(operand));
          call.operand(value instanceof Integer slot ? operand(step, slot) : value);
        }
        step.give(input, call.run());
      } else {
        DType common = commonDtype(step);
        At at =
            new At(
                wide(step, GRADIENT_SLOT, common),
                wide(step, Saves.RESULT_SLOT, common),
                wide(step, 0, common),
                wide(step, 1, common),
                wide(step, 2, common));
        step.give(input, partial.at(at), gradient.shape());
      }
    }

    private Expr wide(Step step, int slot, DType common) {
      if (!reads(slot)) {
        return UNREAD;
      }
      Object operand = operand(step, slot);
      Expr expr = Internals.expr(Term.of(operand));
      if (slot < 0) {
        // The result of abs is real where its operand is not, and that of polar is complex.
        common = Internals.term(expr).isComplex ? common.complexType() : common.realType();
      }
      // A number is rounded as the op rounded it, so that it ties with the same elements.
      return (operand instanceof Tensor ? expr : expr.castTo(common))
          .castTo(Precision.widened(common));
    }

    private static Object operand(Step step, int slot) {
      return slot == GRADIENT_SLOT
          ? step.gradient()
          : slot == Saves.RESULT_SLOT ? step.result() : step.operand(slot);
    }

    private static DType commonDtype(Step step) {
      DType common = DType.BOOL;
      for (int i = 0; i < step.inputCount(); i++) {
        common = step.number(i) == null ? DType.resultType(common, step.dtype(i)) : common;
      }
      return common;
    }
  }
}
