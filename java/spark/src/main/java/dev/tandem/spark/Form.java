package dev.tandem.spark;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** What all the rows of a tensor share. */
record Form(DType dtype, List<Long> rowShape) implements Serializable {
  static Form of(Tensor rows) {
    return of(rows.dtype(), rows.shape());
  }

  /** The form of a whole {@code shape}, which counts the rows first. */
  static Form of(DType dtype, long... shape) {
    return new Form(dtype, Arrays.stream(shape).skip(1).boxed().toList());
  }

  long[] shape(long rows) {
    return LongStream.concat(LongStream.of(rows), rowShape.stream().mapToLong(size -> size))
        .toArray();
  }

  long rowLength() {
    return rowShape.stream().reduce(1L, Math::multiplyExact);
  }

  long rowBytes() {
    return Math.multiplyExact(rowLength(), dtype.byteSize());
  }

  /** The columns of a matrix, which is what {@code op} needs. */
  long width(String op) {
    if (rowShape.size() != 1) {
      throw new ShapeException(op + ": needs a matrix, but the rows are " + this);
    }
    return rowShape.get(0);
  }

  /** This form, unless it is complex, which neither a column of Spark's nor a statistic holds. */
  Form real(String op) {
    if (dtype.isComplex()) {
      throw new DTypeException(
          "%s: is not defined for %s; map the rows to their real(), imag() or abs()"
              .formatted(op, dtype.numpyName()));
    }
    return this;
  }

  /** Returns {@code rows}, which a function made of {@code block}, if they have this form. */
  Tensor check(Tensor rows, Block block) {
    Form found = of(rows);
    if (equals(found)) {
      return rows;
    }
    String message =
        "map: %s became %s, but the first rows became %s".formatted(block, found, this);
    throw found.dtype == dtype ? new ShapeException(message) : new DTypeException(message);
  }

  @Override
  public String toString() {
    return dtype.numpyName() + " of shape " + rowShape;
  }
}
