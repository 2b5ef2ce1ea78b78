package dev.tandem.internal.exchange;

import dev.tandem.Complex;
import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.internal.Bulk;
import java.math.BigInteger;
import org.jspecify.annotations.Nullable;

/** Finds the dtype that holds all of the values that it is shown. */
final class Promotion implements Nested.Sink {
  private @Nullable DType common;
  private @Nullable Class<?> last;

  /** Whether an integer was past the range of a {@code long}. */
  private boolean needsUnsigned;

  /** Null if the class does not settle it. */
  static @Nullable DType dtypeOf(Class<?> type) {
    if (type.isPrimitive()) {
      return Bulk.dtypeOf(type);
    } else if (type == Complex.class) {
      return DType.COMPLEX128;
    }
    return switch (type.getName()) {
      case "java.lang.Float" -> DType.FLOAT32;
      case "java.lang.Double", "java.math.BigDecimal" -> DType.FLOAT64;
      case "java.lang.Long" -> DType.INT64;
      case "java.lang.Integer" -> DType.INT32;
      case "java.lang.Short" -> DType.INT16;
      case "java.lang.Byte" -> DType.INT8;
      case "java.lang.Boolean" -> DType.BOOL;
      default -> null;
    };
  }

  static DTypeException notANumber(Object value) {
    return new DTypeException("a " + value.getClass().getName() + " is not a number");
  }

  @Override
  public void element(Object value) {
    if (value instanceof BigInteger integer) {
      needsUnsigned |= integer.signum() > 0 && integer.bitLength() >= Long.SIZE;
      add(DType.INT64);
    } else if (value.getClass() != last) {
      last = value.getClass();
      DType own = dtypeOf(last);
      if (own == null && !(value instanceof Number)) {
        throw notANumber(value);
      }
      add(own == null ? DType.FLOAT64 : own);
    }
  }

  @Override
  public void row(Object primitives) {
    add(Bulk.dtypeOf(primitives.getClass().getComponentType()));
  }

  private void add(DType dtype) {
    common = common == null || common == dtype ? dtype : DType.resultType(common, dtype);
  }

  /** Parsers box an integer by its size, so integers stay integers whatever their classes. */
  DType result() {
    if (common == null) {
      return DType.FLOAT64;
    }
    return needsUnsigned && common.isInteger() ? DType.UINT64 : common;
  }
}
