package dev.tandem;

import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.fusion.Node;

/**
 * A native elementwise op. The build generates a constant for each row of the native table. An
 * operand is a tensor, an expression, a Double or a Long.
 */
@SuppressWarnings("TypeParameterUnusedInFormals") // See Expr.typed.
record Elementwise(Op op) implements ElementwiseRows {
  /** Runs the op if {@code self} is a tensor, and records it if that is an expression. */
  <T> T of(Object self) {
    return Expr.typed(self instanceof Tensor a ? Call.of(op).input(a).run() : record(self));
  }

  <T> T of(Object self, Object other) {
    return ofPair(self, self, other);
  }

  <T> T of(Object self, Object second, Object third) {
    return Expr.typed(
        self instanceof Tensor ? run(self, second, third) : record(self, second, third));
  }

  <T> T ofReversed(Object self, Object other) {
    return ofPair(self, other, self);
  }

  Tensor run(Object... operands) {
    return call(operands).run();
  }

  Tensor into(Tensor out, Object first, Object second) {
    return Call.of(op).operand(first).operand(second).into(out);
  }

  Tensor into(Tensor out, Object... operands) {
    return call(operands).into(out);
  }

  Expr record(Object... operands) {
    return Expr.of(new Node.Apply(op), operands);
  }

  private <T> T ofPair(Object self, Object first, Object second) {
    return Expr.typed(
        self instanceof Tensor
            ? Call.of(op).operand(first).operand(second).run()
            : record(first, second));
  }

  private Call call(Object[] operands) {
    Call call = Call.of(op);
    for (Object operand : operands) {
      call.operand(operand);
    }
    return call;
  }
}
