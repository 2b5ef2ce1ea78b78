package dev.tandem.nn;

import dev.tandem.Expr;
import dev.tandem.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The elementwise part of one step of a recurrent layer. Every tensor is {@code [batch, hidden]},
 * and a list of states begins with the hidden one.
 */
interface Cell {
  /** How many tensors a step saves for its backward pass. */
  int SAVED = 4;

  /** What one step reads and writes. */
  record Step(List<Tensor> before, List<Tensor> after, List<Tensor> saved) {}

  /**
   * The gradients that reach a step.
   *
   * @param saved of {@link Step#saved}; only a gradient of higher order has any
   */
  record Incoming(List<Expr> after, @Nullable List<Tensor> saved) {
    /** The whole gradient of a saved tensor, from the part that comes through this step. */
    Expr ofSaved(int index, Expr through) {
      return saved == null ? through : through.add(saved.get(index));
    }
  }

  String name();

  int gates();

  int states();

  /** Whether it uses only the sum of its two products, which then have the same gradient. */
  boolean addsProducts();

  /** Writes the step's new states and saved tensors, from the two products of each gate. */
  void forward(Step step, List<Tensor> ofInput, List<Tensor> ofHidden);

  /**
   * Writes the gradients of the two products of each gate.
   *
   * @return those of the earlier states, apart from what passes through the product; null for zero
   */
  List<@Nullable Expr> backward(
      Step step, Incoming gradients, List<Tensor> ofInput, List<Tensor> ofHidden);

  /** The derivative of the sigmoid, from its value. */
  static Expr sigmoidSlope(Tensor value) {
    return value.lazy().rsub(1).mul(value);
  }

  /** The derivative of tanh, from its value. */
  static Expr tanhSlope(Expr value) {
    return value.square().rsub(1);
  }
}
