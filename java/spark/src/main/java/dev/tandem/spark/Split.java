package dev.tandem.spark;

import java.io.Serializable;
import java.util.Arrays;

/** Which rows each partition has. */
final class Split implements Serializable {
  private static final long serialVersionUID = 1;

  /** The first row of each partition, and then the count of all. */
  private final long[] starts;

  private Split(long[] starts) {
    this.starts = starts;
  }

  static Split even(long rows, int partitions) {
    if (partitions < 1) {
      throw new IllegalArgumentException("there must be at least 1 partition, not " + partitions);
    }
    long[] starts = new long[partitions + 1];
    Arrays.setAll(starts, i -> i * (rows / partitions) + Math.min(i, rows % partitions));
    return new Split(starts);
  }

  static Split ofCounts(long[] counts) {
    long[] starts = new long[counts.length + 1];
    for (int i = 0; i < counts.length; i++) {
      starts[i + 1] = starts[i] + counts[i];
    }
    return new Split(starts);
  }

  /** How many parts of {@code size} cover {@code total}. */
  static long partsOf(long total, long size) {
    return -Math.floorDiv(-total, size);
  }

  int partitions() {
    return starts.length - 1;
  }

  long rows() {
    return starts[partitions()];
  }

  long start(int partition) {
    return starts[partition];
  }

  long end(int partition) {
    return starts[partition + 1];
  }

  /**
   * The partition of the first block. A tensor without rows has one empty block, in partition 0,
   * which carries its form through functions and into a file.
   */
  int first() {
    for (int partition = 0; partition < partitions(); partition++) {
      if (end(partition) > 0) {
        return partition;
      }
    }
    return 0;
  }

  boolean hasBlocks(int partition) {
    return start(partition) < end(partition) || (rows() == 0 && partition == 0);
  }
}
