package dev.tandem.signal;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/** A filtered piece of a signal, and the state that the next piece starts from. */
public final class Filtered extends TensorGroup<Filtered> {
  Filtered(Tensor output, Tensor state) {
    super(List.of("output", "state"), output, state);
  }

  /** {@return the filtered signal} */
  public Tensor output() {
    return tensors().get(0);
  }

  /** {@return the filter's last state} */
  public Tensor state() {
    return tensors().get(1);
  }
}
