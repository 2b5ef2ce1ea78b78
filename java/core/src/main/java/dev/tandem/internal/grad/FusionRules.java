package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.fusion.Program;
import dev.tandem.internal.fusion.Term;
import dev.tandem.internal.grad.Derivatives.At;
import dev.tandem.internal.grad.Derivatives.Partial;
import dev.tandem.internal.ops.Precision;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rule of a fused expression. The chain rule turns it into one expression for each input, which
 * computes what it needs of the forward pass again, so no intermediate is stored.
 */
final class FusionRules {
  /** The ops whose formulas have a jump where their operands meet. */
  private static final Set<Op> COMPARING =
      Set.of(
          Ops.MAXIMUM,
          Ops.MINIMUM,
          Ops.FMAX,
          Ops.FMIN,
          Ops.CLIP,
          Ops.CLIP_MIN,
          Ops.CLIP_MAX,
          Ops.REMAINDER,
          Ops.NEXT_AFTER);

  private FusionRules() {}

  static void addTo(Rules rules) {
    rules.add(Ops.FUSED, Saves.INPUTS, step -> backward(step, false));
    rules.add(Ops.FUSED_REDUCE, Saves.EVERYTHING, step -> backward(step, true));
    rules.without(
        "a compiled function differentiates the product and the expression before it joins them",
        Ops.FUSED_PRODUCT);
  }

  private static void backward(Step step, boolean reduces) {
    Object[] operands = new Object[step.inputCount()];
    Arrays.setAll(operands, step::operand);
    Program program = Program.read(operands, step.ints(), reduces);
    List<Term> values = program.values();
    Term root = values.get(values.size() - 1);
    DType wide = widest(step, values);
    long[] shape = reduces ? commonShape(step) : step.gradient().shape();
    Expr seed = step.gradient().lazy();
    Op reduction = program.reduction();
    if (reduction != null) {
      Reduced reduced =
          new Reduced(step, () -> Internals.expr(root), shape, program.reductionInts());
      seed = ReductionRules.derivative(reduction, reduced);
    }
    Set<Term> active = dependingOnInputs(step, values);
    Map<Term, Expr> gradients = new HashMap<>();
    gradients.put(root, seed.castTo(widened(root, wide)));
    for (int i = values.size() - 1; i >= 0; i--) {
      Term value = values.get(i);
      Expr gradient = gradients.get(value);
      if (gradient == null || !active.contains(value)) {
        continue;
      }
      if (i < operands.length) {
        step.give(i, gradient, shape);
      } else if (value.node instanceof Node.Apply apply) {
        At at = at(gradient, value, wide);
        @Nullable Partial[] partials = partials(apply.op(), value);
        for (int k = 0; k < partials.length; k++) {
          Partial partial = partials[k];
          if (partial != null && active.contains(value.operands[k])) {
            pass(gradients, value.operands[k], partial.at(at));
          }
        }
      } else {
        pass(gradients, value.operands[0], gradient);
      }
    }
  }

  private static void pass(Map<Term, Expr> gradients, Term operand, Expr gradient) {
    gradients.merge(operand, ComplexDerivatives.along(operand.isComplex, gradient), Expr::add);
  }

  private static DType widened(Term value, DType wide) {
    return value.isComplex ? wide.complexType() : wide;
  }

  private static boolean readsComplex(Term value) {
    return Arrays.stream(value.operands).anyMatch(operand -> operand.isComplex);
  }

  private static @Nullable Partial[] partials(Op op, Term value) {
    Number exponent =
        value.operands[value.operands.length - 1].node instanceof Node.Constant constant
            ? constant.value()
            : null;
    @Nullable Partial[] partials =
        (readsComplex(value) ? ComplexDerivatives.ALL : Derivatives.ALL)
            .get(ElementwiseRules.isSquare(op, exponent) ? Ops.SQUARE : op);
    if (partials == null && !Rules.isConstant(op)) {
      throw new IllegalStateException(op.name() + " has no gradient in a fused expression");
    }
    return partials != null ? partials : new Partial[0];
  }

  /** The values that change smoothly with an input whose gradient is needed. */
  private static Set<Term> dependingOnInputs(Step step, List<Term> values) {
    Set<Term> active = new HashSet<>();
    for (int i = 0; i < values.size(); i++) {
      Term value = values.get(i);
      boolean follows = step.needs(i);
      for (Term operand : value.operands) {
        follows |= active.contains(operand);
      }
      if (follows && !(value.node instanceof Node.Cast cast && !Pairs.isInexact(cast.dtype()))) {
        active.add(value);
      }
    }
    return active;
  }

  private static At at(Expr gradient, Term value, DType wide) {
    List<Expr> operands = new ArrayList<>();
    DType common = readsComplex(value) ? wide.complexType() : wide;
    for (int k = 0; k < 3; k++) {
      Term operand = value.operands[k % value.operands.length];
      if (operand.node instanceof Node.Constant
          && COMPARING.contains(((Node.Apply) value.node).op())) {
        // A choice between the number and the result rounds the number as the op did.
        operand = new Term(new Node.Apply(Ops.WHERE), Term.of(1L), operand, value);
      }
      operands.add(Internals.expr(operand).castTo(common));
    }
    Expr result = Internals.expr(value).castTo(widened(value, wide));
    return new At(gradient, result, operands.get(0), operands.get(1), operands.get(2));
  }

  private static DType widest(Step step, List<Term> values) {
    DType wide = Precision.widened(step.gradient().dtype());
    for (Term value : values) {
      if (value.node instanceof Node.Cast cast) {
        wide = DType.resultType(wide, cast.dtype());
      } else if (value.node instanceof Node.Leaf leaf) {
        wide = DType.resultType(wide, leaf.tensor().dtype());
      }
    }
    return wide.realType();
  }

  private static long[] commonShape(Step step) {
    int rank = 0;
    for (int i = 0; i < step.inputCount(); i++) {
      rank = Math.max(rank, step.layout(i).rank());
    }
    long[] common = new long[rank];
    Arrays.fill(common, 1);
    for (int i = 0; i < step.inputCount(); i++) {
      long[] shape = step.layout(i).shape();
      for (int back = 1; back <= shape.length; back++) {
        long size = shape[shape.length - back];
        common[rank - back] = size == 1 ? common[rank - back] : size;
      }
    }
    return common;
  }
}
