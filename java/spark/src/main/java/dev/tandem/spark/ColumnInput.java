package dev.tandem.spark;

import static org.apache.spark.sql.functions.col;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the rows of a column into blocks. A first job counts and checks them, which gives each
 * its number.
 *
 * @param mayHoldNulls whether the schema allows null elements
 */
record ColumnInput(String name, Cell cell, boolean mayHoldNulls, boolean hasIds)
    implements Serializable {
  private static final Set<DataType> INTEGERS =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  /** A partition's good rows and their width, and what is wrong with the next row, if any. */
  private record Survey(long rows, int width, @Nullable String fault) implements Serializable {}

  static Rows read(Dataset<?> dataset, String column, @Nullable String idColumn) {
    Dataset<Row> selected = dataset.select(col(column));
    DataType type = selected.schema().fields()[0].dataType();
    if (idColumn != null) {
      DataType idType = dataset.select(col(idColumn)).schema().fields()[0].dataType();
      if (!INTEGERS.contains(idType)) {
        throw new DTypeException(
            "the id column '%s' is %s, not an integer".formatted(idColumn, idType.simpleString()));
      }
      selected = dataset.select(col(column), col(idColumn).cast(DataTypes.LongType));
    }
    boolean mayHoldNulls = type instanceof ArrayType array && array.containsNull();
    return new ColumnInput(column, Cell.of(column, type), mayHoldNulls, idColumn != null)
        .read(selected);
  }

  private Rows read(Dataset<Row> selected) {
    BlockSize size = BlockSize.of(selected.sparkSession());
    JavaRDD<InternalRow> rows = selected.queryExecution().toRdd().toJavaRDD();
    List<Survey> surveys =
        rows.mapPartitions(own -> List.of(new Shipped<>(survey(own))).iterator()).collect().stream()
            .map(Shipped::open)
            .toList();
    Split split = Split.ofCounts(surveys.stream().mapToLong(Survey::rows).toArray());
    int width = surveys.isEmpty() ? 0 : surveys.get(split.first()).width;
    for (int partition = 0; partition < surveys.size(); partition++) {
      Survey survey = surveys.get(partition);
      if (survey.rows > 0 && survey.width != width) {
        throw refusal(split.start(partition), ragged(survey.width, width));
      } else if (survey.fault != null) {
        throw refusal(split.end(partition), survey.fault);
      }
    }
    if (split.rows() == 0) {
      try (Scope scope = Scope.open()) {
        return Rows.of(selected.sparkSession(), Tensors.zeros(cell.dtype, 0, 0), 1);
      }
    }
    Form form = Form.of(cell.dtype, 0, width);
    JavaRDD<Block> blocks =
        rows.mapPartitionsWithIndex(
            (index, own) -> new Blocks(own, form, size, split.start(index), split.end(index)),
            false);
    return new Rows(blocks, split, form);
  }

  private Survey survey(Iterator<InternalRow> rows) {
    long count = 0;
    int width = 0;
    for (; rows.hasNext(); count++) {
      InternalRow row = rows.next();
      width = count == 0 && !row.isNullAt(0) ? cell.width(row) : width;
      String fault = fault(row, width);
      if (fault != null) {
        return new Survey(count, width, fault);
      }
    }
    return new Survey(count, width, null);
  }

  private @Nullable String fault(InternalRow row, int width) {
    if (row.isNullAt(0)) {
      return "is null";
    } else if (hasIds && row.isNullAt(1)) {
      return "has a null id";
    } else if (cell.width(row) != width) {
      return ragged(cell.width(row), width);
    } else if (mayHoldNulls) {
      ArrayData values = cell.values(row);
      for (int i = 0; i < width; i++) {
        if (values.isNullAt(i)) {
          return "has a null at index " + i;
        }
      }
    }
    return null;
  }

  private static String ragged(int found, int width) {
    return "has %d elements, but the rows before it have %d".formatted(found, width);
  }

  private ShapeException refusal(long row, String fault) {
    return new ShapeException("row %d of column '%s' %s".formatted(row, name, fault));
  }

  private final class Blocks implements Iterator<Block> {
    private final Iterator<InternalRow> rows;
    private final int width;
    private final int step;
    private final long end;
    private long position;

    /** A {@code float[]} or a {@code double[]}, which serves every full block. */
    private Object elements = new float[0];

    private int capacity = -1;

    Blocks(Iterator<InternalRow> rows, Form form, BlockSize size, long start, long end) {
      this.rows = rows;
      this.width = (int) form.rowLength();
      this.step = size.within(TandemTask.current()).rows(form);
      this.position = start;
      this.end = end;
    }

    @Override
    public boolean hasNext() {
      if (position == end && rows.hasNext()) {
        throw changed();
      }
      return position < end;
    }

    @Override
    public Block next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      int count = (int) Math.min(step, end - position);
      if (count != capacity) {
        elements =
            cell.dtype == DType.FLOAT32 ? new float[count * width] : new double[count * width];
        capacity = count;
      }
      long[] ids = hasIds ? new long[count] : null;
      for (int i = 0; i < count; i++, position++) {
        if (!rows.hasNext()) {
          throw changed();
        }
        InternalRow row = rows.next();
        String fault = fault(row, width);
        if (fault != null) {
          throw refusal(position, fault);
        }
        cell.copy(row, elements, i * width);
        if (ids != null) {
          ids[i] = row.getLong(1);
        }
      }
      return new Block(position - count, count, ids, () -> toTensor(count));
    }

    private Tensor toTensor(int count) {
      return elements instanceof float[] floats
          ? Tensors.of(floats, count, width)
          : Tensors.of((double[]) elements, count, width);
    }

    private IllegalStateException changed() {
      return new IllegalStateException(
          "the rows of column '%s' have changed near row %d since they were counted; checkpoint a dataset that is not deterministic"
              .formatted(name, position));
    }
  }
}
