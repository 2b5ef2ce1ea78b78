package dev.tandem.internal.grad;

import dev.tandem.Tensor;
import dev.tandem.internal.Layout;
import java.util.stream.IntStream;

/** How two layouts of one storage relate. */
final class Strides {
  private Strides() {}

  /** The vector from a layout's lowest element to its highest. */
  static Layout span(Layout layout) {
    long length = layout.length() == 0 ? 0 : layout.highest() - layout.lowest() + 1;
    return new Layout(new long[] {length}, new long[] {1}, layout.lowest());
  }

  static int[] broadcastAxes(Layout layout) {
    return IntStream.range(0, layout.rank())
        .filter(axis -> layout.strides()[axis] == 0 && layout.shape()[axis] > 1)
        .toArray();
  }

  /** Whether each reaches the same elements once, and {@link #rearrange} can go between them. */
  static boolean areRearrangements(Layout a, Layout b) {
    return a.isSameAs(b)
        || (a.length() == b.length() && a.offset() == b.offset() && isDense(a) && isDense(b));
  }

  /** A tensor in the shape of {@code from} as one in that of {@code to}: a view, if it can be. */
  static Tensor rearrange(Tensor tensor, Layout from, Layout to) {
    if (from.isSameAs(to) || (from.isContiguous() && to.isContiguous())) {
      return tensor.reshape(to.shape());
    }
    int[] order = to.memoryOrder();
    long[] shape = new long[order.length];
    int[] back = new int[order.length];
    for (int i = 0; i < order.length; i++) {
      shape[i] = to.shape()[order[i]];
      back[order[i]] = i;
    }
    try (Tensor stored = tensor.permute(from.memoryOrder());
        Tensor reshaped = stored.reshape(shape)) {
      return reshaped.permute(back);
    }
  }

  /** Whether it is contiguous in some order of its axes. */
  private static boolean isDense(Layout layout) {
    return layout.isContiguous()
        || (layout.highest() - layout.offset() + 1 == layout.length()
            && layout.lowest() == layout.offset()
            && !layout.overlapsItself());
  }
}
