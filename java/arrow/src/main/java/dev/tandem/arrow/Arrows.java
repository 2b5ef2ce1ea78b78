package dev.tandem.arrow;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.internal.Layout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Converts between tensors and Arrow's vectors, without a copy where the layout allows. A vector's
 * values are the tensor's first axis, and each level of lists is one more. Either side may be
 * closed first.
 */
public final class Arrows {
  private Arrows() {}

  /**
   * {@return a tensor over a vector's memory, on the CPU} It keeps that memory when the vector is
   * closed, grows or loads another batch, and when its allocator is closed. Until then each sees
   * the other's writes.
   *
   * <p>The tensor is read-only if it had to be a copy, as for booleans, or if the memory came from
   * outside Arrow's Java library.
   *
   * @param vector numbers or booleans, lists of one length of those at any depth, or a fixed-shape
   *     tensor column
   * @throws IllegalArgumentException at a null, with its position
   * @throws ShapeException if lists differ in length
   * @throws DTypeException for any other type
   */
  public static Tensor wrap(ValueVector vector) {
    return read(vector, null);
  }

  /**
   * {@return a read-only tensor of a vector, with a number in place of each null} A null list is
   * all that number. Without nulls it shares memory, as {@link #wrap(ValueVector)} does.
   *
   * @param vector as for {@link #wrap(ValueVector)}
   * @param fill such as NaN; a value of the dtype, or one that rounds to a finite float other than
   *     0
   * @throws ShapeException if lists of no fixed size are all null, so that their length is unknown
   */
  public static Tensor wrap(ValueVector vector, double fill) {
    return read(vector, fill);
  }

  /** {@return the same as {@link #wrap(ValueVector, double)}, for any 64-bit integer} */
  public static Tensor wrap(ValueVector vector, long fill) {
    return read(vector, fill);
  }

  /**
   * {@return a new matrix with columns side by side, as NumPy's {@code column_stack}} A column of
   * lists or tensors gives one column for each of their elements, in C order. The dtype is the
   * {@link DType#resultType} of all.
   *
   * @param root a batch
   * @param columns their names, or none for all
   * @throws IllegalArgumentException at a null, with its column and position
   */
  public static Tensor stack(VectorSchemaRoot root, String... columns) {
    return stack(root, columns, null);
  }

  /**
   * {@return the same as {@link #stack(VectorSchemaRoot, String...)}, with a number in place of
   * each null}
   *
   * @param root a batch
   * @param fill a value of the matrix's dtype, such as NaN if any column has floats
   * @param columns their names, or none for all
   */
  public static Tensor stack(VectorSchemaRoot root, double fill, String... columns) {
    return stack(root, columns, fill);
  }

  /** {@return the same as {@link #stack(VectorSchemaRoot, double, String...)}, for any integer} */
  public static Tensor stack(VectorSchemaRoot root, long fill, String... columns) {
    return stack(root, columns, fill);
  }

  /**
   * {@return a vector named {@code tensor}, which the caller closes} Rank 1 gives numbers, rank 2
   * fixed-size lists, and a higher rank a fixed-shape tensor column. Arrow has no bfloat16, so that
   * becomes float32.
   *
   * <p>It shares the memory of a writable, C-contiguous tensor on the CPU, and keeps it when the
   * tensor is closed. Booleans, mapped files and all other tensors are copied.
   *
   * @param tensor real, and of rank 1 or more
   * @param allocator it counts the vector's bytes, shared or not
   * @throws IllegalStateException in a compiled function, or if it would share a tensor that a
   *     gradient depends on, since the vector could write to that
   */
  public static FieldVector toVector(Tensor tensor, BufferAllocator allocator) {
    return toVector(tensor, allocator, "tensor");
  }

  /** {@return the same as {@link #toVector(Tensor, BufferAllocator)}, under a name} */
  public static FieldVector toVector(Tensor tensor, BufferAllocator allocator, String name) {
    long[] row = VectorWriter.rowShape(tensor);
    DType dtype = tensor.dtype();
    Field field = row.length < 2 ? listField(name, dtype, row) : tensorField(name, dtype, row);
    return toVector(tensor, allocator, field);
  }

  /**
   * {@return a vector of a given field} It shares memory if the tensor's elements lie in the
   * field's order, as they may under a permutation. See {@link #toVector(Tensor, BufferAllocator)}.
   *
   * @param tensor with the field's dtype and shape of a row
   * @param allocator it counts the vector's bytes, shared or not
   * @param field any that {@link #wrap(ValueVector)} takes
   */
  public static FieldVector toVector(Tensor tensor, BufferAllocator allocator, Field field) {
    try (Scope scope = Scope.open()) {
      return VectorWriter.write(tensor, allocator, field);
    }
  }

  /**
   * {@return the field of a column of nested fixed-size lists}
   *
   * @param name the column's
   * @param dtype of the elements
   * @param rowShape the length of each level of lists, or none for plain numbers
   */
  public static Field listField(String name, DType dtype, long... rowShape) {
    return Fields.ofLists(name, dtype, rowShape);
  }

  /**
   * {@return the field of a column of the extension type {@code arrow.fixed_shape_tensor}}
   *
   * @param name the column's
   * @param dtype of the elements
   * @param rowShape of each row's tensor
   */
  public static Field tensorField(String name, DType dtype, long... rowShape) {
    return tensorField(name, dtype, rowShape, IntStream.range(0, rowShape.length).toArray());
  }

  /**
   * {@return the field of a column of tensors that are stored with their axes in another order}
   *
   * @param name the column's
   * @param dtype of the elements
   * @param storedShape of a row as it lies in memory, in C order
   * @param permutation axis {@code i} of a row's tensor is the stored axis {@code permutation[i]}
   */
  public static Field tensorField(String name, DType dtype, long[] storedShape, int[] permutation) {
    return new FixedShape(storedShape, permutation).field(name, dtype);
  }

  private static Tensor read(ValueVector vector, @Nullable Number fill) {
    try (Scope scope = Scope.open()) {
      DType dtype = Fields.dtypeOf("wrap", vector.getField());
      Tensor tensor = new VectorReader("wrap", vector, dtype, fill).read();
      // A write would otherwise reach the vector only in batches without nulls.
      return (fill == null ? tensor : SharedMemory.readOnly(tensor)).keep();
    }
  }

  private static Tensor stack(VectorSchemaRoot root, String[] names, @Nullable Number fill) {
    List<FieldVector> columns =
        names.length == 0
            ? root.getFieldVectors()
            : Arrays.stream(names).map(name -> column(root, name)).toList();
    if (columns.isEmpty()) {
      throw new IllegalArgumentException("stack: the batch has no columns");
    }
    DType[] dtypes =
        columns.stream().map(c -> Fields.dtypeOf("stack", c.getField())).toArray(DType[]::new);
    DType dtype = DType.resultType(dtypes[0], dtypes);
    int rows = root.getRowCount();
    try (Scope scope = Scope.open()) {
      List<Tensor> parts = new ArrayList<>();
      for (FieldVector column : columns) {
        if (column.getValueCount() != rows) {
          throw new ShapeException(
              "stack: '%s' has %d values, but the batch has %d rows"
                  .formatted(column.getName(), column.getValueCount(), rows));
        }
        Tensor part = new VectorReader("stack", column, dtype, fill).read();
        parts.add(part.reshape(rows, Layout.lengthOf(VectorWriter.rowShape(part))));
      }
      // Promotion by pairs could give another dtype than that of all at once.
      parts.replaceAll(part -> part.dtype() == dtype ? part : part.castTo(dtype));
      return Tensors.concat(1, parts).keep();
    }
  }

  private static FieldVector column(VectorSchemaRoot root, String name) {
    List<FieldVector> all = root.getFieldVectors();
    List<FieldVector> named = all.stream().filter(c -> name.equals(c.getName())).toList();
    if (named.size() != 1) {
      throw new IllegalArgumentException(
          "stack: %d columns are named '%s' among %s"
              .formatted(named.size(), name, all.stream().map(FieldVector::getName).toList()));
    }
    return named.get(0);
  }
}
