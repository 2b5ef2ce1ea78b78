package dev.tandem.arrow;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.Field;

/** Makes the vector of a tensor, a level of lists at a time. It leaves views to its scope. */
final class VectorWriter {
  private static final String OP = "toVector";

  private final Tensor whole;
  private final BufferAllocator allocator;
  private final Field field;

  private VectorWriter(Tensor whole, BufferAllocator allocator, Field field) {
    this.whole = whole;
    this.allocator = allocator;
    this.field = field;
  }

  static FieldVector write(Tensor tensor, BufferAllocator allocator, Field field) {
    DType dtype = Fields.dtypeOf(OP, field);
    if (dtype != Fields.stored(tensor.dtype())) {
      throw new DTypeException(
          "toVector: '%s' holds %s, but the tensor is %s"
              .formatted(field.getName(), dtype.numpyName(), tensor.dtype().numpyName()));
    }
    long values = 1;
    for (long size : tensor.shape()) {
      values = Fields.count(values * Fields.count(size));
    }
    FieldVector vector = field.createVector(allocator);
    try {
      new VectorWriter(tensor, allocator, field).load(vector, tensor);
    } catch (RuntimeException | Error e) {
      vector.close();
      throw e;
    }
    return vector;
  }

  static long[] rowShape(Tensor tensor) {
    if (tensor.rank() == 0) {
      throw new ShapeException("toVector: a tensor of rank 0 has no rows; pass its reshape(1)");
    }
    return Arrays.copyOfRange(tensor.shape(), 1, tensor.rank());
  }

  private void load(FieldVector given, Tensor rows) {
    FixedShape shape = FixedShape.of(OP, given.getField());
    FieldVector vector =
        given instanceof ExtensionTypeVector<?> extension ? extension.getUnderlyingVector() : given;
    long[] row = rowShape(rows);
    ArrowFieldNode node = new ArrowFieldNode(rows.size(0), 0);
    // Given no marks of nulls, a vector makes its own.
    ArrowBuf validity = allocator.getEmpty();
    if (vector instanceof FixedSizeListVector lists) {
      FixedShape axes = shape == null ? FixedShape.ofLength(lists.getListSize()) : shape;
      long[] wanted = axes.shape();
      require(axes.length() == lists.getListSize() && row.length >= wanted.length);
      require(Arrays.equals(wanted, Arrays.copyOf(row, wanted.length)));
      lists.loadFieldBuffers(node, List.of(validity));
      load(lists.getDataVector(), axes.merge(rows));
    } else if (vector instanceof ListVector || vector instanceof LargeListVector) {
      require(shape == null && row.length > 0);
      try (ArrowBuf offsets = offsets(rows.size(0), row[0], vector instanceof LargeListVector)) {
        vector.loadFieldBuffers(node, List.of(validity, offsets));
      }
      load(vector.getChildrenFromFields().get(0), FixedShape.ofLength(row[0]).merge(rows));
    } else {
      require(shape == null && row.length == 0);
      try (ArrowBuf data = data(rows)) {
        vector.loadFieldBuffers(node, List.of(validity, data));
      }
    }
  }

  private ArrowBuf data(Tensor elements) {
    DType dtype = Fields.stored(elements.dtype());
    if (dtype == DType.BOOL) {
      return Bitmaps.pack(elements.ravel(), allocator);
    }
    return SharedMemory.bufferOver(
        dtype == elements.dtype() ? elements : elements.castTo(dtype), whole, allocator);
  }

  private ArrowBuf offsets(long rows, long length, boolean isLarge) {
    ArrowBuf offsets = allocator.buffer((rows + 1) * (isLarge ? Long.BYTES : Integer.BYTES));
    for (long row = 0; row <= rows; row++) {
      if (isLarge) {
        offsets.setLong(row * Long.BYTES, row * length);
      } else {
        offsets.setInt(row * Integer.BYTES, (int) (row * length));
      }
    }
    return offsets;
  }

  private void require(boolean fits) {
    if (!fits) {
      throw new ShapeException(
          "toVector: rows of shape %s do not fit %s %s"
              .formatted(Arrays.toString(rowShape(whole)), field, field.getMetadata().values()));
    }
  }
}
