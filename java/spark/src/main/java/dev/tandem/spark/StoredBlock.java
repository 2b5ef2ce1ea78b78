package dev.tandem.spark;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** A block on the heap, which Spark can measure, cache, spill and send. */
final class StoredBlock implements Serializable {
  private static final long serialVersionUID = 1;

  final long firstRow;
  final PackedTensor rows;
  private final long @Nullable [] ids;

  StoredBlock(long firstRow, long @Nullable [] ids, PackedTensor rows) {
    this.firstRow = firstRow;
    this.ids = ids;
    this.rows = rows;
  }

  static StoredBlock of(Block block) {
    return TandemTask.current()
        .inScope(() -> new StoredBlock(block.firstRow, block.ids, PackedTensor.of(block.load())));
  }

  Block toBlock() {
    return new Block(firstRow, rows.shape()[0], ids, rows::unpack);
  }
}
