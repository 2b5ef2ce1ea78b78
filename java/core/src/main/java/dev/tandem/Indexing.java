package dev.tandem;

import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.indexing.IndexingOps;
import dev.tandem.internal.ops.Creation;
import dev.tandem.internal.ops.Rearranging;
import java.util.List;

/**
 * Reading and writing at positions that tensors give; {@link Views#get(Index...)} reads under any
 * subscript. Positions may have any integer dtype, and negative ones count from the end. One that
 * is out of range throws {@link IndexOutOfBoundsException} and leaves the destination as it was.
 * Where a position repeats, values are applied in their C order, on any number of threads.
 */
public sealed interface Indexing permits Tensor {
  /**
   * {@return the elements at some positions of the flattened tensor, in the shape of {@code
   * indices}}
   *
   * @param indices positions in C order
   */
  default Tensor take(Tensor indices) {
    try (Tensor flat = self().reshape(-1)) {
      return flat.take(indices, 0);
    }
  }

  /**
   * {@return the slices at some positions of an axis, whose place the axes of {@code indices} take}
   *
   * @param indices positions on the axis
   * @param axis the axis to pick from
   */
  default Tensor take(Tensor indices, int axis) {
    return IndexingOps.take(self(), indices, axis);
  }

  /**
   * {@return elements picked from each line along an axis by that line's own positions} This
   * applies the result of {@code argSort} or {@code topK}.
   *
   * @param indices positions, with this tensor's rank, that broadcast with it on the other axes
   * @param axis the axis to pick from
   */
  default Tensor takeAlongAxis(Tensor indices, int axis) {
    return Call.of(Ops.TAKE_ALONG_AXIS).input(self()).input(indices).ints(axis).run();
  }

  /**
   * Assigns to the elements under a subscript, as NumPy's {@code t[indices] = values} does.
   *
   * @param indices any subscript that {@link Views#get(Index...)} takes
   * @param values cast to this dtype, and broadcast to the shape that {@code get} would give
   * @return this tensor
   */
  default Tensor put(Index[] indices, Tensor values) {
    return IndexingOps.put(self(), indices, values);
  }

  /**
   * Assigns one number to the elements under a subscript.
   *
   * @param indices any subscript that {@link Views#get(Index...)} takes
   * @param value the number
   * @return this tensor
   */
  default Tensor put(Index[] indices, double value) {
    try (Tensor element = Creation.full(self().device(), self().dtype(), value)) {
      return put(indices, element);
    }
  }

  /**
   * Assigns one integer to the elements under a subscript.
   *
   * @param indices any subscript that {@link Views#get(Index...)} takes
   * @param value the integer
   * @return this tensor
   */
  default Tensor put(Index[] indices, long value) {
    try (Tensor element = Creation.full(self().device(), self().dtype(), value)) {
      return put(indices, element);
    }
  }

  /**
   * Assigns under a subscript of one entry, as {@link #put(Index[], Tensor)} does.
   *
   * @param index the entry, such as {@code Index.of(mask)}
   * @param values the new elements
   * @return this tensor
   */
  default Tensor put(Index index, Tensor values) {
    return put(new Index[] {index}, values);
  }

  /**
   * Assigns one number under a subscript of one entry.
   *
   * @param index the entry, such as {@code Index.of(mask)}
   * @param value the number
   * @return this tensor
   */
  default Tensor put(Index index, double value) {
    return put(new Index[] {index}, value);
  }

  /**
   * Assigns one integer under a subscript of one entry.
   *
   * @param index the entry, such as {@code Index.of(mask)}
   * @param value the integer
   * @return this tensor
   */
  default Tensor put(Index index, long value) {
    return put(new Index[] {index}, value);
  }

  /**
   * Adds to the elements under a subscript, once for each time that they occur in it, as NumPy's
   * {@code add.at} does.
   *
   * @param indices any subscript that {@link Views#get(Index...)} takes
   * @param values broadcast to the shape that {@code get} would give
   * @return this tensor
   * @throws DTypeException if the values are of a higher kind, such as floats for integers
   */
  default Tensor addAt(Index[] indices, Tensor values) {
    return IndexingOps.addAt(self(), indices, values);
  }

  /**
   * Adds under a subscript of one entry, as {@link #addAt(Index[], Tensor)} does.
   *
   * @param index the entry, such as {@code Index.of(rows)}
   * @param values what to add
   * @return this tensor
   */
  default Tensor addAt(Index index, Tensor values) {
    return addAt(new Index[] {index}, values);
  }

  /**
   * {@return a copy with new values in the elements that {@link #takeAlongAxis} would read}
   *
   * @param indices positions, with this tensor's rank, that broadcast with it on the other axes
   * @param values cast to this dtype, and broadcast to the elements that are meant
   * @param axis the axis that the positions are on
   */
  default Tensor scatter(Tensor indices, Tensor values, int axis) {
    return IndexingOps.scatterIntoCopy(Ops.SCATTER, self(), indices, values, axis);
  }

  /**
   * Does {@link #scatter} in place, as NumPy's {@code put_along_axis} does.
   *
   * @param indices positions on the axis
   * @param values the new elements
   * @param axis the axis that the positions are on
   * @return this tensor
   */
  default Tensor scatteri(Tensor indices, Tensor values, int axis) {
    return IndexingOps.scatter(Ops.SCATTER, self(), indices, values, axis);
  }

  /**
   * {@return a copy with values added to the elements that {@link #takeAlongAxis} would read}
   *
   * @param indices positions, with this tensor's rank, that broadcast with it on the other axes
   * @param values of no higher kind than this dtype, broadcast to the elements that are meant
   * @param axis the axis that the positions are on
   */
  default Tensor scatterAdd(Tensor indices, Tensor values, int axis) {
    return IndexingOps.scatterIntoCopy(Ops.SCATTER_ADD, self(), indices, values, axis);
  }

  /**
   * Does {@link #scatterAdd} in place.
   *
   * @param indices positions on the axis
   * @param values what to add
   * @param axis the axis that the positions are on
   * @return this tensor
   */
  default Tensor scatterAddi(Tensor indices, Tensor values, int axis) {
    return IndexingOps.scatter(Ops.SCATTER_ADD, self(), indices, values, axis);
  }

  /**
   * {@return for each axis, an INT64 vector of the positions of the elements that are not zero}
   * They are in C order, and NaN is not zero.
   *
   * @throws ShapeException if the rank is 0
   */
  default List<Tensor> nonzero() {
    try (Tensor indices = IndexingOps.nonzero(self())) {
      return indices.unstack(0);
    }
  }

  /**
   * {@return an INT64 matrix with a row of indices for each element that is not zero}
   *
   * @throws ShapeException if the rank is 0
   */
  default Tensor argWhere() {
    try (Tensor indices = IndexingOps.nonzero(self())) {
      return indices.transpose();
    }
  }

  /**
   * {@return zeros along a new last axis, with a 1 at the position that each element names}
   *
   * @param dtype the result's dtype
   * @param classes the size of the new axis
   * @throws IndexOutOfBoundsException if an element is negative, or not below {@code classes}
   */
  default Tensor oneHot(DType dtype, long classes) {
    return Call.of(Ops.ONE_HOT).input(self()).ints(dtype.code(), classes).run();
  }

  private Tensor self() {
    return (Tensor) this;
  }

  /**
   * {@return for each axis of a shape, the INT64 index of these positions in C order}
   *
   * @throws IndexOutOfBoundsException if a position is negative or past the shape's end
   */
  default List<Tensor> unravelIndex(long... shape) {
    return Rearranging.unravelIndex((Tensor) this, shape);
  }
}
