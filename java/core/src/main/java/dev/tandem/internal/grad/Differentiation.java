package dev.tandem.internal.grad;

import dev.tandem.DTypeException;
import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Elements;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.Pairs;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Zeros;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A forward pass on a new tape, and the backward pass. */
public final class Differentiation {
  private Differentiation() {}

  /** Makes the caller's result. */
  public interface Outcome<T> {
    T of(List<Tensor> inputs, List<Tensor> gradients, Tensor value);
  }

  /** Without a cotangent, {@code function} must give one element. */
  public static <T> T run(
      List<Tensor> inputs,
      Supplier<Tensor> function,
      @Nullable Tensor cotangent,
      Outcome<T> outcome) {
    String use = cotangent == null ? "Grad.of" : "Grad.vjp";
    Objects.requireNonNull(function, "the function is null");
    try (Tape tape = new Tape()) {
      List<Tensor> distinct = new ArrayList<>();
      List<Value> values = new ArrayList<>();
      Set<Elements> seen = new HashSet<>();
      int index = 0;
      for (Tensor input : inputs) {
        if (seen.add(Elements.of(Objects.requireNonNull(input, "an input is null")))) {
          distinct.add(input);
          values.add(track(use, tape, input, index));
        }
        index++;
      }
      Tensor result = forward(use, tape, function, cotangent);
      if (!tape.hasBeenRead && !values.isEmpty()) {
        // Zeros would hide the commonest mistake.
        throw new IllegalStateException(
            use
                + ": no op of the function read an input; compute the result inside it, not"
                + " before");
      }
      tape.backward();
      try (Scope scope = Scope.open()) {
        List<Tensor> gradients = new ArrayList<>();
        for (int i = 0; i < values.size(); i++) {
          Tensor input = distinct.get(i);
          Tensor gradient = values.get(i).take();
          gradients.add(
              gradient == null
                  ? Zeros.like(input, input.shape())
                  : share(ownedAlone(Value.as(input.dtype(), gradient))));
        }
        Tensor value = share(result);
        // Nothing leaves the scope before everything is made.
        gradients.forEach(Tensor::keep);
        return outcome.of(distinct, gradients, value.keep());
      }
    }
  }

  public static Tensor stop(Tensor tensor) {
    for (Object mark : Mark.allOf(tensor)) {
      ((Mark) mark).tape.hasBeenRead = true;
    }
    return Call.of(Ops.COPY).input(tensor).runUnrecorded();
  }

  /** A new owner in the innermost scope. */
  static Tensor share(Tensor tensor) {
    return Internals.share("Grad", tensor, Internals.layout(tensor), tensor.device(), false);
  }

  private static Value track(String use, Tape tape, Tensor input, int index) {
    Internals.owner(input).checkOpen(use);
    if (!Pairs.isInexact(input.dtype())) {
      throw new DTypeException(
          "%s: input %d is %s, and only floats have gradients"
              .formatted(use, index, input.dtype().numpyName()));
    }
    if (input.length() > 0 && Internals.layout(input).overlapsItself()) {
      throw new IllegalArgumentException(
          "%s: input %d repeats its elements, as a broadcast does; pass its dup()"
              .formatted(use, index));
    }
    Mark mark = Mark.of(tape, input);
    if (mark.inputs == null) {
      mark.inputs = new Inputs();
    }
    Value value = Value.of(tape, input);
    if (!mark.inputs.add(value)) {
      throw new IllegalArgumentException(
          "%s: input %d shares elements with an earlier one; pass one of them, or a dup()"
              .formatted(use, index));
    }
    return value;
  }

  /** Gives the result its gradient, and returns a copy of it. */
  private static Tensor forward(
      String use, Tape tape, Supplier<Tensor> function, @Nullable Tensor cotangent) {
    try (Scope scope = Scope.open()) {
      Tensor result = Objects.requireNonNull(function.get(), "the function gave null");
      Internals.owner(result).checkOpen(use);
      check(use, result, cotangent);
      Value value = Mark.read(tape, use, result);
      tape.endForward();
      Mark mark = Mark.find(tape, result);
      tape.hasBeenRead |= mark != null && mark.isTracked();
      if (value != null) {
        Tensor seed = cotangent == null ? Tensors.onesLike(result) : tape.hold(cotangent);
        value.add(result.dtype(), Internals.layout(result), seed);
      }
      return tape.hold(result.dup());
    }
  }

  private static void check(String use, Tensor result, @Nullable Tensor cotangent) {
    if (!Pairs.isInexact(result.dtype())) {
      throw new DTypeException(
          "%s: the function gave %s, and only floats have gradients"
              .formatted(use, result.dtype().numpyName()));
    } else if (cotangent == null && result.dtype().isComplex()) {
      throw new DTypeException(
          "%s: the loss is %s; take its real() or abs(), or use Grad.vjp"
              .formatted(use, result.dtype().numpyName()));
    } else if (cotangent == null && result.length() != 1) {
      throw new ShapeException(
          "%s: the loss has shape %s, not one element; take its sum() or mean(), or use Grad.vjp"
              .formatted(use, Arrays.toString(result.shape())));
    } else if (cotangent != null && !Arrays.equals(cotangent.shape(), result.shape())) {
      throw new ShapeException(
          "%s: the function gave shape %s, but the cotangent has %s"
              .formatted(use, Arrays.toString(result.shape()), Arrays.toString(cotangent.shape())));
    }
  }

  /** The tensor, or else a copy that replaces it: in C order, and all of a storage of its own. */
  static Tensor ownedAlone(Tensor tensor) {
    Layout layout = Internals.layout(tensor);
    if (layout.isContiguous()
        && Value.isSoleOwner(tensor)
        && (!tensor.isView()
            || Pairs.storageLength("Grad", tensor) == Pairs.layoutOf(tensor).length())) {
      return tensor;
    }
    try (tensor) {
      return tensor.dup(Order.C);
    }
  }
}
