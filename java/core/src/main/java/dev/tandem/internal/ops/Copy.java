package dev.tandem.internal.ops;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/** The op behind {@code dup}, {@code castTo} and {@code assign}. */
public final class Copy {
  private Copy() {}

  public static Tensor of(Tensor source, DType dtype, Order order) {
    return Call.of(Ops.COPY).input(source).ints(dtype.code(), order == Order.F ? 1 : 0).run();
  }

  /**
   * A copy to {@code dtype} in C order, which refuses a value that is out of an integer's range.
   */
  public static Call checked(Tensor source, DType dtype) {
    return Call.of(Ops.COPY)
        .input(source)
        .ints(dtype.code(), 0, keepsBits(source.dtype(), dtype) ? 0 : 1);
  }

  /** Java's signed integers stand in for the unsigned ones of their width. */
  public static boolean keepsBits(DType from, DType to) {
    return from == to || (from.isInteger() && to.isInteger() && from.byteSize() == to.byteSize());
  }
}
