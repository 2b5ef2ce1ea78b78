package dev.tandem.spark;

import java.io.Serializable;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;

/** How many rows make a block. */
record BlockSize(long bytes) implements Serializable {
  static final String SETTING = "spark.tandem.blockSize";

  /** Small enough to be still in the last cache when a kernel reads it. */
  private static final String DEFAULT = "8m";

  /** A block of a column is gathered in one Java array. */
  private static final long LARGEST = 1 << 30;

  /** Leaves room in a task's budget for float64 copies and other temporaries. */
  private static final int BLOCKS_IN_BUDGET = 8;

  /** Leaves it to a task's budget. */
  static final BlockSize ANY = new BlockSize(LARGEST);

  static BlockSize of(SparkSession spark) {
    String text = spark.conf().get(SETTING, DEFAULT);
    long bytes = parse(SETTING, text);
    if (bytes < 1 || bytes > LARGEST) {
      throw new IllegalArgumentException(SETTING + " must be from 1 byte to 1g, not " + text);
    }
    return new BlockSize(bytes);
  }

  /** Reads a size as Spark does, and names the setting if it cannot. */
  static long parse(String setting, String text) {
    return new SparkConf(false).set(setting, text).getSizeAsBytes(setting);
  }

  BlockSize within(TandemTask task) {
    return new BlockSize(Math.min(bytes, task.budget().limit() / BLOCKS_IN_BUDGET));
  }

  /** Narrow elements count as four bytes, since most computations widen them. */
  int rows(Form form) {
    long elements = bytes / Math.max(Float.BYTES, form.dtype().byteSize());
    return (int) Math.max(1, elements / Math.max(1, form.rowLength()));
  }
}
