package dev.tandem;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One entry of a subscript, with NumPy's meaning: {@code t.get(point(0), all().step(-1))} is {@code
 * t[0, ::-1]}. Negative positions count from the end, and a range is clipped to its axis. An index
 * is immutable and owns nothing.
 */
public final class Index {
  enum Kind {
    POINT,
    RANGE,
    NEW_AXIS,
    ELLIPSIS,
    TENSOR
  }

  private static final Index ALL = range(false, 0, false, 0);
  private static final Index NEW_AXIS = new Index(Kind.NEW_AXIS, 0, null);
  private static final Index ELLIPSIS = new Index(Kind.ELLIPSIS, 0, null);

  final Kind kind;

  /** A point's position, or a range's first. */
  final long start;

  final long stop;
  final long step;
  final boolean hasStart;
  final boolean hasStop;
  private final @Nullable Tensor tensor;

  private Index(Kind kind, long start, @Nullable Tensor tensor) {
    this.kind = kind;
    this.start = start;
    this.stop = 0;
    this.step = 1;
    this.hasStart = false;
    this.hasStop = false;
    this.tensor = tensor;
  }

  private Index(boolean hasStart, long start, boolean hasStop, long stop, long step) {
    this.kind = Kind.RANGE;
    this.start = start;
    this.stop = stop;
    this.step = step;
    this.hasStart = hasStart;
    this.hasStop = hasStop;
    this.tensor = null;
  }

  static Index range(boolean hasStart, long start, boolean hasStop, long stop) {
    return new Index(hasStart, start, hasStop, stop, 1);
  }

  /** {@return the whole axis, NumPy's {@code :}} */
  public static Index all() {
    return ALL;
  }

  /**
   * {@return one position, whose axis is dropped}
   *
   * @param position where on the axis
   */
  public static Index point(long position) {
    return new Index(Kind.POINT, position, null);
  }

  /**
   * {@return NumPy's {@code from:to}}
   *
   * @param from the first position
   * @param to the position to stop before
   */
  public static Index interval(long from, long to) {
    return range(true, from, true, to);
  }

  /**
   * {@return NumPy's {@code from:}}
   *
   * @param from the first position
   */
  public static Index from(long from) {
    return range(true, from, false, 0);
  }

  /**
   * {@return NumPy's {@code :to}}
   *
   * @param to the position to stop before
   */
  public static Index until(long to) {
    return range(false, 0, true, to);
  }

  /** {@return a new axis of size 1, NumPy's {@code None}} */
  public static Index newAxis() {
    return NEW_AXIS;
  }

  /** {@return all the axes that the other entries leave, NumPy's {@code ...}} */
  public static Index ellipsis() {
    return ELLIPSIS;
  }

  /**
   * {@return an index tensor or a mask} The tensor is read when the index is used.
   *
   * @param tensor integer positions along one axis, or a {@link DType#BOOL} mask that covers as
   *     many axes as it has
   * @throws DTypeException if the tensor holds floating-point numbers
   */
  public static Index of(Tensor tensor) {
    if (tensor.dtype().isFloatingPoint()) {
      throw new DTypeException(
          "an index tensor must hold integers or bool, not " + tensor.dtype().numpyName());
    }
    return new Index(Kind.TENSOR, 0, tensor);
  }

  /**
   * {@return this range with another step}
   *
   * @param step the distance between positions; a negative one walks backwards
   * @throws IllegalArgumentException if the step is 0, or this is not a range
   */
  public Index step(long step) {
    if (kind != Kind.RANGE) {
      throw new IllegalArgumentException("step: the index " + this + " is not a range");
    }
    if (step == 0) {
      throw new IllegalArgumentException("step: the step of a range cannot be 0");
    }
    return new Index(hasStart, start, hasStop, stop, step);
  }

  Tensor tensor() {
    return Objects.requireNonNull(tensor);
  }

  boolean isMask() {
    return tensor != null && tensor.dtype() == DType.BOOL;
  }

  /** How many axes this entry uses up. An ellipsis takes what is left, and counts as none. */
  int axes() {
    if (kind == Kind.NEW_AXIS || kind == Kind.ELLIPSIS) {
      return 0;
    }
    return isMask() ? tensor().rank() : 1;
  }

  /** {@return this index in NumPy's syntax} */
  @Override
  public String toString() {
    return switch (kind) {
      case POINT -> Long.toString(start);
      case RANGE ->
          (hasStart ? start + ":" : ":") + (hasStop ? stop : "") + (step == 1 ? "" : ":" + step);
      case NEW_AXIS -> "None";
      case ELLIPSIS -> "...";
      case TENSOR -> tensor().dtype().numpyName() + Arrays.toString(tensor().shape());
    };
  }
}
