package dev.tandem.internal.grad;

import dev.tandem.DType;
import dev.tandem.Expr;
import dev.tandem.InternalException;
import dev.tandem.Scope;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.fusion.Node;
import dev.tandem.internal.ops.Precision;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One call on a tape, and all that its rule sees of it. */
final class Step {
  private static final Layout SCALAR = new Layout(new long[0], new long[0], 0);

  private final Tape tape;
  private final Rule rule;
  private final Call arguments;
  private final Input[] inputs;
  private Result[] results = {};

  private static final class Input {
    final Layout layout;
    final DType dtype;

    /** Null for a constant. */
    final @Nullable Value value;

    final @Nullable Number number;
    @Nullable Saved saved;
    @Nullable Tensor gradient;

    Input(Object operand, @Nullable Value value) {
      this.value = value;
      number = operand instanceof Number given ? given : null;
      layout = operand instanceof Tensor tensor ? Internals.layout(tensor) : SCALAR;
      dtype =
          operand instanceof Tensor tensor
              ? tensor.dtype()
              : operand instanceof Double ? DType.FLOAT64 : DType.INT64;
    }
  }

  private static final class Result {
    /** As {@link Pairs#layoutOf} gives it. */
    final Layout layout;

    final DType dtype;

    /** Null unless it is of floats. */
    @Nullable Value value;

    /** What the storage held before, if the call wrote to a tracked one. */
    @Nullable Value before;

    @Nullable Saved saved;
    @Nullable Tensor gradient;

    Result(Tensor tensor) {
      layout = Pairs.layoutOf(tensor);
      dtype = tensor.dtype();
    }
  }

  /** Before the call runs: finds what it reads. It holds nothing yet. */
  Step(Tape tape, Rule rule, Call call, Object[] operands) {
    this.tape = tape;
    this.rule = rule;
    arguments = call.withoutInputs();
    inputs = new Input[operands.length];
    for (int i = 0; i < inputs.length; i++) {
      Value value = rule.isConstant() ? null : Mark.read(tape, name(), operands[i]);
      inputs[i] = new Input(operands[i], value);
    }
  }

  Tape tape() {
    return tape;
  }

  boolean needsAny() {
    for (Input input : inputs) {
      if (input.value != null) {
        return true;
      }
    }
    return false;
  }

  /** Before the call runs, which may overwrite them. */
  void saveInputs(Object[] operands) {
    for (int i = 0; i < inputs.length; i++) {
      if (operands[i] instanceof Tensor tensor && rule.saves().includes(this, i)) {
        inputs[i].saved = new Saved(tape, name(), tensor);
      }
    }
  }

  /** After the call has run: joins the tape. The first {@code written} results are not new. */
  void record(Tensor[] tensors, int written, @Nullable Recomputation origin) {
    boolean differentiable = needsAny();
    boolean saves = differentiable && rule.saves().includes(this, Saves.RESULT_SLOT);
    results = new Result[tensors.length];
    for (int i = 0; i < tensors.length; i++) {
      Tensor tensor = tensors[i];
      Result result = new Result(tensor);
      results[i] = result;
      Mark mark = Pairs.isInexact(result.dtype) ? Mark.of(tape, tensor) : null;
      if (mark != null && result.layout.length() > 0 && (differentiable || mark.value != null)) {
        result.before = mark.value;
        Value value = i >= written ? Value.of(tape, tensor) : afterWrite(mark.value, tensor);
        result.value = value;
        mark.value = value;
        if (origin != null) {
          origin.gives(i, value);
        }
      }
      result.saved = saves ? new Saved(tape, name(), tensor) : null;
    }
    tape.steps.add(this);
  }

  /** A write makes the whole storage tracked, since any view of it may be read later. */
  private Value afterWrite(@Nullable Value before, Tensor written) {
    if (before != null) {
      return before.next();
    }
    long length = Pairs.storageLength(name(), written);
    return length == Pairs.layoutOf(written).length() && written.isContiguous()
        ? Value.of(tape, written)
        : new Value(
            tape,
            new Layout(new long[] {length}, new long[] {1}, 0),
            written.dtype().realType(),
            written.device());
  }

  /** Passes the gradients of its results on to its inputs, and frees what it saved. */
  void backward() {
    try (Scope scope = Scope.open()) {
      boolean reached = false;
      for (int i = results.length - 1; i >= 0; i--) {
        Result result = results[i];
        if (result.value != null && result.value.hasGradient()) {
          result.gradient =
              Value.as(result.dtype, result.value.undoWrite(result.layout, result.before));
          reached = true;
        }
      }
      if (reached && needsAny()) {
        rule.backward().accept(this);
      }
    }
    // With the rule's temporaries gone, a gradient that has one owner can be added to in place.
    release();
    try (Scope scope = Scope.open()) {
      for (Input input : inputs) {
        if (input.gradient != null && input.value != null) {
          input.value.add(input.dtype, input.layout, input.gradient);
        }
      }
    }
  }

  void release() {
    for (Input input : inputs) {
      release(input.saved);
    }
    for (Result result : results) {
      release(result.saved);
    }
  }

  private static void release(@Nullable Saved saved) {
    if (saved != null) {
      // Another thread may have written while the rule was reading.
      saved.checkUnchanged();
      saved.release();
    }
  }

  String name() {
    return arguments.op().name();
  }

  /** Whether an outer tape records the backward pass, so that its ops need rules themselves. */
  boolean isNested() {
    return tape.isNested();
  }

  long[] ints() {
    return arguments.integerArguments();
  }

  /** Whether that integer argument is given, and is not 0. */
  boolean flag(int index) {
    return index < ints().length && ints()[index] != 0;
  }

  /** That integer argument, as an axis of the given input. */
  int axis(int index, int input) {
    return Layout.axis(name(), (int) ints()[index], inputs[input].layout.rank());
  }

  double[] floats() {
    return arguments.floatArguments();
  }

  int inputCount() {
    return inputs.length;
  }

  /** Whether there is such an input, and its gradient is needed. */
  boolean needs(int input) {
    return input < inputs.length && inputs[input].value != null;
  }

  Layout layout(int input) {
    return inputs[input].layout;
  }

  long[] shape(int input) {
    return inputs[input].layout.shape().clone();
  }

  DType dtype(int input) {
    return inputs[input].dtype;
  }

  /** The input if it is a Java number, else null. */
  @Nullable Number number(int input) {
    return inputs[input].number;
  }

  Tensor input(int index) {
    return saved(inputs[index].saved);
  }

  /** A saved tensor, or a number. */
  Object operand(int index) {
    Number number = inputs[index].number;
    return number != null ? number : input(index);
  }

  int resultCount() {
    return results.length;
  }

  Tensor result() {
    return result(0);
  }

  Tensor result(int index) {
    return saved(results[index].saved);
  }

  private Tensor saved(@Nullable Saved saved) {
    if (saved == null) {
      throw new InternalException(name() + ": its gradient reads a tensor that it did not save");
    }
    return saved.get();
  }

  /** That of the only floating-point result, with its shape and dtype, and any strides. */
  Tensor gradient() {
    return Objects.requireNonNull(results[0].gradient);
  }

  /** In the dtype that a formula computes in. */
  Tensor wide(Tensor tensor) {
    return Precision.as(tensor, Precision.widened(gradient().dtype()));
  }

  /** That of one of several results, or null if the loss does not depend on it. */
  @Nullable Tensor gradient(int result) {
    return results[result].gradient;
  }

  /**
   * Gives a needed input its gradient, once. It may have another dtype, and is summed over the axes
   * along which the input was broadcast.
   */
  void give(int input, Tensor gradient) {
    Input target = inputs[input];
    if (target.value == null) {
      return;
    }
    if (!target.layout.hasShapeOf(Internals.layout(gradient))) {
      int[] axes = broadcastAxes(input, gradient.shape());
      gradient = (axes.length == 0 ? gradient : gradient.sum(true, axes)).reshape(shape(input));
    }
    target.gradient = tape.hold(gradient);
  }

  /** The same for an expression of that shape, whose sum is then fused with it. */
  void give(int input, Expr gradient, long[] shape) {
    if (Internals.term(gradient).node instanceof Node.Leaf leaf) {
      give(input, leaf.tensor());
      return;
    }
    int[] axes =
        Arrays.equals(shape, layout(input).shape()) ? new int[0] : broadcastAxes(input, shape);
    gradient = ComplexDerivatives.along(dtype(input).isComplex(), gradient);
    give(
        input,
        (axes.length == 0 ? gradient.castTo(dtype(input)) : gradient.sum(true, axes)).eval());
  }

  private int[] broadcastAxes(int input, long[] whole) {
    long[] own = layout(input).shape();
    int added = whole.length - own.length;
    return IntStream.range(0, whole.length)
        .filter(axis -> whole[axis] != 1 && (axis < added || own[axis - added] == 1))
        .toArray();
  }
}
