package dev.tandem.internal.ops;

import dev.tandem.internal.Op;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.List;

/** Joins a product and a fused expression of its result, which then runs on each tile. */
public final class Epilogue {
  private Epilogue() {}

  public static boolean accepts(Op op) {
    return op.equals(Ops.MMUL) || op.equals(Ops.LINEAR) || op.equals(Ops.CONV2D);
  }

  /**
   * {@code words} are the integer arguments of {@link Ops#FUSED}, for inputs that are {@code
   * others} with the product's result inserted at {@code position}.
   */
  public static Call of(Call product, List<?> others, int position, long[] words) {
    Call call = Call.of(Ops.FUSED_PRODUCT);
    for (int i = 0; i < product.inputCount(); i++) {
      call.operand(product.inputAt(i));
    }
    others.forEach(call::operand);
    long[] own = product.integerArguments();
    return call.ints(new long[] {product.op().id(), product.inputCount(), own.length})
        .ints(own)
        .ints((long) position)
        .ints(words);
  }
}
