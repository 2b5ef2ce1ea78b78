package dev.tandem.oracle;

import dev.tandem.Tensor;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;

/** Reaches an op whose method on a tensor gives a view, so that only an expression runs it. */
public final class ByName {
  private ByName() {}

  public static Tensor run(String op, Tensor input) {
    return Call.of(Op.named(op)).input(input).run();
  }
}
