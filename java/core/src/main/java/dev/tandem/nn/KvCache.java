package dev.tandem.nn;

import dev.tandem.ClosedException;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Internals;
import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Zeros;
import dev.tandem.internal.trace.Trace;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The keys and values that one layer of a decoder has seen, for {@link Nn#attention(Tensor,
 * KvCache)}.
 *
 * <p>The first append fixes the device and every size but the positions. An append copies only the
 * new rows, unless the cache is full: it then grows by half. The cache owns its memory, outside
 * every scope, until it is closed.
 */
public final class KvCache implements AutoCloseable {
  private static final long LEAST_CAPACITY = 64;

  private record Stores(Tensor keys, Tensor values) {
    void write(long first, Tensor newKeys, Tensor newValues) {
      // Values that are a view of these keys would be overwritten before they are read.
      boolean isAlias = Internals.owner(newValues).identity() == Internals.owner(keys).identity();
      try (Tensor saved = isAlias ? newValues.dup() : null) {
        KvCache.write(keys, first, newKeys);
        KvCache.write(values, first, saved == null ? newValues : saved);
      }
    }

    void close() {
      keys.close();
      values.close();
    }
  }

  private final DType dtype;
  private long capacity;
  private long length;
  private boolean closed;
  private @Nullable Stores stores;

  private KvCache(DType dtype, long capacity) {
    if (!dtype.isFloatingPoint()) {
      throw new DTypeException("KvCache: it stores floats, not " + dtype.numpyName());
    } else if (capacity < 0) {
      throw new IllegalArgumentException("KvCache: the capacity cannot be " + capacity);
    }
    this.dtype = dtype;
    this.capacity = capacity;
  }

  /**
   * {@return an empty cache}
   *
   * @param dtype what keys and values are rounded to; FLOAT16 halves the memory and the traffic
   */
  public static KvCache of(DType dtype) {
    return new KvCache(dtype, LEAST_CAPACITY);
  }

  /** {@return an empty cache, whose first append makes room for {@code capacity} positions} */
  public static KvCache of(DType dtype, long capacity) {
    return new KvCache(dtype, capacity);
  }

  /**
   * Adds positions. If it throws, the cache holds what it held.
   *
   * @param keys floats of shape {@code [..., positions, e]}, such as {@code [batch, heads, 1, e]}
   * @param values floats of shape {@code [..., positions, v]}, with the same leading axes
   * @return this cache
   */
  public synchronized KvCache append(Tensor keys, Tensor values) {
    checkOpen();
    Operands.checkFloat("append", "keys", keys);
    Operands.checkFloat("append", "values", values);
    if (keys.rank() < 2 || !agree(keys, values, 1)) {
      throw new ShapeException(
          "append: keys %s and values %s are not [..., positions, features] with the same positions"
              .formatted(Arrays.toString(keys.shape()), Arrays.toString(values.shape())));
    }
    Stores old = stores;
    if (old != null && !(agree(keys, old.keys, 2) && agree(values, old.values, 2))) {
      throw new ShapeException(
          "append: keys %s and values %s do not follow those of %s"
              .formatted(Arrays.toString(keys.shape()), Arrays.toString(values.shape()), this));
    }
    long end = Math.addExact(length, keys.size(-2));
    if (old != null && end <= capacity) {
      old.write(length, keys, values);
    } else {
      grow(keys, values, end);
    }
    length = end;
    return this;
  }

  /** Whether two shapes are the same, but for one axis that is counted from the end. */
  private static boolean agree(Tensor a, Tensor b, int back) {
    boolean agree = a.rank() == b.rank();
    for (int axis = 0; agree && axis < a.rank(); axis++) {
      agree = axis == a.rank() - back || a.size(axis) == b.size(axis);
    }
    return agree;
  }

  /** Moves to larger stores that have the new rows too, or else changes nothing. */
  private void grow(Tensor keys, Tensor values, long end) {
    Stores old = stores;
    long room = Math.max(end, old == null ? capacity : capacity + capacity / 2);
    try (Tensor newKeys = store(old == null ? keys : old.keys, room);
        Tensor newValues = store(old == null ? values : old.values, room)) {
      new Stores(newKeys, newValues).write(length, keys, values);
      stores = new Stores(rows(newKeys, 0, room).detach(), rows(newValues, 0, room).detach());
      capacity = room;
    }
    if (old != null) {
      old.close();
    }
  }

  /** Room for rows such as those of {@code like}, with those that the cache holds. */
  private Tensor store(Tensor like, long room) {
    long[] shape = like.shape();
    shape[shape.length - 2] = room;
    try (Tensor store = Zeros.of(dtype, like.device(), shape);
        Tensor held = rows(like, 0, length)) {
      write(store, 0, held);
      return rows(store, 0, room);
    }
  }

  private static void write(Tensor store, long first, Tensor rows) {
    try (Tensor place = rows(store, first, rows.size(-2))) {
      place.assign(rows);
    }
  }

  private static Tensor rows(Tensor store, long first, long count) {
    Layout all = Internals.layout(store);
    long[] shape = all.shape().clone();
    shape[shape.length - 2] = count;
    long offset = all.offset() + first * all.strides()[shape.length - 2];
    return Internals.view(store, new Layout(shape, all.strides(), offset));
  }

  /**
   * {@return a view of the keys so far} An append after {@link #truncate} may overwrite its rows.
   *
   * @throws IllegalStateException if nothing has been appended, so that the shape is not known
   */
  public synchronized Tensor keys() {
    return rows(stores().keys, 0, length);
  }

  /** {@return a view of the values so far, as {@link #keys} is of the keys} */
  public synchronized Tensor values() {
    return rows(stores().values, 0, length);
  }

  /** {@return how many positions it holds} */
  public synchronized long length() {
    tellTrace();
    return length;
  }

  /** {@return how many positions it can hold before it grows} */
  public synchronized long capacity() {
    tellTrace();
    return capacity;
  }

  /** {@return the memory that it has taken, for its whole capacity} */
  public synchronized long byteSize() {
    tellTrace();
    return stores == null ? 0 : (stores.keys.length() + stores.values.length()) * dtype.byteSize();
  }

  /**
   * Forgets all but the first positions, and keeps the memory.
   *
   * @param length from 0 to {@link #length()}
   * @return this cache
   */
  public synchronized KvCache truncate(long length) {
    checkOpen();
    if (length < 0 || length > this.length) {
      throw new IllegalArgumentException(
          "truncate: a cache of " + this.length + " positions cannot keep " + length);
    }
    this.length = length;
    return this;
  }

  private Stores stores() {
    checkOpen();
    if (stores == null) {
      throw new IllegalStateException("the KvCache has no shape yet: append to it first");
    }
    return stores;
  }

  /** Its length decides shapes and offsets, and is another in each call. */
  private static void tellTrace() {
    Trace.giveUp("uses a KvCache");
  }

  private void checkOpen() {
    tellTrace();
    if (closed) {
      throw new ClosedException("the KvCache is closed");
    }
  }

  /** Frees its memory, once no view of it is open. Closing twice is fine. */
  @Override
  public synchronized void close() {
    Stores held = stores;
    closed = true;
    stores = null;
    if (held != null) {
      held.close();
    }
  }

  @Override
  public synchronized String toString() {
    String shapes =
        stores == null
            ? ""
            : " in "
                + Arrays.toString(stores.keys.shape())
                + " and "
                + Arrays.toString(stores.values.shape());
    return "KvCache(" + length + " positions of " + dtype.numpyName() + shapes + ")";
  }
}
