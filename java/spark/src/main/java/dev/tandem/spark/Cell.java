package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.UserDefinedType;

/** Reads field 0 of a row in Spark's own representation, where no element is boxed. */
enum Cell {
  FLOATS(DType.FLOAT32) {
    @Override
    void copy(InternalRow row, ByteBuffer place) {
      place.asFloatBuffer().put(values(row).toFloatArray());
    }
  },

  LONGS(DType.INT64) {
    @Override
    void copy(InternalRow row, ByteBuffer place) {
      place.asLongBuffer().put(values(row).toLongArray());
    }
  },

  DOUBLES(DType.FLOAT64),

  /** MLlib's struct of a kind, a size, indices and values. Only a sparse one has the middle two. */
  VECTOR(DType.FLOAT64) {
    @Override
    ArrayData values(InternalRow row) {
      return struct(row).getArray(3);
    }

    @Override
    int width(InternalRow row) {
      return isSparse(row) ? struct(row).getInt(1) : super.width(row);
    }

    @Override
    void copy(InternalRow row, ByteBuffer place) {
      if (!isSparse(row)) {
        super.copy(row, place);
        return;
      }
      DoubleBuffer elements = place.asDoubleBuffer();
      while (elements.hasRemaining()) {
        elements.put(0);
      }
      ArrayData indices = struct(row).getArray(2);
      ArrayData values = values(row);
      for (int i = 0; i < indices.numElements(); i++) {
        elements.put(indices.getInt(i), values.getDouble(i));
      }
    }

    private boolean isSparse(InternalRow row) {
      return struct(row).getByte(0) == 0;
    }

    private InternalRow struct(InternalRow row) {
      return row.getStruct(0, 4);
    }
  };

  private static final Set<String> VECTORS =
      Set.of("org.apache.spark.ml.linalg.Vector", "org.apache.spark.mllib.linalg.Vector");

  final DType dtype;

  Cell(DType dtype) {
    this.dtype = dtype;
  }

  static Cell of(String column, DataType type) {
    if (type instanceof ArrayType array && array.elementType().equals(DataTypes.FloatType)) {
      return FLOATS;
    } else if (type instanceof ArrayType array
        && array.elementType().equals(DataTypes.DoubleType)) {
      return DOUBLES;
    } else if (type instanceof ArrayType array && array.elementType().equals(DataTypes.LongType)) {
      return LONGS;
    } else if (type instanceof UserDefinedType<?> own
        && own.userClass() != null
        && VECTORS.contains(own.userClass().getName())) {
      return VECTOR;
    }
    throw new DTypeException(
        "column '%s' is %s, not array<float>, array<double>, array<bigint> or an MLlib vector"
            .formatted(column, type.simpleString()));
  }

  ArrayData values(InternalRow row) {
    return row.getArray(0);
  }

  int width(InternalRow row) {
    return values(row).numElements();
  }

  /** Fills what remains of a buffer with the elements, as {@link #dtype}. */
  void copy(InternalRow row, ByteBuffer place) {
    place.asDoubleBuffer().put(values(row).toDoubleArray());
  }
}
