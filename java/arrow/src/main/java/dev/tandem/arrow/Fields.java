package dev.tandem.arrow;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Matches dtypes and shapes with Arrow's types. */
final class Fields {
  /** What pyarrow calls the elements of a list. */
  static final String ITEM = "item";

  private Fields() {}

  /** The dtype that Arrow holds these elements in. */
  static DType stored(DType dtype) {
    if (dtype.isComplex()) {
      throw new DTypeException(
          "Arrow has no type for " + dtype.numpyName() + "; pass viewAsReal()");
    }
    return dtype == DType.BFLOAT16 ? DType.FLOAT32 : dtype;
  }

  /** The dtype of the elements under all the lists of a column. */
  static DType dtypeOf(String op, Field column) {
    Field field = column;
    while (isList(storageType(field)) && field.getChildren().size() == 1) {
      field = field.getChildren().get(0);
    }
    if (field.getDictionary() != null) {
      throw new DTypeException(
          "%s: '%s' holds indices into a dictionary; DictionaryEncoder.decode gives its values"
              .formatted(op, column.getName()));
    }
    ArrowType type = storageType(field);
    for (DType dtype : DType.values()) {
      if (!dtype.isComplex() && dtype == stored(dtype) && typeOf(dtype).equals(type)) {
        return dtype;
      }
    }
    throw new DTypeException(
        "%s: '%s' holds %s, not integers, floats or booleans"
            .formatted(op, column.getName(), type));
  }

  static Field ofLists(String name, DType dtype, long[] sizes) {
    if (sizes.length == 0) {
      return Field.nullable(name, typeOf(stored(dtype)));
    }
    Field item = ofLists(ITEM, dtype, Arrays.copyOfRange(sizes, 1, sizes.length));
    return new Field(name, FieldType.nullable(fixedList(sizes[0])), List.of(item));
  }

  static ArrowType fixedList(long size) {
    return new ArrowType.FixedSizeList(count(size));
  }

  /** Arrow's Java library counts in {@code int}. */
  static int count(long values) {
    if (values < 0 || values > Integer.MAX_VALUE) {
      throw new ShapeException(
          "a vector or a list has from 0 to %d values, not %d"
              .formatted(Integer.MAX_VALUE, values));
    }
    return (int) values;
  }

  private static ArrowType typeOf(DType dtype) {
    return switch (dtype) {
      case BOOL -> ArrowType.Bool.INSTANCE;
      case FLOAT16 -> new ArrowType.FloatingPoint(FloatingPointPrecision.HALF);
      case FLOAT32 -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
      case FLOAT64 -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
      default -> new ArrowType.Int(Byte.SIZE * dtype.byteSize(), !dtype.isUnsigned());
    };
  }

  private static ArrowType storageType(Field field) {
    return field.getType() instanceof ArrowType.ExtensionType extension
        ? extension.storageType()
        : field.getType();
  }

  private static boolean isList(ArrowType type) {
    return type instanceof ArrowType.FixedSizeList
        || type instanceof ArrowType.List
        || type instanceof ArrowType.LargeList;
  }
}
