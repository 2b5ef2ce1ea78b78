package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The rule of each op, or the reason why it has none. A test holds this to the op table. */
final class Rules {
  private static final Rule UNLISTED = Rule.missing("it has no rule");
  private static final Rule FLAGGED =
      Rule.missing("its context asked for intermediate results or for another output shape");
  private static final Rules ALL = new Rules();

  private final Map<String, Rule> byName = new HashMap<>();

  private Rules() {
    ElementwiseRules.addTo(this);
    FusionRules.addTo(this);
    ReductionRules.addTo(this);
    ScanRules.addTo(this);
    SeriesRules.addTo(this);
    LineRules.addTo(this);
    SortingRules.addTo(this);
    IndexingRules.addTo(this);
    ShapingRules.addTo(this);
    ProductRules.addTo(this);
    QuantizedRules.addTo(this);
    ImageRules.addTo(this);
    AttentionRules.addTo(this);
    SignalRules.addTo(this);
    SolverRules.addTo(this);
    DecompositionRules.addTo(this);
    EigenRules.addTo(this);
    // These read no floating-point tensor, or give none.
    constant(Ops.LINSPACE, Ops.EYE, Ops.UNIFORM, Ops.NORMAL, Ops.INTEGERS, Ops.BERNOULLI);
    constant(Ops.PERMUTATION, Ops.CHOICE);
    // A draw is a constant, as PyTorch's `sample` is.
    constant(Ops.VARIATES);
    constant(Ops.CATEGORICAL);
    without("an optimizer's step is not differentiated", Ops.OPTIMIZER_STEP);
    without(
        "Layers.lstm and Layers.gru differentiate it, as a part of their own rule",
        Ops.RECURRENCE,
        Ops.RECURRENCE_BACKWARD);
    without("its first two terms are numbers in every method of Tensors", Ops.ARANGE);
  }

  static boolean isFormula(Op op) {
    return Derivatives.ALL.containsKey(op)
        || ComplexDerivatives.ALL.containsKey(op)
        || op.equals(Ops.FUSED);
  }

  static Rule of(Call call) {
    Rule rule = ALL.byName.getOrDefault(call.op().name(), UNLISTED);
    for (int i = 0; i < Math.min(call.inputCount(), 3); i++) {
      if (call.inputAt(i) instanceof Tensor tensor && tensor.dtype().isComplex()) {
        rule = ElementwiseRules.ForComplex.RULES.getOrDefault(call.op(), rule);
      }
    }
    boolean flagged = call.hasFlag(Abi.Frame.TRAINING | Abi.Frame.ANY_OUTPUT_SHAPE);
    return flagged && !rule.isConstant() ? FLAGGED : rule;
  }

  static boolean isConstant(Op op) {
    return ALL.byName.getOrDefault(op.name(), UNLISTED).isConstant();
  }

  static boolean isListed(String op) {
    return ALL.byName.containsKey(op);
  }

  void add(Op op, Saves saves, Consumer<Step> backward) {
    put(op, new Rule(saves, backward, false));
  }

  /** See {@link Rule#updates}. */
  void addUpdate(Op op, Saves saves, Consumer<Step> backward) {
    put(op, new Rule(saves, backward, true));
  }

  /** See {@link Rule#CONSTANT}. */
  void constant(Op... ops) {
    for (Op op : ops) {
      put(op, Rule.CONSTANT);
    }
  }

  /** A gradient that reaches one of these throws, with the reason. */
  void without(String reason, Op... ops) {
    for (Op op : ops) {
      put(op, Rule.missing(reason));
    }
  }

  void put(Op op, Rule rule) {
    if (byName.put(op.name(), rule) != null) {
      throw new IllegalStateException(op.name() + " has two rules");
    }
  }
}
