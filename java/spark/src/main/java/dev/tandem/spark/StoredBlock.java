package dev.tandem.spark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.LongStream;
import java.util.stream.Stream;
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

  /** Cuts it to suit the task's budget, which whoever stored it may not have had. */
  Stream<Block> toBlocks(BlockSize size) {
    long count = rows.shape()[0];
    long step = size.within(TandemTask.current()).rows(rows.form());
    if (count <= step) {
      return Stream.of(toBlock());
    }
    return LongStream.iterate(0, from -> from < count, from -> from + step)
        .mapToObj(from -> part(from, Math.min(step, count - from)));
  }

  private Block part(long from, long count) {
    long[] own = ids == null ? null : Arrays.copyOfRange(ids, (int) from, (int) (from + count));
    return new Block(firstRow + from, count, own, () -> rows.unpack(from, count));
  }

  private Block toBlock() {
    return new Block(firstRow, rows.shape()[0], ids, rows::unpack);
  }
}
