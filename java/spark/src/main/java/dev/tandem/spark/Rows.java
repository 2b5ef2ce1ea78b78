package dev.tandem.spark;

import dev.tandem.Index;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** Blocks whose form is known, and the rows that each partition of them has. */
record Rows(JavaRDD<Block> blocks, Split split, Form form) {
  /** Copies a tensor of the driver into the partitions themselves. */
  static Rows of(SparkSession spark, Tensor tensor, int partitions) {
    if (tensor.rank() == 0) {
      throw new ShapeException("a tensor of rank 0 has no rows");
    }
    Form form = Form.of(tensor);
    Split split = Split.even(tensor.size(0), partitions);
    BlockSize size = BlockSize.of(spark);
    int step = size.rows(form);
    List<StoredBlock[]> stored = new ArrayList<>();
    for (int partition = 0; partition < partitions; partition++) {
      long start = split.start(partition);
      long end = split.end(partition);
      long count = split.hasBlocks(partition) ? Math.max(1, Split.partsOf(end - start, step)) : 0;
      StoredBlock[] blocks = new StoredBlock[Math.toIntExact(count)];
      Arrays.setAll(blocks, i -> store(tensor, start + (long) i * step, step, end));
      stored.add(blocks);
    }
    JavaRDD<Block> blocks =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(stored, partitions)
            .flatMap(own -> Arrays.stream(own).flatMap(block -> block.toBlocks(size)).iterator());
    return new Rows(blocks, split, form);
  }

  private static StoredBlock store(Tensor tensor, long first, int step, long end) {
    try (Tensor rows = tensor.get(Index.interval(first, Math.min(end, first + step)))) {
      return new StoredBlock(first, null, PackedTensor.of(rows));
    }
  }
}
