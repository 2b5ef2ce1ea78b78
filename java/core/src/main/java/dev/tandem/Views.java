package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.indexing.IndexingOps;
import dev.tandem.internal.indexing.SliceSyntax;
import dev.tandem.internal.indexing.Splitting;
import dev.tandem.internal.ops.AxisMoves;
import dev.tandem.internal.ops.Rearranging;
import dev.tandem.internal.ops.Reshaping;
import java.util.List;

/**
 * Other ways to see a tensor's elements. A view shares its storage with the tensor, so a write to
 * one shows in the other, and it is an owner of its own: either may be closed first. Broadcasts,
 * sliding windows and their views are read-only. Negative axes count from the end.
 */
public sealed interface Views permits Tensor {
  /**
   * {@return the elements under a subscript} Points, ranges and new axes give a view. An index
   * tensor or a mask gives a copy, by NumPy's rules of advanced indexing.
   *
   * @param indices the entries of the subscript; axes left over at the end stay whole
   * @throws IndexOutOfBoundsException if a position is outside its axis, or there are too many
   */
  default Tensor get(Index... indices) {
    return IndexingOps.get((Tensor) this, indices);
  }

  /**
   * {@return the view under a subscript in NumPy's syntax}
   *
   * @param subscript integers, slices, {@code None} and {@code ...}, such as {@code "1:, ::-1"}
   */
  default Tensor get(String subscript) {
    return get(SliceSyntax.parse(subscript));
  }

  /**
   * {@return the same elements, in C order, under another shape} It is a view where strides allow
   * one, as in NumPy, and otherwise a copy.
   *
   * @param shape the new sizes, of which one may be -1 for "the rest"
   */
  default Tensor reshape(long... shape) {
    long[] resolved = Reshaping.resolve(layout(), shape);
    Layout shared = Reshaping.view(layout(), resolved);
    return shared != null ? view(shared) : Reshaping.copy((Tensor) this, resolved);
  }

  /** {@return the elements as a contiguous vector: a view if they are contiguous, else a copy} */
  default Tensor ravel() {
    return layout().isContiguous() ? reshape(-1) : flatten();
  }

  /** {@return a copy of the elements as a vector, in C order} */
  default Tensor flatten() {
    return Reshaping.copy((Tensor) this, new long[] {layout().length()});
  }

  /**
   * {@return a view with the axes in another order}
   *
   * @param axes for each axis of the result, the axis of this tensor that it is
   */
  default Tensor permute(int... axes) {
    return view(AxisMoves.permute(layout(), axes));
  }

  /** {@return a view with the axes in reverse order} */
  default Tensor transpose() {
    return view(AxisMoves.transpose(layout()));
  }

  /** {@return a view with the last two axes exchanged, which transposes each matrix of a batch} */
  default Tensor matrixTranspose() {
    return view(AxisMoves.swap("matrixTranspose", layout(), -2, -1));
  }

  /**
   * {@return a view with two axes exchanged}
   *
   * @param first one axis
   * @param second the other
   */
  default Tensor swapAxes(int first, int second) {
    return view(AxisMoves.swap("swapAxes", layout(), first, second));
  }

  /**
   * {@return a view with one axis in a new place, and the others in their old order}
   *
   * @param source the axis to move
   * @param destination its place in the result
   */
  default Tensor moveAxis(int source, int destination) {
    return moveAxis(new int[] {source}, new int[] {destination});
  }

  /**
   * {@return a view with some axes in new places, and the others in their old order}
   *
   * @param sources the axes to move
   * @param destinations their places in the result
   */
  default Tensor moveAxis(int[] sources, int[] destinations) {
    return view(AxisMoves.move(layout(), sources, destinations));
  }

  /**
   * {@return a view without some axes of size 1}
   *
   * @param axes the axes to drop; none means every axis of size 1
   */
  default Tensor squeeze(int... axes) {
    return view(AxisMoves.squeeze(layout(), axes));
  }

  /**
   * {@return a view with new axes of size 1}
   *
   * @param axes their places in the result
   */
  default Tensor expandDims(int... axes) {
    return view(AxisMoves.expand(layout(), axes));
  }

  /**
   * {@return a view that repeats the elements to fill a shape} It is read-only.
   *
   * @param shape a shape that this tensor's broadcasts to
   */
  default Tensor broadcastTo(long... shape) {
    return view(Reshaping.broadcast("broadcastTo", layout(), shape.clone()).sealed());
  }

  /**
   * {@return a view that runs backwards along some axes}
   *
   * @param axes the axes to reverse; none means all
   */
  default Tensor flip(int... axes) {
    return view(AxisMoves.flip(layout(), axes));
  }

  /** {@return a view of the main diagonal of the first two axes} */
  default Tensor diagonal() {
    return diagonal(0, 0, 1);
  }

  /**
   * {@return a view of a diagonal of the first two axes}
   *
   * @param offset 0 for the main diagonal, more for one above it, less for one below
   */
  default Tensor diagonal(long offset) {
    return diagonal(offset, 0, 1);
  }

  /**
   * {@return a view in which two axes give way to a last axis along their diagonal}
   *
   * @param offset 0 for the main diagonal, more for one above it, less for one below
   * @param rowAxis the axis that counts rows
   * @param columnAxis the axis that counts columns
   */
  default Tensor diagonal(long offset, int rowAxis, int columnAxis) {
    return view(AxisMoves.diagonal(layout(), offset, rowAxis, columnAxis));
  }

  /**
   * {@return a view of every run of adjacent positions on an axis} That axis then counts the
   * windows, and a new last axis runs along each.
   *
   * @param size the positions in a window
   * @param axis the axis to slide along
   */
  default Tensor slidingWindows(long size, int axis) {
    return slidingWindows(size, 1, axis);
  }

  /**
   * {@return a view of evenly spaced windows, as {@link #slidingWindows(long, int)} lays them out}
   *
   * @param size the positions in a window
   * @param step the distance between the starts of two windows
   * @param axis the axis to slide along
   */
  default Tensor slidingWindows(long size, long step, int axis) {
    return view(AxisMoves.windows(layout(), size, step, axis).sealed());
  }

  /**
   * {@return views of equal parts}
   *
   * @param parts how many, which must divide the size of the axis
   * @param axis the axis to cut
   */
  default List<Tensor> split(int parts, int axis) {
    return Splitting.into("split", (Tensor) this, parts, axis, true);
  }

  /**
   * {@return views of the parts before, between and after some positions}
   *
   * @param cuts where each part but the first begins
   * @param axis the axis to cut
   */
  default List<Tensor> split(long[] cuts, int axis) {
    return Splitting.at((Tensor) this, cuts, axis);
  }

  /**
   * {@return views of parts whose sizes differ by at most 1, the longer first}
   *
   * @param parts how many
   * @param axis the axis to cut
   */
  default List<Tensor> arraySplit(int parts, int axis) {
    return Splitting.into("arraySplit", (Tensor) this, parts, axis, false);
  }

  /**
   * {@return a view for each position on an axis, without that axis}
   *
   * @param axis the axis to take apart
   */
  default List<Tensor> unstack(int axis) {
    return Splitting.unstack((Tensor) this, axis);
  }

  private Layout layout() {
    return Internals.layout((Tensor) this);
  }

  private Tensor view(Layout layout) {
    return Internals.view((Tensor) this, layout);
  }

  /** {@return a view turned by so many quarters, from the first of two axes towards the second} */
  default Tensor rot90(int turns, int from, int towards) {
    return Rearranging.rot90((Tensor) this, turns, from, towards);
  }
}
