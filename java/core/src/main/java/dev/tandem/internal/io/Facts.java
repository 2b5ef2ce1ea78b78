package dev.tandem.internal.io;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Layout;
import java.util.Arrays;

/** What native code says of an array in a file. */
public record Facts(DType dtype, Order order, boolean bigEndian, Layout layout) {
  private static final int HEAD = 4;

  /** Room for the dtype's code, the order, the byte order, the rank, the shape and the strides. */
  static long[] blank() {
    return new long[HEAD + 2 * Layout.MAX_RANK];
  }

  static Facts parse(long[] words) {
    int strides = HEAD + (int) words[3];
    Layout layout =
        new Layout(
            Arrays.copyOfRange(words, HEAD, strides),
            Arrays.copyOfRange(words, strides, 2 * strides - HEAD),
            0);
    return new Facts(
        DTypes.ofCode((int) words[0]), words[1] == 0 ? Order.C : Order.F, words[2] != 0, layout);
  }
}
