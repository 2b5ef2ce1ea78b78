package dev.tandem.arrow;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Device;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.memory.MemorySpace;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.jspecify.annotations.Nullable;

/** Makes the tensor of one column, a level of lists at a time. It leaves views to its scope. */
final class VectorReader {
  private final String op;
  private final ValueVector column;
  private final @Nullable Tensor fill;

  /**
   * Some values of a vector.
   *
   * @param positions the indices in the column's tensor of each value, for messages
   */
  private record Run(ValueVector vector, long start, long end, LongFunction<long[]> positions) {
    long length() {
      return end - start;
    }
  }

  /** Where there are nulls, the result has {@code fillType}. */
  VectorReader(String op, ValueVector column, DType fillType, @Nullable Number fill) {
    this.op = op;
    this.column = column;
    this.fill = fill == null ? null : scalar(op, fillType, fill);
  }

  Tensor read() {
    return read(new Run(column, 0, column.getValueCount(), row -> new long[] {row}));
  }

  private Tensor read(Run given) {
    FixedShape shape = FixedShape.of(op, given.vector.getField());
    Run run =
        given.vector instanceof ExtensionTypeVector<?> extension
            ? new Run(extension.getUnderlyingVector(), given.start, given.end, given.positions)
            : given;
    if (run.end > run.vector.getValueCount()) {
      throw damaged(
          "lists of %d elements in all, but only %d"
              .formatted(run.end, run.vector.getValueCount()));
    }
    ArrowBuf validity = checked(run.vector.getValidityBuffer(), Bitmaps.bytesFor(run.end));
    long firstNull = Bitmaps.firstClear(validity, run.start, run.end);
    if (firstNull == run.end) {
      return values(run, shape);
    } else if (fill == null) {
      throw new IllegalArgumentException(
          "%s: '%s' has a null at %s; pass a fill to replace nulls"
              .formatted(op, column.getName(), position(run, firstNull)));
    }
    Tensor values = values(run, shape);
    long[] alongRows = new long[values.rank()];
    Arrays.fill(alongRows, 1);
    alongRows[0] = run.length();
    Tensor valid = Bitmaps.unpack(validity, run.start, run.end).reshape(alongRows);
    return Tensors.where(valid, values, fill);
  }

  /** The values, with anything in place of this level's nulls. */
  private Tensor values(Run run, @Nullable FixedShape shape) {
    if (run.vector instanceof FixedSizeListVector lists) {
      FixedShape axes = shape == null ? FixedShape.ofLength(lists.getListSize()) : shape;
      if (axes.length() != lists.getListSize()) {
        throw damaged(
            "tensors of shape %s in lists of %d"
                .formatted(Arrays.toString(axes.shape()), lists.getListSize()));
      }
      return evenLists(run, lists.getDataVector(), run.start * axes.length(), axes);
    } else if (shape != null) {
      throw damaged("tensors that are not stored as fixed-size lists");
    } else if (run.vector instanceof ListVector lists) {
      ArrowBuf offsets = offsets(run, Integer.BYTES);
      return lists(run, lists.getDataVector(), row -> offsets.getInt(row * Integer.BYTES));
    } else if (run.vector instanceof LargeListVector lists) {
      ArrowBuf offsets = offsets(run, Long.BYTES);
      return lists(run, lists.getDataVector(), row -> offsets.getLong(row * Long.BYTES));
    }
    DType dtype = Fields.dtypeOf(op, run.vector.getField());
    if (dtype == DType.BOOL) {
      ArrowBuf bits = checked(run.vector.getDataBuffer(), Bitmaps.bytesFor(run.end));
      return SharedMemory.readOnly(Bitmaps.unpack(bits, run.start, run.end));
    }
    ArrowBuf data = checked(run.vector.getDataBuffer(), run.end * dtype.byteSize());
    return SharedMemory.tensorOver(data, dtype, run.start, run.end);
  }

  /** Lists of one length, whose elements follow each other from {@code first} on. */
  private Tensor evenLists(Run run, FieldVector elements, long first, FixedShape axes) {
    long length = axes.length();
    LongFunction<long[]> positions =
        at ->
            axes.position(
                run.positions.apply(run.start + (at - first) / length), (at - first) % length);
    Run all = new Run(elements, first, first + run.length() * length, positions);
    return axes.split(read(all), run.length());
  }

  /** Lists that each have an offset. Those that are not null must be of one length. */
  private Tensor lists(Run run, FieldVector elements, LongUnaryOperator offsets) {
    if (run.length() == 0) {
      return evenLists(run, elements, 0, FixedShape.ofLength(0));
    }
    ArrowBuf validity = run.vector.getValidityBuffer();
    long length = -1;
    for (long row = run.start; row < run.end; row++) {
      long own = offsets.applyAsLong(row + 1) - offsets.applyAsLong(row);
      if (own < 0 || offsets.applyAsLong(row) < 0) {
        throw damaged("offsets out of order at " + position(run, row));
      } else if (!Bitmaps.isSet(validity, row)) {
        continue;
      } else if (length >= 0 && own != length) {
        throw new ShapeException(
            "%s: '%s' has a list of %d at %s, but the lists before it have %d"
                .formatted(op, column.getName(), own, position(run, row), length));
      }
      length = own;
    }
    if (length < 0) {
      throw new ShapeException(
          "%s: the length of the lists in '%s' is unknown, since all from %s on are null; a"
                  .formatted(op, column.getName(), position(run, run.start))
              + " fixed-size list has its length in its type");
    }
    FixedShape axes = FixedShape.ofLength(length);
    long first = offsets.applyAsLong(run.start);
    if (axes.length() == 0 || Bitmaps.firstClear(validity, run.start, run.end) == run.end) {
      return evenLists(run, elements, first, axes);
    }
    // A null list may have any length, and is usually empty. It borrows the first elements.
    long[] starts = new long[(int) run.length()];
    Arrays.setAll(
        starts,
        i ->
            Bitmaps.isSet(validity, run.start + i)
                ? offsets.applyAsLong(run.start + i) - first
                : 0);
    LongFunction<long[]> positions =
        at -> {
          long row = run.start;
          while (offsets.applyAsLong(row + 1) <= at) {
            row++;
          }
          return axes.position(run.positions.apply(row), at - offsets.applyAsLong(row));
        };
    Tensor all = read(new Run(elements, first, offsets.applyAsLong(run.end), positions));
    Tensor windows = all.slidingWindows(length, 0).moveAxis(-1, 1);
    return windows.take(Tensors.of(starts).to(Device.cpu()), 0);
  }

  private ArrowBuf offsets(Run run, int width) {
    // A vector without values may have no offsets at all.
    return checked(run.vector.getOffsetBuffer(), run.length() == 0 ? 0 : (run.end + 1) * width);
  }

  /** Arrow's own checks of bounds can be turned off, and a tensor would not go through them. */
  private ArrowBuf checked(ArrowBuf buffer, long bytes) {
    if (buffer.capacity() < bytes) {
      throw damaged("a buffer of %d bytes where %d are needed".formatted(buffer.capacity(), bytes));
    } else if (bytes > 0 && buffer.refCnt() == 0) {
      throw damaged("a buffer that was released");
    }
    return buffer;
  }

  private IllegalArgumentException damaged(String fault) {
    return new IllegalArgumentException("%s: '%s' has %s".formatted(op, column.getName(), fault));
  }

  private static String position(Run run, long index) {
    return Arrays.toString(run.positions.apply(index));
  }

  private static Tensor scalar(String op, DType dtype, Number value) {
    if (dtype.isFloatingPoint() ? !isInRange(dtype, value.doubleValue()) : !holds(dtype, value)) {
      throw new DTypeException(
          "%s: %s cannot hold the fill %s".formatted(op, dtype.numpyName(), value));
    }
    Tensor scalar = Tensors.zeros(MemorySpace.unpinnedHost(), dtype);
    return value instanceof Long integer
        ? scalar.assign(integer.longValue())
        : scalar.assign(value.doubleValue());
  }

  /** A float is rounded, as 0.1 must be, but not to infinity or to zero. */
  private static boolean isInRange(DType dtype, double value) {
    double size = Math.abs(value);
    if (size == 0 || !Double.isFinite(size)) {
      return true;
    }
    return switch (dtype) {
      // Halfway from 0 to the least float16, and from the greatest to 2^16.
      case FLOAT16 -> size > 0x1p-25 && size < 65520;
      case FLOAT32 -> (float) size > 0 && Float.isFinite((float) size);
      default -> true;
    };
  }

  private static boolean holds(DType dtype, Number value) {
    double real = value.doubleValue();
    if (dtype == DType.BOOL || real % 1 != 0) {
      return real == 0 || real == 1;
    }
    BigDecimal exact =
        value instanceof Long integer ? new BigDecimal(integer) : new BigDecimal(real);
    return exact.compareTo(new BigDecimal(dtype.minInteger())) >= 0
        && exact.compareTo(new BigDecimal(dtype.maxInteger())) <= 0;
  }
}
