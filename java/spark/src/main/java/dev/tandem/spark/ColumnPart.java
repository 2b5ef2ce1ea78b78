package dev.tandem.spark;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Consecutive rows of a column as Spark stores them, before their numbers are known. */
final class ColumnPart implements Serializable {
  private static final long serialVersionUID = 1;

  final PackedTensor rows;
  final long @Nullable [] ids;

  /** What is wrong with the row after these, if anything. */
  final @Nullable String fault;

  /** Tells these rows, ids and their order from what another evaluation may give. */
  final int checksum;

  ColumnPart(Form form, int count, byte[] elements, long @Nullable [] ids, @Nullable String fault) {
    this.rows = new PackedTensor(form.dtype(), form.shape(count), elements);
    this.ids = ids;
    this.fault = fault;
    ByteBuffer labels = ByteBuffer.allocate(Long.BYTES * (1 + (ids == null ? 0 : count)));
    labels.asLongBuffer().put(count).put(ids == null ? new long[0] : ids);
    CRC32C sum = new CRC32C();
    sum.update(labels);
    sum.update(elements);
    this.checksum = (int) sum.getValue();
  }

  long count() {
    return rows.shape()[0];
  }
}
