package dev.tandem.internal;

import dev.tandem.DType;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.ops.Zeros;
import java.lang.reflect.Array;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Makes a tensor of a rectangular array of arrays. */
public final class Nested {
  private final long[] shape;
  private final Tensor tensor;

  /** The index of the row being copied, for errors. */
  private final int[] path;

  private long filled;

  private Nested(DType dtype, long[] shape) {
    this.shape = shape;
    this.tensor = Zeros.onHost(dtype, shape);
    this.path = new int[shape.length];
  }

  public static Tensor tensorOf(Object[] rows) {
    int rank = 0;
    Class<?> element = rows.getClass();
    for (; element.isArray(); element = element.getComponentType()) {
      rank++;
    }
    long[] shape = new long[rank];
    Object first = rows;
    for (int axis = 0; axis < rank && first != null; axis++) {
      shape[axis] = Array.getLength(first);
      first = first instanceof Object[] deeper && deeper.length > 0 ? deeper[0] : null;
    }
    Nested nested = new Nested(Bulk.dtypeOf(element), shape);
    try {
      nested.fill(rows, 0);
    } catch (RuntimeException e) {
      nested.tensor.close();
      throw e;
    }
    return nested.tensor;
  }

  private void fill(@Nullable Object row, int axis) {
    if (row == null || Array.getLength(row) != shape[axis]) {
      String found =
          row == null
              ? "is null"
              : "has " + Array.getLength(row) + " values, but the first has " + shape[axis];
      throw new ShapeException(
          "of: row " + Arrays.toString(Arrays.copyOf(path, axis)) + " " + found);
    }
    if (row instanceof Object[] rows) {
      for (path[axis] = 0; path[axis] < rows.length; path[axis]++) {
        fill(rows[path[axis]], axis + 1);
      }
    } else {
      Bulk.move(tensor, filled, row, false);
      filled += shape[axis];
    }
  }
}
