package dev.tandem.spark;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.Partitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/**
 * Runs an aggregation as a tree of Spark stages. Spark's {@code treeAggregate} merges in the order
 * of arrival, and sends the driver more as partitions grow. Here neighbours merge in the order of
 * their rows, so ties and rounding come out the same in every run, retries included.
 */
final class Tree {
  /** The most summaries that one task, or the driver, merges. */
  private static final int WIDEST = 32;

  /** The bytes of summaries past which a node takes fewer. */
  private static final long NODE_BYTES = 64 << 20;

  private Tree() {}

  /**
   * Returns the summary of all blocks, in the current scope.
   *
   * @param summaryBytes about how large a summary is, or 0 if that is not known
   */
  static List<Tensor> aggregate(JavaRDD<Block> blocks, Aggregation how, double summaryBytes) {
    int width = (int) Math.max(2, Math.min(WIDEST, NODE_BYTES / Math.max(1, summaryBytes)));
    Shipped<Aggregation> shipped = new Shipped<>(how);
    JavaPairRDD<Integer, PackedTensor[]> level =
        blocks.mapPartitionsToPair(leaves -> inTask(shipped, leaves, Aggregation::summarize));
    while (level.getNumPartitions() > width) {
      level =
          level
              .repartitionAndSortWithinPartitions(new Neighbours(level.getNumPartitions(), width))
              .values()
              .mapPartitionsToPair(parts -> inTask(shipped, parts, (own, part) -> unpack(part)));
    }
    Fold fold = new Fold(how);
    for (PackedTensor[] part : level.values().collect()) {
      try (Scope scope = Scope.open()) {
        fold.add(unpack(part));
      } catch (Exception failure) {
        throw TandemTask.unchecked(failure);
      }
    }
    return fold.summary;
  }

  private interface Step<T> {
    List<Tensor> summarize(Aggregation how, T item) throws Exception;
  }

  /** Gives the partition's number and its summary, or nothing if it is empty. */
  private static <T> Iterator<Tuple2<Integer, PackedTensor[]>> inTask(
      Shipped<Aggregation> shipped, Iterator<T> items, Step<T> step) {
    if (!items.hasNext()) {
      return Collections.emptyIterator();
    }
    TandemTask task = TandemTask.current();
    Aggregation how = task.inTaskScope(shipped::open);
    Fold fold = new Fold(how);
    // The iterator runs the user's earlier steps, whose tensors must not join these scopes.
    items.forEachRemaining(item -> task.inScope(() -> fold.add(step.summarize(how, item))));
    PackedTensor[] packed =
        task.inScope(
            () -> fold.summary.stream().map(PackedTensor::of).toArray(PackedTensor[]::new));
    return List.of(new Tuple2<>(TaskContext.getPartitionId(), packed)).iterator();
  }

  private static List<Tensor> unpack(PackedTensor[] part) {
    return Arrays.stream(part).map(PackedTensor::unpack).toList();
  }

  /** A running summary, which lives in the scope around those of its steps. */
  private static final class Fold {
    private final Aggregation how;
    List<Tensor> summary = List.of();

    Fold(Aggregation how) {
      this.how = how;
    }

    Fold add(List<Tensor> next) throws Exception {
      List<Tensor> old = summary;
      List<Tensor> merged = old.isEmpty() ? next : how.merge(old, next);
      // New owners, since a merge may return an operand, or a tensor that is someone else's.
      summary = merged.stream().map(tensor -> tensor.to(tensor.device()).keep()).toList();
      old.forEach(Tensor::close);
      return this;
    }
  }

  /** Sends each run of {@code width} partitions to one. */
  private static final class Neighbours extends Partitioner {
    private static final long serialVersionUID = 1;

    private final int children;
    private final int width;

    Neighbours(int children, int width) {
      this.children = children;
      this.width = width;
    }

    @Override
    public int numPartitions() {
      return (int) Split.partsOf(children, width);
    }

    @Override
    public int getPartition(Object child) {
      return (Integer) child / width;
    }
  }
}
