package dev.tandem.nn;

import dev.tandem.Tensor;
import dev.tandem.TensorGroup;
import java.util.List;

/**
 * PyTorch's {@code LSTM} with {@code batch_first}. It turns {@code [batch, steps, inputs]} into
 * {@code [batch, steps, directions × hidden]}. A state is {@code [layers × directions, batch,
 * hidden]}.
 */
public final class Lstm implements Layer {
  private final Recurrence recurrence;

  Lstm(Recurrence recurrence) {
    this.recurrence = recurrence;
  }

  /** The output of every step, and the state after the last. */
  public static final class Result extends TensorGroup<Result> {
    private Result(List<Tensor> tensors) {
      super(List.of("output", "hidden", "cell"), tensors.toArray(Tensor[]::new));
    }

    /** {@return the last layer's hidden state at every step} */
    public Tensor output() {
      return tensors().get(0);
    }

    /** {@return the last hidden state of each layer and direction} */
    public Tensor hidden() {
      return tensors().get(1);
    }

    /** {@return the last cell state of each layer and direction} */
    public Tensor cell() {
      return tensors().get(2);
    }
  }

  @Override
  public Parts parts() {
    return recurrence.parts;
  }

  /** {@return the output of every step, from a state of zeros} */
  @Override
  public Tensor apply(Tensor input) {
    return recurrence.apply(input);
  }

  /** {@return the output and the last state, from a state of zeros} */
  public Result run(Tensor input) {
    return new Result(recurrence.run(input, List.of()));
  }

  /** {@return the output and the last state, from a given state} */
  public Result run(Tensor input, Tensor hidden, Tensor cell) {
    return new Result(recurrence.run(input, List.of(hidden, cell)));
  }

  @Override
  public String toString() {
    return summary();
  }
}
