package dev.tandem.internal.exchange;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.internal.Cancellation;
import dev.tandem.internal.Layout;
import dev.tandem.internal.ops.Copy;
import dev.tandem.internal.ops.Reshaping;
import dev.tandem.internal.ops.Zeros;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes a tensor of a rectangular nesting of lists and arrays, boxed or primitive. */
public final class Nested {
  /** Takes the values in C order. It throws {@link DTypeException} for one that it cannot. */
  interface Sink {
    void element(Object value);

    void row(Object primitives);
  }

  private final Object root;
  private final long[] shape;

  /** The index of the item at hand, for errors. */
  private final int[] path;

  private Nested(Object root) {
    this.root = root;
    this.shape = shapeOf(root);
    this.path = new int[shape.length];
  }

  /**
   * A new tensor on the host.
   *
   * @param wanted null for the promotion of the values' own types
   * @param sizes none for the shape of the nesting
   */
  public static Tensor tensorOf(Object values, @Nullable DType wanted, long... sizes) {
    Nested nested = new Nested(Objects.requireNonNull(values, "of: the values are null"));
    long count = Layout.lengthOf(nested.shape);
    long[] shape = sizes.length == 0 ? nested.shape : Reshaping.ofData("of", count, sizes);
    DType dtype = wanted != null ? wanted : nested.ownDType();
    // Java has no 16-bit floats, and the cast rounds once.
    DType written = dtype.isFloatingPoint() && dtype.byteSize() == 2 ? DType.FLOAT64 : dtype;
    Tensor tensor = Zeros.onHost(written, shape);
    try {
      ElementWriter writer = new ElementWriter(tensor);
      nested.visit(values, 0, writer);
      writer.flush();
    } catch (RuntimeException | Error e) {
      tensor.close();
      throw e;
    }
    if (written == dtype) {
      return tensor;
    }
    try (Cancellation.Shield shield = Cancellation.shield();
        tensor) {
      return Copy.checked(tensor, dtype).run();
    }
  }

  private DType ownDType() {
    Class<?> declared = root.getClass();
    while (declared.isArray()) {
      declared = declared.getComponentType();
    }
    DType dtype = Promotion.dtypeOf(declared);
    if (dtype != null) {
      return dtype;
    }
    Promotion promotion = new Promotion();
    visit(root, 0, promotion);
    return promotion.result();
  }

  /** That of the first items. Where there is none, an array's type says how many axes are left. */
  private static long[] shapeOf(Object root) {
    long[] shape = new long[Layout.MAX_RANK];
    int rank = 0;
    int declaredRank = 0;
    for (Object item = root; item != null && isRow(item); item = firstOf(item), rank++) {
      declaredRank = Math.max(declaredRank, rank + depthOf(item.getClass()));
      if (rank == Layout.MAX_RANK || declaredRank > Layout.MAX_RANK) {
        throw new ShapeException("of: the rank is over the limit of " + Layout.MAX_RANK);
      }
      shape[rank] = item instanceof List<?> list ? list.size() : Array.getLength(item);
    }
    return Arrays.copyOf(shape, Math.max(rank, declaredRank));
  }

  private static int depthOf(Class<?> type) {
    return type.isArray() ? 1 + depthOf(type.getComponentType()) : 0;
  }

  private static @Nullable Object firstOf(Object row) {
    if (row instanceof List<?> list) {
      return list.isEmpty() ? null : list.get(0);
    }
    return row instanceof Object[] items && items.length > 0 ? items[0] : null;
  }

  private static boolean isRow(Object item) {
    // A test for a class is far quicker than one for an interface.
    return !(item instanceof Number) && (item.getClass().isArray() || item instanceof List);
  }

  private void visit(@Nullable Object row, int axis, Sink sink) {
    if (row == null || !isRow(row)) {
      throw misshapen("row", axis, row == null ? "is null" : "is a single value");
    }
    List<?> items =
        row instanceof Object[] array
            ? Arrays.asList(array)
            : row.getClass().isArray() ? null : (List<?>) row;
    int length = items == null ? Array.getLength(row) : items.size();
    if (length != shape[axis]) {
      throw misshapen("row", axis, "has " + length + " values, but the first has " + shape[axis]);
    }
    if (items == null) {
      visitPrimitives(row, axis, sink);
    } else if (axis == shape.length - 1) {
      visitElements(items, axis, sink);
    } else {
      path[axis] = 0;
      for (Object inner : items) {
        visit(inner, axis + 1, sink);
        path[axis]++;
      }
    }
  }

  private void visitPrimitives(Object array, int axis, Sink sink) {
    if (axis < shape.length - 1 && shape[axis] > 0) {
      throw misshapen("row", axis, "has single values, but the first has rows");
    }
    try {
      sink.row(array);
    } catch (DTypeException e) {
      throw new DTypeException(place("row", axis) + ": " + e.getMessage());
    }
  }

  private void visitElements(List<?> values, int axis, Sink sink) {
    int i = 0;
    try {
      for (Object value : values) {
        if (value == null || isRow(value)) {
          path[axis] = i;
          throw misshapen(
              "element", axis + 1, value == null ? "is null" : "is a row, but the first is not");
        }
        sink.element(value);
        i++;
      }
    } catch (DTypeException e) {
      path[axis] = i;
      throw new DTypeException(place("element", axis + 1) + ": " + e.getMessage());
    }
  }

  private ShapeException misshapen(String item, int depth, String fault) {
    return new ShapeException(place(item, depth) + " " + fault);
  }

  private String place(String item, int depth) {
    return "of: " + item + " " + Arrays.toString(Arrays.copyOf(path, depth));
  }
}
