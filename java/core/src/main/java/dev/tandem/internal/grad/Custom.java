package dev.tandem.internal.grad;

import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Elements;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A user's function with a rule of its own, which the tapes see as one op. */
public final class Custom {
  /** It names the step, and never runs. */
  private static final Op OP = new Op("custom", -1, 0);

  private Custom() {}

  /** The user's rule. */
  public interface Backward {
    List<@Nullable Tensor> apply(
        List<Tensor> inputs, List<Tensor> results, List<@Nullable Tensor> gradients);
  }

  /** Whether a tape records this thread now. In a backward pass, that is one of a higher order. */
  public static boolean isRecorded() {
    return !Tape.recording().isEmpty();
  }

  public static List<Tensor> run(
      List<Tensor> inputs, Supplier<List<Tensor>> forward, Backward backward) {
    Object[] operands = List.copyOf(inputs).toArray();
    Rule rule = new Rule(Saves.EVERYTHING, step -> backward(step, backward), false);
    List<Tape> tapes = Tape.recording();
    List<Step> steps = new ArrayList<>();
    for (Tape tape : tapes) {
      Step step = new Step(tape, rule, Call.of(OP), operands);
      if (step.needsAny()) {
        step.saveInputs(operands);
        steps.add(step);
      }
    }
    try (Scope scope = Scope.open()) {
      Tensor[] results = unrecorded(tapes, inputs, forward);
      steps.forEach(step -> step.record(results, 0, null));
      Recording.tellOtherThreads(OP.name(), operands, results);
      return Arrays.stream(results).map(Tensor::keep).toList();
    }
  }

  /** The results share no storage with anything, so that each can be tracked as new. */
  private static Tensor[] unrecorded(
      List<Tape> tapes, List<Tensor> inputs, Supplier<List<Tensor>> forward) {
    for (Tape tape : tapes) {
      tape.declared = inputs.stream().map(Elements::of).toList();
    }
    try {
      List<Tensor> shared;
      try (Scope scope = Scope.open()) {
        shared =
            forward.get().stream()
                .map(result -> Internals.view(result, Internals.layout(result)).keep())
                .toList();
      }
      return shared.stream().map(Custom::fresh).toArray(Tensor[]::new);
    } finally {
      tapes.forEach(tape -> tape.declared = null);
    }
  }

  private static Tensor fresh(Tensor result) {
    for (Object mark : Mark.allOf(result)) {
      if (((Mark) mark).tape.isOfThisThread()) {
        return result.dup();
      }
    }
    return Differentiation.share(Differentiation.ownedAlone(result));
  }

  private static void backward(Step step, Backward backward) {
    List<@Nullable Tensor> gradients = new ArrayList<>();
    for (int i = 0; i < step.resultCount(); i++) {
      Tensor gradient = step.gradient(i);
      gradients.add(gradient == null ? null : readOnly(gradient));
    }
    List<@Nullable Tensor> given =
        backward.apply(
            IntStream.range(0, step.inputCount()).mapToObj(i -> readOnly(step.input(i))).toList(),
            IntStream.range(0, step.resultCount()).mapToObj(i -> readOnly(step.result(i))).toList(),
            gradients);
    if (Objects.requireNonNull(given, "custom: the backward pass gave null").size()
        != step.inputCount()) {
      throw new IllegalArgumentException(
          "custom: the backward pass gave %d gradients for %d inputs"
              .formatted(given.size(), step.inputCount()));
    }
    for (int i = 0; i < given.size(); i++) {
      Tensor gradient = given.get(i);
      if (gradient == null || !step.needs(i)) {
        continue;
      }
      if (!Arrays.equals(gradient.shape(), step.shape(i))) {
        throw new ShapeException(
            "custom: input %d has shape %s, but the backward pass gave it a gradient of %s"
                .formatted(i, Arrays.toString(step.shape(i)), Arrays.toString(gradient.shape())));
      }
      // It may be wrapped or mapped memory, which later sums must not write to.
      step.give(i, readOnly(gradient));
    }
  }

  private static Tensor readOnly(Tensor tensor) {
    return Internals.view(tensor, Internals.layout(tensor).sealed());
  }
}
