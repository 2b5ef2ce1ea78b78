package dev.tandem.spark;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Iterator;
import java.util.stream.LongStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.jspecify.annotations.Nullable;

/** Checks the rows of one partition and gathers them into parts, up to the first bad row. */
final class ColumnGatherer implements Iterator<ColumnPart> {
  private final Iterator<InternalRow> rows;
  private final ColumnInput column;
  private final BlockSize size;

  /** That of the first row, or -1 before it. */
  private int width = -1;

  private byte[] elements = new byte[0];
  private @Nullable String fault;

  ColumnGatherer(Iterator<InternalRow> rows, ColumnInput column, BlockSize size) {
    this.rows = rows;
    this.column = column;
    // Not the task's budget, so that every executor would cut at the same rows.
    this.size = new BlockSize(Math.min(size.bytes(), PackedTensor.CHUNK_BYTES));
  }

  static String ragged(long found, long width) {
    return "has %d elements, but the rows before it have %d".formatted(found, width);
  }

  @Override
  public boolean hasNext() {
    return fault == null && rows.hasNext();
  }

  @Override
  public ColumnPart next() {
    InternalRow row = rows.next();
    if (width < 0) {
      width = row.isNullAt(0) || !column.cell().isSound(row) ? 0 : column.cell().width(row);
    }
    Form form = Form.of(column.cell().dtype, 0, width);
    int most = size.rows(form);
    int rowBytes = Math.toIntExact(form.rowBytes());
    LongStream.Builder ids = LongStream.builder();
    int count = 0;
    while ((fault = fault(row)) == null) {
      if (elements.length < (count + 1) * rowBytes) {
        elements = Arrays.copyOf(elements, Math.min(2 * count + 1, most) * rowBytes);
      }
      ByteBuffer place = ByteBuffer.wrap(elements, count * rowBytes, rowBytes);
      column.cell().copy(row, place.order(ByteOrder.LITTLE_ENDIAN));
      if (column.hasIds()) {
        ids.add(row.getLong(1));
      }
      if (++count == most || !rows.hasNext()) {
        break;
      }
      row = rows.next();
    }
    byte[] own = Arrays.copyOf(elements, count * rowBytes);
    return new ColumnPart(form, count, own, column.hasIds() ? ids.build().toArray() : null, fault);
  }

  private @Nullable String fault(InternalRow row) {
    Cell cell = column.cell();
    if (row.isNullAt(0)) {
      return "is null";
    } else if (column.hasIds() && row.isNullAt(1)) {
      return "has a null id";
    } else if (!cell.isSound(row)) {
      return "is not a valid MLlib vector";
    } else if (cell.width(row) != width) {
      return ragged(cell.width(row), width);
    } else if (column.mayHoldNulls()) {
      ArrayData values = cell.values(row);
      for (int i = 0; i < values.numElements(); i++) {
        if (values.isNullAt(i)) {
          return "has a null at index " + i;
        }
      }
    }
    return null;
  }
}
