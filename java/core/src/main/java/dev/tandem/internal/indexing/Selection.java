package dev.tandem.internal.indexing;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.Op;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.AxisMoves;
import dev.tandem.internal.ops.Reshaping;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * NumPy's advanced indexing. A subscript becomes a view in which the axes that are picked from are
 * adjacent, and one integer tensor for each of them, which is what the native ops take. The
 * temporaries belong to the caller's scope.
 */
final class Selection {
  private final String op;
  private final Layout sliced;
  private final List<Tensor> positions = new ArrayList<>();

  /** The size and stride of each axis that is picked from, and of each other axis. */
  private final List<long[]> picked = new ArrayList<>();

  private final List<long[]> whole = new ArrayList<>();

  /** Where the axes that are picked from go among the others. */
  private int place = -1;

  Selection(String op, Tensor tensor, Index[] indices) {
    this.op = op;
    Layout layout = Internals.layout(tensor);
    this.sliced = Slicing.apply(op, layout, indices);
    int spare = Slicing.spareAxes(op, layout, indices);
    int axis = 0;
    for (Index each : indices) {
      Entry index = Entry.of(each);
      int axes =
          switch (index.kind()) {
            case POINT -> 0;
            case RANGE, NEW_AXIS -> 1;
            case ELLIPSIS -> spare;
            case TENSOR -> index.axes();
          };
      if (index.kind() == Entry.Kind.TENSOR) {
        pick(index, axis);
      } else {
        keep(axis, axis + axes);
      }
      axis += axes;
    }
    keep(axis, sliced.rank());
    place = areAdjacent(indices) ? place : 0;
  }

  static boolean isAdvanced(Index[] indices) {
    for (Index each : indices) {
      Entry index = Entry.of(each);
      if (index.kind() == Entry.Kind.TENSOR) {
        return true;
      }
    }
    return false;
  }

  /** Runs a gather on the selected elements of {@code tensor}. */
  Tensor read(Op gather, Tensor tensor) {
    Tensor table = table(tensor);
    if (place == 0 || place < whole.size() || !AxisMoves.isTransposed(Internals.layout(table))) {
      return withPositions(Call.of(gather).input(table), place).run();
    }
    // Each pick is one block of memory, so the blocks are copied whole and the axes moved after.
    int[] leading = IntStream.range(0, place).toArray();
    int[] trailing = IntStream.range(0, place).map(axis -> -1 - axis).toArray();
    Tensor blocks =
        withPositions(Call.of(gather).input(table.moveAxis(leading, trailing)), 0).run();
    return blocks.moveAxis(trailing, leading);
  }

  /** Runs a scatter, which has its values already, on the selected elements of {@code tensor}. */
  void write(Call scatter, Tensor tensor) {
    withPositions(scatter, place).into(table(tensor));
  }

  private Call withPositions(Call call, int axis) {
    for (Tensor index : positions) {
      call = call.input(index);
    }
    return call.ints(axis);
  }

  private Tensor table(Tensor tensor) {
    List<long[]> axes = new ArrayList<>(whole);
    axes.addAll(place, picked);
    long[] shape = new long[axes.size()];
    long[] strides = new long[axes.size()];
    for (int axis = 0; axis < shape.length; axis++) {
      shape[axis] = axes.get(axis)[0];
      strides[axis] = axes.get(axis)[1];
    }
    return Internals.view(tensor, new Layout(shape, strides, sliced.offset()));
  }

  private void keep(int from, int to) {
    for (int axis = from; axis < to; axis++) {
      whole.add(new long[] {sliced.shape()[axis], sliced.strides()[axis]});
    }
  }

  private void pick(Entry index, int axis) {
    place = place < 0 ? whole.size() : place;
    Layout covered =
        new Layout(
            Arrays.copyOfRange(sliced.shape(), axis, axis + index.axes()),
            Arrays.copyOfRange(sliced.strides(), axis, axis + index.axes()),
            0);
    if (index.isMask()) {
      covered = pickByMask(index.tensor(), covered);
    } else {
      positions.add(index.tensor());
    }
    for (int i = 0; i < covered.rank(); i++) {
      picked.add(new long[] {covered.shape()[i], covered.strides()[i]});
    }
  }

  /**
   * Axes that strides can join take one index instead of several. Rank 0 becomes a new axis. As in
   * NumPy, an empty axis of the mask matches any size.
   */
  private Layout pickByMask(Tensor mask, Layout covered) {
    for (int axis = 0; axis < mask.rank(); axis++) {
      if (mask.size(axis) != 0 && mask.size(axis) != covered.shape()[axis]) {
        throw new IndexOutOfBoundsException(
            String.format(
                "%s: a mask of shape %s does not match the sizes %s that it covers",
                op, Arrays.toString(mask.shape()), Arrays.toString(covered.shape())));
      }
    }
    Layout joined = Reshaping.view(covered, new long[] {covered.length()});
    positions.addAll((joined == null ? mask : mask.reshape(-1)).nonzero());
    return joined == null ? covered : joined;
  }

  /** Among index tensors, NumPy counts a point as one too. */
  private static boolean areAdjacent(Index[] indices) {
    int runs = 0;
    boolean inRun = false;
    for (Index each : indices) {
      Entry index = Entry.of(each);
      boolean advanced = index.kind() == Entry.Kind.TENSOR || index.kind() == Entry.Kind.POINT;
      runs += advanced && !inRun ? 1 : 0;
      inRun = advanced;
    }
    return runs == 1;
  }
}
