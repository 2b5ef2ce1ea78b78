package dev.tandem.backend;

import dev.tandem.DType;
import dev.tandem.Order;
import dev.tandem.Tensor;
import dev.tandem.internal.DTypes;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.NativeOps;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A shape, its strides, a dtype and an order, as in ND4J's shape buffer. Equal ones are the same
 * object, for as long as one is reachable.
 */
public final class ShapeInfo {
  private static final Map<ShapeInfo, WeakReference<ShapeInfo>> INTERNED = new WeakHashMap<>();

  private final long[] words;
  private final DType dtype;

  private ShapeInfo(long[] words, DType dtype) {
    this.words = words;
    this.dtype = dtype;
  }

  /**
   * {@return the shape info of a layout}
   *
   * @param shape at most 32 sizes
   * @param strides in elements, one an axis
   * @param dtype the type of the elements
   * @param order the nominal order
   */
  public static ShapeInfo of(long[] shape, long[] strides, DType dtype, Order order) {
    boolean columns = Objects.requireNonNull(order, "order") == Order.F;
    return intern(NativeOps.shapeBuffer(shape, strides, dtype.code(), columns), dtype);
  }

  /**
   * {@return the shape info of a tensor} Its order is F if it is dense in F order alone.
   *
   * @param tensor any view
   */
  public static ShapeInfo of(Tensor tensor) {
    Layout layout = Internals.layout(tensor);
    return of(layout.shape(), layout.strides(), tensor.dtype(), layout.order());
  }

  /**
   * {@return the shape info in one of ND4J's shape buffers}
   *
   * @param words as {@link #toLongArray} gives them
   */
  public static ShapeInfo parse(long[] words) {
    long[] parsed = NativeOps.parseShapeBuffer(words);
    int last = parsed.length - 1;
    return intern(Arrays.copyOf(parsed, last), DTypes.ofCode((int) parsed[last]));
  }

  private static ShapeInfo intern(long[] words, DType dtype) {
    ShapeInfo fresh = new ShapeInfo(words, dtype);
    synchronized (INTERNED) {
      WeakReference<ShapeInfo> known = INTERNED.get(fresh);
      ShapeInfo existing = known == null ? null : known.get();
      if (existing != null) {
        return existing;
      }
      INTERNED.put(fresh, new WeakReference<>(fresh));
      return fresh;
    }
  }

  /** {@return rank, shape, strides, extras, element-wise stride and order: 2 × rank + 4 values} */
  public long[] toLongArray() {
    return words.clone();
  }

  /** {@return the number of axes} */
  public int rank() {
    return (int) words[0];
  }

  /** {@return the size of each axis} */
  public long[] shape() {
    return Arrays.copyOfRange(words, 1, 1 + rank());
  }

  /** {@return the step along each axis, in elements} */
  public long[] strides() {
    return Arrays.copyOfRange(words, 1 + rank(), 1 + 2 * rank());
  }

  /** {@return the type of the elements} */
  public DType dtype() {
    return dtype;
  }

  /** {@return the nominal order} */
  public Order order() {
    return words[words.length - 1] == 'f' ? Order.F : Order.C;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ShapeInfo info && Arrays.equals(words, info.words);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(words);
  }

  @Override
  public String toString() {
    return "%s%s with strides %s in %s order"
        .formatted(
            dtype.numpyName(), Arrays.toString(shape()), Arrays.toString(strides()), order());
  }
}
