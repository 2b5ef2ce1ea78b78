package dev.tandem.spark;

import dev.tandem.Scope;
import dev.tandem.Tensor;
import java.util.concurrent.Callable;
import org.apache.spark.api.java.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A recipe for some consecutive rows. Spark's iterators pass these, and never tensors, so native
 * memory exists only inside the scope that loads one. It is good until its iterator's next block.
 */
final class Block {
  final long firstRow;
  final long rows;

  /** Null where a row's id is its number. */
  final long @Nullable [] ids;

  private final Callable<Tensor> source;

  Block(long firstRow, long rows, long @Nullable [] ids, Callable<Tensor> source) {
    this.firstRow = firstRow;
    this.rows = rows;
    this.ids = ids;
    this.source = source;
  }

  /** Makes the rows in the current scope, on the task's device. */
  Tensor load() throws Exception {
    return source.call().to(TandemTask.current().device());
  }

  Block then(Function<Tensor, Tensor> step) {
    return new Block(firstRow, rows, ids, () -> through(step));
  }

  /** Frees all but the result, so that a chain of steps needs no more memory than its largest. */
  private Tensor through(Function<Tensor, Tensor> step) throws Exception {
    try (Scope scope = Scope.open()) {
      Tensor result = step.call(load());
      // A new owner, since the step may return a tensor that is someone else's.
      return result.to(result.device()).keep();
    }
  }

  long id(int row) {
    return ids == null ? firstRow + row : ids[row];
  }

  @Override
  public String toString() {
    return "the block of " + rows + " rows from row " + firstRow;
  }
}
