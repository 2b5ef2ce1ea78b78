package dev.tandem.internal.indexing;

import dev.tandem.ClosedException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.backend.ShapeInfo;
import dev.tandem.internal.Failures;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import dev.tandem.internal.lifetime.Owner;
import dev.tandem.internal.ops.AxisMoves;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;

/** Cuts a tensor into a list of views. */
public final class Splitting {
  /** Each part is an object on the heap, so a longer list is surely a mistake. */
  private static final int MAX_PARTS = 1 << 24;

  private Splitting() {}

  public static List<Tensor> into(String op, Tensor tensor, int parts, int along, boolean equal) {
    Layout layout = Internals.layout(tensor);
    int axis = Layout.axis(op, along, layout.rank());
    long size = layout.shape()[axis];
    if (parts < 1 || (equal && size % parts != 0)) {
      throw new ShapeException(
          String.format(
              "%s: axis %s of shape %s does not divide into %s parts",
              op, axis, Arrays.toString(layout.shape()), parts));
    }
    long each = size / parts;
    long longer = size % parts;
    return views(
        op,
        tensor,
        parts,
        i -> {
          long from = i * each + Math.min(i, longer);
          return Slicing.interval(layout, axis, from, from + each + (i < longer ? 1 : 0));
        });
  }

  public static List<Tensor> at(Tensor tensor, long[] cuts, int along) {
    Layout layout = Internals.layout(tensor);
    int axis = Layout.axis("split", along, layout.rank());
    return views(
        "split",
        tensor,
        cuts.length + 1L,
        i ->
            Slicing.interval(
                layout,
                axis,
                i == 0 ? 0 : cuts[i - 1],
                i < cuts.length ? cuts[i] : Long.MAX_VALUE));
  }

  public static List<Tensor> unstack(Tensor tensor, int along) {
    Layout layout = Internals.layout(tensor);
    int axis = Layout.axis("unstack", along, layout.rank());
    Layout first = AxisMoves.without(layout, 1L << axis);
    long stride = layout.length() == 0 ? 0 : layout.strides()[axis];
    return views(
        "unstack", tensor, layout.shape()[axis], i -> first.at(first.offset() + i * stride));
  }

  public static Tensor tad(Tensor tensor, long index, int[] dims) {
    IntFunction<Layout> part =
        withPack(
            tensor,
            dims,
            pack -> layouts(tensor, pack, index < 0 ? index + count(pack) : index, 1));
    return Internals.view(tensor, part.apply(0));
  }

  public static List<Tensor> tads(Tensor tensor, int[] dims) {
    return withPack(
        tensor,
        dims,
        pack -> {
          int count = checkedCount("tads", count(pack));
          return views("tads", tensor, count, layouts(tensor, pack, 0, count));
        });
  }

  private static <T> T withPack(Tensor tensor, int[] dims, Function<Owner, T> use) {
    long[] parent = ShapeInfo.of(tensor).toLongArray();
    while (true) {
      Internals.owner(tensor).checkOpen("tads");
      Owner pack = Owner.of(NativeOps.tadOnlyShapeInfo(parent, Layout.widen(dims)));
      try {
        return use.apply(pack);
      } catch (ClosedException e) {
        // Another thread has cleared the registry, or else closed the tensor, which is checked
        // next.
        Failures.clear();
      } finally {
        pack.close();
      }
    }
  }

  private static long count(Owner pack) {
    return pack.call("tads", NativeOps::getNumberOfTads);
  }

  private static IntFunction<Layout> layouts(Tensor tensor, Owner pack, long first, int count) {
    long[] offsets = new long[count];
    pack.run("tads", handle -> NativeOps.getPrimaryOffsets(handle, first, offsets));
    ShapeInfo info = ShapeInfo.parse(pack.call("tads", NativeOps::getPrimaryShapeInfo));
    Layout each = new Layout(info.shape(), info.strides(), 0);
    return i -> each.at(tensor.offset() + offsets[i]);
  }

  private static int checkedCount(String op, long count) {
    if (count > MAX_PARTS) {
      throw new ShapeException(op + ": " + count + " parts are over the limit of " + MAX_PARTS);
    }
    return (int) count;
  }

  private static List<Tensor> views(
      String op, Tensor tensor, long count, IntFunction<Layout> part) {
    List<Tensor> parts = new ArrayList<>(checkedCount(op, count));
    for (int i = 0; i < count; i++) {
      parts.add(Internals.view(tensor, part.apply(i)));
    }
    return Collections.unmodifiableList(parts);
  }
}
