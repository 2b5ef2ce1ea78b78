package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.Tensor;

/** The op behind {@code dup}, {@code castTo} and {@code assign}. */
public final class Copy {
  public static final Op OP = Op.named("copy");

  private Copy() {}

  public static Tensor of(Tensor source, DType dtype, Order order) {
    return Call.of(OP).input(source).ints(dtype.code(), order == Order.F ? 1 : 0).run();
  }
}
