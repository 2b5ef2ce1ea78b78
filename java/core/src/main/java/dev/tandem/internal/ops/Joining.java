package dev.tandem.internal.ops;

import dev.tandem.Order;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The calls behind the methods of {@link Tensors} that take several tensors. */
public final class Joining {
  private Joining() {}

  public static Tensor concat(int axis, List<Tensor> parts) {
    requireSome("concat", parts);
    Call call = Call.of(Ops.CONCAT);
    for (Tensor part : parts) {
      call = call.input(part);
    }
    return call.ints(axis).run();
  }

  public static Tensor stack(int axis, List<Tensor> parts) {
    requireSome("stack", parts);
    long[] shape = Internals.layout(parts.get(0)).shape();
    int place = Layout.axis("stack", axis, shape.length + 1);
    // F-ordered parts are copied as they lie, one after the other, and the axes moved afterwards.
    boolean reversed = true;
    int count = 0;
    for (Tensor part : parts) {
      Layout layout = Internals.layout(part);
      if (!Arrays.equals(layout.shape(), shape)) {
        throw new ShapeException(
            String.format(
                "stack: part %s has shape %s, but the first has %s",
                count, Arrays.toString(part.shape()), Arrays.toString(shape)));
      }
      reversed = reversed && AxisMoves.isTransposed(layout);
      count++;
    }
    if (!reversed && place < shape.length) {
      // Joined along the next axis, the elements are in order already, and the parts need no views.
      long[] stacked = new long[shape.length + 1];
      System.arraycopy(shape, 0, stacked, 0, place);
      System.arraycopy(shape, place, stacked, place + 1, shape.length - place);
      stacked[place] = count;
      Layout layout = Layout.dense(stacked, Order.C);
      try (Tensor joined = concat(place, parts)) {
        return Internals.share("stack", joined, layout, joined.device(), false);
      }
    }
    try (Scope scope = Scope.open()) {
      List<Tensor> expanded = new ArrayList<>(count);
      for (Tensor part : parts) {
        expanded.add(reversed ? part.transpose().expandDims(0) : part.expandDims(place));
      }
      Tensor joined = concat(reversed ? 0 : place, expanded);
      return (reversed ? joined.transpose().moveAxis(-1, place) : joined).keep();
    }
  }

  /** The shape that all of these broadcast to. */
  public static long[] commonShape(String op, long[][] shapes) {
    long[] common = new long[Arrays.stream(shapes).mapToInt(shape -> shape.length).max().orElse(0)];
    Arrays.fill(common, 1);
    for (long[] shape : shapes) {
      for (int back = 1; back <= shape.length; back++) {
        long size = shape[shape.length - back];
        int axis = common.length - back;
        if (common[axis] == 1) {
          common[axis] = size;
        } else if (size != 1 && size != common[axis]) {
          throw new ShapeException(
              "%s: shapes %s do not broadcast together".formatted(op, Arrays.deepToString(shapes)));
        }
      }
    }
    Layout.lengthOf(common);
    return common;
  }

  public static List<Tensor> broadcast(Tensor[] tensors) {
    long[][] shapes = Arrays.stream(tensors).map(Tensor::shape).toArray(long[][]::new);
    long[] shape = commonShape("broadcastArrays", shapes);
    try (Scope scope = Scope.open()) {
      List<Tensor> views = new ArrayList<>();
      for (Tensor tensor : tensors) {
        Layout layout = Reshaping.broadcast("broadcastArrays", Internals.layout(tensor), shape);
        views.add(Internals.view(tensor, layout.sealed()));
      }
      return kept(views);
    }
  }

  /** With {@code cartesian}, the first vector runs along the columns and the second the rows. */
  public static List<Tensor> meshgrid(Tensor[] vectors, boolean cartesian) {
    int[] axes = new int[vectors.length];
    long[] shape = new long[vectors.length];
    for (int i = 0; i < vectors.length; i++) {
      axes[i] = cartesian && vectors.length > 1 && i < 2 ? 1 - i : i;
      shape[axes[i]] = vectors[i].length();
    }
    try (Scope scope = Scope.open()) {
      List<Tensor> grids = new ArrayList<>();
      for (int i = 0; i < vectors.length; i++) {
        long[] line = new long[vectors.length];
        Arrays.fill(line, 1);
        line[axes[i]] = shape[axes[i]];
        grids.add(vectors[i].reshape(line).broadcastTo(shape).dup(Order.C));
      }
      return kept(grids);
    }
  }

  /** Nothing leaves the scope until all is made, so a failure frees the results so far. */
  private static List<Tensor> kept(List<Tensor> results) {
    results.forEach(Tensor::keep);
    return List.copyOf(results);
  }

  private static void requireSome(String op, List<Tensor> parts) {
    if (parts.isEmpty()) {
      throw new IllegalArgumentException(op + ": needs at least one tensor");
    }
  }
}
