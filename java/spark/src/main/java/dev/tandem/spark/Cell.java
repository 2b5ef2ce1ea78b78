package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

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

  INTS(DType.INT32) {
    @Override
    void copy(InternalRow row, ByteBuffer place) {
      place.asIntBuffer().put(values(row).toIntArray());
    }
  },

  SHORTS(DType.INT16) {
    @Override
    void copy(InternalRow row, ByteBuffer place) {
      place.asShortBuffer().put(values(row).toShortArray());
    }
  },

  BYTES(DType.INT8) {
    @Override
    void copy(InternalRow row, ByteBuffer place) {
      place.put(values(row).toByteArray());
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
    boolean isSound(InternalRow row) {
      InternalRow struct = struct(row);
      if (struct.isNullAt(0) || struct.isNullAt(3)) {
        return false;
      } else if (!isSparse(row)) {
        return struct.getByte(0) == 1;
      } else if (struct.isNullAt(1) || struct.isNullAt(2)) {
        return false;
      }
      ArrayData indices = struct.getArray(2);
      int size = struct.getInt(1);
      for (int i = 0; i < indices.numElements(); i++) {
        if (indices.isNullAt(i) || indices.getInt(i) < 0 || indices.getInt(i) >= size) {
          return false;
        }
      }
      return size >= 0 && indices.numElements() == values(row).numElements();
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

  private static final Map<DataType, Cell> ARRAYS =
      Map.of(
          DataTypes.FloatType, FLOATS,
          DataTypes.DoubleType, DOUBLES,
          DataTypes.LongType, LONGS,
          DataTypes.IntegerType, INTS,
          DataTypes.ShortType, SHORTS,
          DataTypes.ByteType, BYTES);

  /** How both of MLlib's vector types are stored, and all that a file from another writer says. */
  private static final String VECTOR_STRUCT =
      "struct<type:tinyint,size:int,indices:array<int>,values:array<double>>";

  final DType dtype;

  Cell(DType dtype) {
    this.dtype = dtype;
  }

  static Cell of(String column, DataType type) {
    Cell cell = type instanceof ArrayType array ? ARRAYS.get(array.elementType()) : null;
    if (cell != null) {
      return cell;
    } else if (type.catalogString().equals(VECTOR_STRUCT)) {
      return VECTOR;
    }
    throw new DTypeException(
        "column '%s' is %s, not an array of floats, doubles or integers, or an MLlib vector"
            .formatted(column, type.simpleString()));
  }

  /** Whether the other methods can read a row that is not null. */
  boolean isSound(InternalRow row) {
    return true;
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
