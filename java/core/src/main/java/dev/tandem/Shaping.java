package dev.tandem;

import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;
import dev.tandem.internal.ops.Rearranging;
import dev.tandem.internal.ops.ShapingOps;

/** Copies that repeat, shift, pad or mask a tensor's elements. Each keeps the dtype. */
public sealed interface Shaping permits Tensor {
  /**
   * {@return the whole tensor, repeated along each axis}
   *
   * @param times how often on each axis; the shorter of this and the shape gets leading ones
   */
  default Tensor tile(long... times) {
    return ShapingOps.tile(self(), times);
  }

  /**
   * {@return a vector with each element of the flattened tensor several times in a row}
   *
   * @param times how often
   */
  default Tensor repeat(long times) {
    try (Tensor flat = self().reshape(-1)) {
      return flat.repeat(times, 0);
    }
  }

  /**
   * {@return each slice along an axis several times in a row}
   *
   * @param times how often
   * @param axis the axis that grows
   */
  default Tensor repeat(long times, int axis) {
    return ShapingOps.repeat(self(), times, axis);
  }

  /**
   * {@return each slice along an axis as often as its count says}
   *
   * @param counts integers that broadcast to the size of the axis
   * @param axis the axis that grows
   */
  default Tensor repeat(Tensor counts, int axis) {
    return ShapingOps.repeat(self(), counts, axis);
  }

  /**
   * {@return the elements moved forward in C order, where those that leave the end come first}
   *
   * @param shift how far; a negative shift moves backwards
   */
  default Tensor roll(long shift) {
    try (Tensor flat = self().reshape(-1);
        Tensor rolled = flat.roll(shift, 0)) {
      return rolled.reshape(self().shape());
    }
  }

  /**
   * {@return the slices moved forward along an axis, where those that leave the end come first}
   *
   * @param shift how far; a negative shift moves backwards
   * @param axis the axis to move along
   */
  default Tensor roll(long shift, int axis) {
    return roll(new long[] {shift}, new int[] {axis});
  }

  /**
   * {@return the elements moved along several axes, as {@link #roll(long, int)} moves them}
   *
   * @param shifts how far on each of the axes
   * @param axes the axes to move along
   */
  default Tensor roll(long[] shifts, int[] axes) {
    return ShapingOps.roll(self(), shifts, axes);
  }

  /**
   * {@return the tensor with zeros around it}
   *
   * @param widths a pair {@code {before, after}} for each axis, or one pair for all
   */
  default Tensor pad(long[][] widths) {
    return pad(widths, PadMode.CONSTANT);
  }

  /**
   * {@return the tensor with a number around it}
   *
   * @param widths a pair {@code {before, after}} for each axis, or one pair for all
   * @param value the number
   */
  default Tensor pad(long[][] widths, double value) {
    return ShapingOps.pad(self(), widths, PadMode.CONSTANT, call -> call.input(value));
  }

  /**
   * {@return the tensor with an integer around it}
   *
   * @param widths a pair {@code {before, after}} for each axis, or one pair for all
   * @param value the integer
   */
  default Tensor pad(long[][] widths, long value) {
    return ShapingOps.pad(self(), widths, PadMode.CONSTANT, call -> call.input(value));
  }

  /**
   * {@return the tensor with a border around it, which may be wider than the tensor}
   *
   * @param widths a pair {@code {before, after}} for each axis, or one pair for all
   * @param mode what the border holds
   */
  default Tensor pad(long[][] widths, PadMode mode) {
    return ShapingOps.pad(self(), widths, mode, call -> call.input(0L));
  }

  /** {@return each matrix with zeros above its main diagonal} */
  default Tensor tril() {
    return tril(0);
  }

  /**
   * {@return each matrix with zeros above a diagonal}
   *
   * @param diagonal 0 for the main diagonal, more for one above it, less for one below
   */
  default Tensor tril(long diagonal) {
    return Call.of(Ops.TRIL).input(self()).ints(diagonal).run();
  }

  /** {@return each matrix with zeros below its main diagonal} */
  default Tensor triu() {
    return triu(0);
  }

  /**
   * {@return each matrix with zeros below a diagonal}
   *
   * @param diagonal 0 for the main diagonal, more for one above it, less for one below
   */
  default Tensor triu(long diagonal) {
    return Call.of(Ops.TRIU).input(self()).ints(diagonal).run();
  }

  /** {@return a square matrix with this vector on its diagonal, or this matrix's diagonal} */
  default Tensor diag() {
    return ShapingOps.diag(self());
  }

  private Tensor self() {
    return (Tensor) this;
  }

  /**
   * {@return a copy without some positions of an axis}
   *
   * @param indices integers, of which a negative one counts from the end, or a mask of the axis
   */
  default Tensor delete(Tensor indices, int axis) {
    return Rearranging.delete((Tensor) this, indices, axis);
  }

  /**
   * {@return a copy with {@code values}, cast to this dtype, before a position of an axis}
   *
   * @param values any number of slices if it has this rank, and otherwise one; they are broadcast
   */
  default Tensor insert(long position, Tensor values, int axis) {
    return Rearranging.insert((Tensor) this, position, values, axis);
  }
}
