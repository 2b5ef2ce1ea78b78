package dev.tandem.grad;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import dev.tandem.Tensors;
import dev.tandem.internal.Elements;
import dev.tandem.internal.Pairs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The value of a function, and the gradient of each input. A gradient has its input's shape, dtype
 * and device, and storage of its own. The group's tensors are the value and then the gradients.
 */
public final class Gradients extends TensorGroup<Gradients> {
  /** What PyTorch adds to the norm before it divides. */
  private static final double CLIP_EPSILON = 1e-6;

  private final List<Tensor> inputs;
  private final Map<Elements, Tensor> byInput = new HashMap<>();

  Gradients(List<Tensor> inputs, List<Tensor> gradients, Tensor value) {
    super(names(gradients.size()), joined(value, gradients));
    this.inputs = List.copyOf(inputs);
    for (int i = 0; i < inputs.size(); i++) {
      byInput.put(Elements.of(inputs.get(i)), gradients.get(i));
    }
  }

  /**
   * {@return gradients that were computed in some other way} It takes over {@code gradients} and
   * {@code value}.
   *
   * @param inputs distinct tensors
   * @param gradients one for each input, of its shape and dtype
   */
  public static Gradients of(List<Tensor> inputs, List<Tensor> gradients, Tensor value) {
    if (inputs.size() != gradients.size()) {
      throw new IllegalArgumentException(
          "Gradients.of: %d inputs have %d gradients".formatted(inputs.size(), gradients.size()));
    }
    for (int i = 0; i < inputs.size(); i++) {
      Tensor input = inputs.get(i);
      Tensor gradient = gradients.get(i);
      if (!Arrays.equals(input.shape(), gradient.shape())) {
        throw new ShapeException(
            "Gradients.of: input %d has shape %s, but its gradient %s"
                .formatted(i, Arrays.toString(input.shape()), Arrays.toString(gradient.shape())));
      } else if (input.dtype() != gradient.dtype() || !Pairs.isInexact(input.dtype())) {
        throw new DTypeException(
            "Gradients.of: input %d is %s and its gradient %s, not one floating-point dtype"
                .formatted(i, input.dtype().numpyName(), gradient.dtype().numpyName()));
      }
    }
    Gradients made = new Gradients(inputs, gradients, value);
    if (made.byInput.size() != inputs.size()) {
      throw new IllegalArgumentException("Gradients.of: an input is listed twice");
    }
    return made;
  }

  /** {@return what the function gave} */
  public Tensor value() {
    return tensors().get(0);
  }

  /** {@return the inputs, each once} They are the caller's, and are not closed with this group. */
  public List<Tensor> inputs() {
    return inputs;
  }

  /** {@return whether it has a gradient for that tensor} */
  public boolean has(Tensor input) {
    return byInput.containsKey(Elements.of(input));
  }

  /**
   * {@return the gradient of one input}
   *
   * @throws IllegalArgumentException if that was not an input
   */
  public Tensor get(Tensor input) {
    Tensor gradient = byInput.get(Elements.of(input));
    if (gradient == null) {
      throw new IllegalArgumentException(
          "get: this %s tensor of shape %s is not one of the %d inputs"
              .formatted(input.dtype().numpyName(), Arrays.toString(input.shape()), inputs.size()));
    }
    return gradient;
  }

  /** {@return the Euclidean norm of all the gradients as one vector, as a new FLOAT64 scalar} */
  public Tensor norm() {
    if (inputs.isEmpty()) {
      return Tensors.scalar(0.0);
    }
    try (Scope scope = Scope.open()) {
      List<Tensor> norms = new ArrayList<>();
      for (Tensor gradient : gradients()) {
        Tensor norm =
            gradient.dtype().byteSize() < Float.BYTES
                ? gradient.lazy().castTo(DType.FLOAT32).norm2().eval()
                : gradient.norm2();
        norms.add(beside(norm, gradients().get(0)));
      }
      return Tensors.stack(0, norms).castTo(DType.FLOAT64).norm2().keep();
    }
  }

  /**
   * Scales the gradients in place, so that their {@link #norm} is at most {@code largest}, as
   * PyTorch's {@code clip_grad_norm_} does.
   *
   * @return these gradients
   */
  public Gradients clipNorm(double largest) {
    if (!(largest >= 0)) {
      throw new IllegalArgumentException("clipNorm: the norm " + largest + " is not 0 or more");
    }
    try (Scope scope = Scope.open()) {
      Tensor wide = norm().addi(CLIP_EPSILON).rdiv(largest).minimumi(1.0);
      Tensor narrow = wide.castTo(DType.FLOAT32);
      for (Tensor gradient : gradients()) {
        gradient.muli(
            beside(gradient.dtype().realType() == DType.FLOAT64 ? wide : narrow, gradient));
      }
    }
    return this;
  }

  /**
   * Adds another's value and gradients to these, in place, as for several small batches.
   *
   * @param other of the same inputs; it stays open
   * @return these gradients
   */
  public Gradients add(Gradients other) {
    if (!byInput.keySet().equals(other.byInput.keySet())) {
      throw new IllegalArgumentException("add: the two are gradients of different inputs");
    }
    value().addi(other.value());
    inputs.forEach(input -> get(input).addi(other.get(input)));
    return this;
  }

  /**
   * Multiplies the value and the gradients in place, as for the mean of several batches.
   *
   * @return these gradients
   */
  public Gradients scale(double factor) {
    tensors().forEach(tensor -> tensor.muli(factor));
    return this;
  }

  private List<Tensor> gradients() {
    return tensors().subList(1, tensors().size());
  }

  private static Tensor beside(Tensor number, Tensor other) {
    return number.device() == other.device() ? number : number.dup(other.device());
  }

  private static List<String> names(int gradients) {
    String[] names = new String[1 + gradients];
    Arrays.fill(names, "gradient");
    names[0] = "value";
    return Arrays.asList(names);
  }

  private static Tensor[] joined(Tensor value, List<Tensor> gradients) {
    List<Tensor> all = new ArrayList<>(gradients);
    all.add(0, value);
    return all.toArray(Tensor[]::new);
  }
}
