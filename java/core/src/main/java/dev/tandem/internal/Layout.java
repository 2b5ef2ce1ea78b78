package dev.tandem.internal;

import dev.tandem.Order;
import dev.tandem.ShapeException;
import dev.tandem.internal.call.OperandKey;
import java.util.Arrays;

/**
 * Where a tensor's elements lie in its buffer, counted in elements. Immutable: nobody changes the
 * arrays that it is given or gives out. The native side checks it against the buffer on each use.
 */
public final class Layout {
  public static final int MAX_RANK = Abi.Limit.MAX_RANK;

  private final long[] shape;
  private final long[] strides;
  private final long offset;
  private final long length;
  private final boolean contiguous;
  private final boolean sealed;
  private long key;

  /** Takes over both arrays. */
  public Layout(long[] shape, long[] strides, long offset) {
    this(shape, strides, offset, false);
  }

  private Layout(long[] shape, long[] strides, long offset, boolean sealed) {
    this.sealed = sealed;
    this.shape = shape;
    this.strides = strides;
    this.offset = offset;
    this.length = lengthOf(shape);
    this.contiguous = isDense(Order.C);
  }

  private Layout(Layout whole, long first, long count) {
    shape = whole.shape.clone();
    shape[0] = count;
    strides = whole.strides;
    offset = whole.offset + (count > 0 ? first * strides[0] : 0);
    length = count * strides[0];
    contiguous = true;
    sealed = false;
  }

  /**
   * Part of the first axis of a contiguous layout that has several rows and is not empty. It is the
   * commonest view, and needs nothing counted or checked anew.
   */
  public Layout rows(long first, long count) {
    return new Layout(this, first, count);
  }

  /** A dense layout at offset 0. Takes over {@code shape}. */
  public static Layout dense(long[] shape, Order order) {
    long[] strides = new long[shape.length];
    long step = 1;
    for (int i = 0; i < shape.length; i++) {
      int axis = order == Order.C ? shape.length - 1 - i : i;
      strides[axis] = step;
      step *= Math.max(shape[axis], 1);
    }
    return new Layout(shape, strides, 0);
  }

  /** Checks a shape, and counts its elements. */
  public static long lengthOf(long[] shape) {
    if (shape.length > MAX_RANK) {
      throw new ShapeException("rank " + shape.length + " is over the limit of " + MAX_RANK);
    }
    long product = 1;
    boolean empty = false;
    for (long size : shape) {
      if (size < 0) {
        throw new ShapeException("shape " + Arrays.toString(shape) + " has a negative size");
      } else if (size == 0) {
        empty = true;
      } else if (Math.multiplyHigh(product, size) != 0 || product * size < 0) {
        throw new ShapeException(
            "shape " + Arrays.toString(shape) + " has more than 2^63 - 1 elements");
      } else {
        product *= size;
      }
    }
    return empty ? 0 : product;
  }

  /** Resolves an axis that may count from the end. */
  public static int axis(String op, int axis, int rank) {
    if (axis < -rank || axis >= rank) {
      throw new ShapeException(op + ": axis " + axis + " is outside rank " + rank);
    }
    return axis < 0 ? axis + rank : axis;
  }

  /** Resolves an index along {@code axis} that may count from the end. */
  public long index(int axis, long index) {
    long size = shape[axis];
    if (index < -size || index >= size) {
      throw new IndexOutOfBoundsException(
          "index " + index + " is outside axis " + axis + " of shape " + Arrays.toString(shape));
    }
    return index < 0 ? index + size : index;
  }

  public long[] shape() {
    return shape;
  }

  public long[] strides() {
    return strides;
  }

  public long offset() {
    return offset;
  }

  public int rank() {
    return shape.length;
  }

  public long length() {
    return length;
  }

  /** Whether the elements are adjacent in C order. */
  public boolean isContiguous() {
    return contiguous;
  }

  /** Whether the elements are adjacent in {@code order}. An axis of size 1 has no say. */
  public boolean isDense(Order order) {
    long step = 1;
    for (int i = 0; i < shape.length && length > 0; i++) {
      int axis = order == Order.C ? shape.length - 1 - i : i;
      if (shape[axis] != 1 && strides[axis] != step) {
        return false;
      }
      step *= shape[axis];
    }
    return true;
  }

  /** F if the elements are adjacent in that order alone, else C. */
  public Order order() {
    return !contiguous && isDense(Order.F) ? Order.F : Order.C;
  }

  /** The same layout, through which and through whose views nothing may be written. */
  public Layout sealed() {
    return new Layout(shape, strides, offset, true);
  }

  boolean isSealed() {
    return sealed;
  }

  public boolean isReadOnly() {
    return sealed || overlapsItself();
  }

  /** Whether two indices may reach one element, as in a broadcast or a sliding window. */
  public boolean overlapsItself() {
    for (int axis = 0; axis < shape.length && !contiguous; axis++) {
      long stride = Math.abs(strides[axis]);
      long finerReach = 0;
      for (int other = 0; other < shape.length; other++) {
        if (other != axis && Math.abs(strides[other]) <= stride) {
          finerReach += Math.abs(strides[other]) * (shape[other] - 1);
        }
      }
      if (shape[axis] > 1 && stride <= finerReach) {
        return true;
      }
    }
    return false;
  }

  public boolean hasShapeOf(Layout other) {
    return Arrays.equals(shape, other.shape);
  }

  /** The axes from the greatest stride to the least. */
  public int[] memoryOrder() {
    Integer[] axes = new Integer[shape.length];
    Arrays.setAll(axes, axis -> axis);
    Arrays.sort(axes, (a, b) -> Long.compare(Math.abs(strides[b]), Math.abs(strides[a])));
    int[] order = new int[axes.length];
    Arrays.setAll(order, i -> axes[i]);
    return order;
  }

  public boolean isSameAs(Layout other) {
    return this == other
        || (offset == other.offset && hasShapeOf(other) && Arrays.equals(strides, other.strides));
  }

  /** The least offset of an element, if it has any. */
  public long lowest() {
    return end(-1);
  }

  /** The greatest offset of an element, if it has any. */
  public long highest() {
    return end(1);
  }

  private long end(int direction) {
    long end = offset;
    for (int axis = 0; axis < shape.length; axis++) {
      long reach = (shape[axis] - 1) * strides[axis];
      end += Long.signum(reach) == direction ? reach : 0;
    }
    return end;
  }

  /** False if it is plain from their ends that the two have no element in common. */
  public boolean mayMeet(Layout other) {
    return length > 0
        && other.length > 0
        && lowest() <= other.highest()
        && other.lowest() <= highest();
  }

  /** Its part of an {@link OperandKey}. Threads that race to find it all write the same. */
  public long key() {
    long known = key;
    if (known == 0) {
      known = OperandKey.of(this);
      key = known;
    }
    return known;
  }

  /** Offset, rank, shape and strides, as the backend reads them. */
  public long[] toWords() {
    long[] words = new long[words()];
    writeTo(words, 0);
    return words;
  }

  public int words() {
    return 2 + 2 * shape.length;
  }

  /** Writes {@link #toWords} at {@code at}, and returns the position after it. */
  public int writeTo(long[] frame, int at) {
    frame[at] = offset;
    frame[at + 1] = shape.length;
    for (int axis = 0; axis < shape.length; axis++) {
      frame[at + 2 + axis] = shape[axis];
      frame[at + 2 + shape.length + axis] = strides[axis];
    }
    return at + words();
  }

  public static long[] widen(int[] values) {
    long[] wide = new long[values.length];
    for (int i = 0; i < values.length; i++) {
      wide[i] = values[i];
    }
    return wide;
  }

  /** The same shape and strides at another offset, and not sealed. */
  public Layout at(long newOffset) {
    return newOffset == offset && !sealed ? this : new Layout(shape, strides, newOffset);
  }
}
