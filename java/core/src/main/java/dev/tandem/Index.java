package dev.tandem;

import dev.tandem.internal.Internals;
import dev.tandem.internal.indexing.Entry;
import dev.tandem.internal.indexing.Entry.Kind;
import java.util.Arrays;

/**
 * One entry of a subscript, with NumPy's meaning: {@code t.get(point(0), all().step(-1))} is {@code
 * t[0, ::-1]}. Negative positions count from the end, and a range is clipped to its axis. An index
 * is immutable and owns nothing.
 */
public final class Index {
  static {
    Internals.install(Internals.IndexAccess.class, index -> index.entry);
  }

  private static final Index ALL = range(false, 0, false, 0, 1);
  private static final Index NEW_AXIS = new Index(new Entry(Kind.NEW_AXIS, 0, null));
  private static final Index ELLIPSIS = new Index(new Entry(Kind.ELLIPSIS, 0, null));

  private final Entry entry;

  private Index(Entry entry) {
    this.entry = entry;
  }

  private static Index range(boolean hasStart, long start, boolean hasStop, long stop, long step) {
    return new Index(new Entry(Kind.RANGE, hasStart, start, hasStop, stop, step, null));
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
    return new Index(new Entry(Kind.POINT, position, null));
  }

  /**
   * {@return NumPy's {@code from:to}}
   *
   * @param from the first position
   * @param to the position to stop before
   */
  public static Index interval(long from, long to) {
    return range(true, from, true, to, 1);
  }

  /**
   * {@return NumPy's {@code from:}}
   *
   * @param from the first position
   */
  public static Index from(long from) {
    return range(true, from, false, 0, 1);
  }

  /**
   * {@return NumPy's {@code :to}}
   *
   * @param to the position to stop before
   */
  public static Index until(long to) {
    return range(false, 0, true, to, 1);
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
    if (tensor.dtype().realType().isFloatingPoint()) {
      throw new DTypeException(
          "an index tensor must hold integers or bool, not " + tensor.dtype().numpyName());
    }
    return new Index(new Entry(Kind.TENSOR, 0, tensor));
  }

  /**
   * {@return this range with another step}
   *
   * @param step the distance between positions; a negative one walks backwards
   * @throws IllegalArgumentException if the step is 0, or this is not a range
   */
  public Index step(long step) {
    if (entry.kind() != Kind.RANGE) {
      throw new IllegalArgumentException("step: the index " + this + " is not a range");
    }
    if (step == 0) {
      throw new IllegalArgumentException("step: the step of a range cannot be 0");
    }
    return range(entry.hasStart(), entry.start(), entry.hasStop(), entry.stop(), step);
  }

  /** {@return this index in NumPy's syntax} */
  @Override
  public String toString() {
    return switch (entry.kind()) {
      case POINT -> Long.toString(entry.start());
      case RANGE ->
          (entry.hasStart() ? entry.start() + ":" : ":")
              + (entry.hasStop() ? entry.stop() : "")
              + (entry.step() == 1 ? "" : ":" + entry.step());
      case NEW_AXIS -> "None";
      case ELLIPSIS -> "...";
      case TENSOR -> entry.tensor().dtype().numpyName() + Arrays.toString(entry.tensor().shape());
    };
  }
}
