package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Elements;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Overlap;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.call.Recorder;
import dev.tandem.internal.lifetime.Owner;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Shows each call to the tapes that track one of its operands. */
final class Recording extends Recorder {
  static final Recording INSTANCE = new Recording();

  private Recording() {}

  @Override
  public Tensor[] run(Call call, Tensor[] outputs) {
    String op = call.op().name();
    int inputs = call.inputCount();
    Object[] operands = new Object[inputs + outputs.length];
    Arrays.setAll(operands, i -> i < inputs ? call.inputAt(i) : outputs[i - inputs]);
    List<Tape> tapes = tracking(op, operands);
    if (tapes.isEmpty()) {
      for (Tensor output : outputs) {
        copySaved(output);
      }
      return call.runUnrecorded(outputs);
    }
    if (outputs.length == 1 && outputs[0].dtype().isComplex() && Rules.isFormula(call.op())) {
      // A formula reads the result and its gradient, which must be real where the op's result is.
      try (Tensor result = call.run()) {
        outputs[0].assign(result);
      }
      return new Tensor[0];
    }
    Rule rule = Rules.of(call);
    Object[] read =
        rule.updates() || outputs.length == 0 ? operands : Arrays.copyOf(operands, inputs);
    List<Step> steps = new ArrayList<>(1);
    for (Tape tape : tapes) {
      if (tape.isOfThisThread()) {
        Step step = new Step(tape, rule, call, read);
        boolean overwrites = false;
        for (Tensor output : outputs) {
          overwrites |= checkWrite(op, tape, output, step.needsAny());
        }
        if (step.needsAny()) {
          step.saveInputs(read);
        }
        if (step.needsAny() || overwrites) {
          steps.add(step);
        }
      }
    }
    for (Tensor output : outputs) {
      copySaved(output);
    }
    Tensor[] made = call.runUnrecorded(outputs);
    Tensor[] results = made;
    if (outputs.length > 0) {
      results = Arrays.copyOf(outputs, outputs.length + made.length);
      System.arraycopy(made, 0, results, outputs.length, made.length);
    }
    for (Step step : steps) {
      record(step, call, results, outputs.length);
    }
    for (Tape tape : tapes) {
      if (!tape.isOfThisThread()) {
        markUnseen(op, tape, rule.isConstant() ? outputs : results);
      }
    }
    return made;
  }

  @Override
  public boolean isTracking(Owner owner) {
    Object[] marks = owner.marks();
    for (int i = 0; marks != null && i < marks.length; i++) {
      if (!((Mark) marks[i]).tape.isClosed()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public void beforeDirectWrite(String op, Tensor tensor) {
    for (Tape tape : tracking(op, new Object[] {tensor})) {
      if (!tape.isOfThisThread()) {
        markUnseen(op, tape, new Tensor[] {tensor});
      } else if (checkWrite(op, tape, tensor, false)) {
        throw new IllegalStateException(
            op + ": a gradient cannot follow this write to a computed tensor; use assign or put");
      }
    }
    copySaved(tensor);
  }

  private static void record(Step step, Call call, Tensor[] results, int written) {
    boolean floats = false;
    for (Tensor result : results) {
      floats |= Pairs.isInexact(result.dtype());
    }
    if (!floats) {
      step.release();
      return;
    }
    List<Recomputation> checkpoint = step.tape().checkpoint;
    Recomputation origin = null;
    if (checkpoint != null && written == 0) {
      origin = new Recomputation(step.tape(), call);
      checkpoint.add(origin);
    }
    step.record(results, written, origin);
  }

  /** The tapes, of any thread, that must hear of a call on these operands. */
  private static List<Tape> tracking(String op, Object[] operands) {
    List<Tape> tapes = new ArrayList<>(1);
    for (Object operand : operands) {
      for (Object each : Mark.allOf(operand)) {
        Mark mark = (Mark) each;
        Tape tape = mark.tape;
        if (!tape.isForward() || !mark.isTracked() || tapes.contains(tape)) {
          continue;
        }
        tape.hasBeenRead = true;
        List<Elements> declared = tape.isOfThisThread() ? tape.declared : null;
        if (declared == null) {
          tapes.add(tape);
        } else if (isUndeclared(op, mark, Elements.of((Tensor) operand), declared)) {
          throw new IllegalStateException(
              op + ": a custom forward pass reads a tracked tensor that is not one of its inputs");
        }
      }
    }
    return tapes;
  }

  private static boolean isUndeclared(
      String op, Mark mark, Elements read, List<Elements> declared) {
    return read.layout().length() > 0
        && declared.stream().noneMatch(input -> holds(input, read))
        && mark.read(op, read.layout()) != null;
  }

  private static boolean holds(Elements input, Elements read) {
    Layout set = input.layout().overlapsItself() ? Strides.span(input.layout()) : input.layout();
    return input.storage() == read.storage()
        && Overlap.count(set, read.layout()) == read.layout().length();
  }

  /** For a call that gave {@code results} from {@code operands} without an op. */
  static void tellOtherThreads(String op, Object[] operands, Tensor[] results) {
    for (Object operand : operands) {
      for (Object each : Mark.allOf(operand)) {
        Mark mark = (Mark) each;
        if (mark.tape.isForward() && !mark.tape.isOfThisThread() && mark.isTracked()) {
          markUnseen(op, mark.tape, results);
        }
      }
    }
  }

  /** Refuses a write that the tape cannot follow, and says whether it replaces tracked elements. */
  private static boolean checkWrite(String op, Tape tape, Tensor output, boolean tracked) {
    Mark mark = Mark.find(tape, output);
    if (mark != null
        && mark.inputs != null
        && (tracked || mark.inputs.meet(Pairs.layoutOf(output)))) {
      throw new IllegalStateException(
          op
              + ": writes to the storage of an input of Grad; write to its dup(), or after Grad"
              + " returns");
    }
    return mark != null && mark.value != null;
  }

  private static void copySaved(Tensor output) {
    for (Object each : Mark.allOf(output)) {
      Mark mark = (Mark) each;
      if (mark.tape.isOfThisThread()) {
        if (mark.tape.declared != null && mark.isTracked()) {
          throw new IllegalStateException("custom: the forward pass writes to one of its inputs");
        }
        mark.beforeWrite(output);
      }
    }
  }

  /**
   * Another thread's work may be none of the tape's business, as with inference on the same
   * weights. So its results are marked, and the tape throws only if it reads one.
   */
  private static void markUnseen(String op, Tape tape, Tensor[] results) {
    for (Tensor result : results) {
      if (Pairs.isInexact(result.dtype())) {
        Mark.of(tape, result).unseenOp = op;
      }
    }
  }
}
