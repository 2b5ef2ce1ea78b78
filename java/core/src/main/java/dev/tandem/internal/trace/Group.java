package dev.tandem.internal.trace;

import dev.tandem.Tensor;
import dev.tandem.internal.Abi;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.fusion.Program;
import dev.tandem.internal.fusion.Term;
import dev.tandem.internal.ops.Epilogue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A step, and the earlier ones that are computed inside it. Together they are one fused call. */
final class Group {
  final Step root;

  /** Elementwise steps, the latest first. */
  private final List<Step> members = new ArrayList<>();

  /** The one whose tiles the others run on. */
  private @Nullable Step product;

  /** A fused product takes no complex numbers. */
  private boolean hasComplex;

  private long @Nullable [] shape;

  private final Map<Ref, Term> terms = new HashMap<>();
  private final IdentityHashMap<Tensor, Ref> leaves = new IdentityHashMap<>();

  Group(Step root) {
    this.root = root;
    hasComplex = root.hasComplex();
  }

  static boolean isFusedFold(Step step) {
    long[] words = step.call.integerArguments();
    return step.role() == Abi.Role.FUSED_FOLD
        && Op.byId((int) words[1]).role() == Abi.Role.FOLD
        && words[2] > 0;
  }

  int size() {
    return members.size();
  }

  boolean admits(Step member) {
    return product == null || !member.hasComplex();
  }

  void add(Step member) {
    hasComplex |= member.hasComplex();
    members.add(member);
  }

  /** Returns false if the group's result could not be computed in the product's own tiles. */
  boolean takeProduct(Step step) {
    Ref result = root.outputs[0];
    // An output that the product is given may have another dtype than its tiles.
    boolean suits =
        product == null
            && step.given == 0
            && !hasComplex
            && !folds()
            && !root.updates(0)
            && (root.role() != Abi.Role.COPY || !members.isEmpty())
            && result.layout().isContiguous()
            && step.outputs[0].layout().isContiguous()
            && result.model().dtype() == step.outputs[0].model().dtype();
    product = suits ? step : product;
    return suits;
  }

  /** That of the elements which it computes, before any reduction. */
  long[] shape() {
    if (shape == null) {
      shape = folds() ? commonShape(root.reads()) : root.outputs[0].layout().shape();
    }
    return shape;
  }

  private boolean folds() {
    return root.role() == Abi.Role.FOLD || root.role() == Abi.Role.FUSED_FOLD;
  }

  Step toStep() {
    if (members.isEmpty() && product == null) {
      return root;
    }
    for (int i = members.size() - 1; i >= 0; i--) {
      terms.put(members.get(i).outputs[0], termOf(members.get(i)));
    }
    Call fused = termOf(root).toCall();
    List<Ref> inputs = inputsOf(fused);
    if (product != null) {
      int position = inputs.indexOf(product.outputs[0]);
      inputs.remove(position);
      List<Tensor> others = new ArrayList<>();
      for (Ref input : inputs) {
        others.add(input.model());
      }
      Call call = Epilogue.of(product.withModels(), others, position, fused.integerArguments());
      inputs.addAll(0, product.reads());
      return new Step(
          call.withoutInputs(), inputs.toArray(), root.outputs, 0, false, root.position);
    }
    // An output that is given keeps its layout, whatever order the new inputs would suggest.
    int given = folds() ? root.given : 1;
    if (folds() && !Arrays.equals(commonShape(inputs), shape())) {
      inputs.set(0, inputs.get(0).with(broadcast(inputs.get(0).layout(), shape())));
    }
    boolean replaces = given == 1 && !root.updates(0);
    return new Step(
        fused.withoutInputs(), inputs.toArray(), root.outputs, given, replaces, root.position);
  }

  private List<Ref> inputsOf(Call fused) {
    List<Ref> inputs = new ArrayList<>();
    for (int i = 0; i < fused.inputCount(); i++) {
      inputs.add(Objects.requireNonNull(leaves.get((Tensor) fused.inputAt(i))));
    }
    return inputs;
  }

  private Term termOf(Step step) {
    Term[] operands = new Term[step.inputs.length];
    for (int i = 0; i < operands.length; i++) {
      operands[i] = step.inputs[i] instanceof Ref ref ? termOf(ref) : Term.of(step.inputs[i]);
    }
    Op op = step.call.op();
    long[] ints = step.call.integerArguments();
    Term value = operands[0];
    if (step.role() == Abi.Role.ROW) {
      value = new Term(new Node.Apply(op), operands);
    } else if (step.role() == Abi.Role.FUSED || step.role() == Abi.Role.FUSED_FOLD) {
      Program program = Program.read(operands, ints, step.role() == Abi.Role.FUSED_FOLD);
      value = program.values().get(program.values().size() - 1);
      op = Objects.requireNonNullElse(program.reduction(), op);
      ints = program.reductionInts();
    }
    if (op.role() != Abi.Role.FOLD) {
      boolean mayCast = step.given > 0 || step.role() == Abi.Role.COPY;
      return mayCast ? new Term(new Node.Cast(step.outputs[0].model().dtype()), value) : value;
    }
    int[] axes = new int[ints.length - 1];
    for (int i = 0; i < axes.length; i++) {
      axes[i] = (int) ints[1 + i];
    }
    double[] floats = step.call.floatArguments();
    return new Term(new Node.Reduce(op, ints[0] != 0, axes, floats, true), value);
  }

  private Term termOf(Ref ref) {
    Term term = terms.get(ref);
    if (term == null) {
      // One tensor can be the model of several slots, if it was written in place.
      Tensor model = ref.with(ref.layout()).model();
      leaves.put(model, ref);
      term = Term.of(model);
      terms.put(ref, term);
    }
    return term;
  }

  private static long[] commonShape(List<Ref> refs) {
    int rank = 0;
    for (Ref ref : refs) {
      rank = Math.max(rank, ref.layout().rank());
    }
    long[] common = new long[rank];
    Arrays.fill(common, 1);
    for (Ref ref : refs) {
      long[] own = ref.layout().shape();
      for (int axis = 0, added = rank - own.length; axis < own.length; axis++) {
        common[added + axis] = own[axis] == 1 ? common[added + axis] : own[axis];
      }
    }
    return common;
  }

  private static Layout broadcast(Layout layout, long[] shape) {
    long[] strides = new long[shape.length];
    for (int axis = 0, added = shape.length - layout.rank(); axis < layout.rank(); axis++) {
      strides[added + axis] = layout.shape()[axis] == 1 ? 0 : layout.strides()[axis];
    }
    return new Layout(shape, strides, layout.offset());
  }
}
