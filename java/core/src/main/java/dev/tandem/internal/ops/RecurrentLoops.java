package dev.tandem.internal.ops;

import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/**
 * The native loops of an LSTM and a GRU through time. An LSTM has a hidden and a cell state, and a
 * GRU only the first. The operands are all float32 or all float64.
 */
public final class RecurrentLoops {
  private RecurrentLoops() {}

  /**
   * Each state as {@code [1 + steps, batch, hidden]}, and then what each step saves, as {@code
   * [steps, 4, batch, hidden]}.
   *
   * @param operands the product with the input, as {@code [steps, batch, gates × hidden]}; the
   *     hidden weight; its bias; and each first state
   */
  public static Tensor[] forward(Tensor... operands) {
    return run(Ops.RECURRENCE, operands);
  }

  /**
   * The gradients of the product with the input, of a GRU's product with the hidden state, and of
   * each first state.
   *
   * @param operands the hidden weight; the last two results of {@link #forward}; and the gradient
   *     of each state
   */
  public static Tensor[] backward(Tensor... operands) {
    return run(Ops.RECURRENCE_BACKWARD, operands);
  }

  private static Tensor[] run(Op op, Tensor[] operands) {
    Call call = Call.of(op);
    for (Tensor operand : operands) {
      call.input(operand);
    }
    return call.runAll();
  }
}
