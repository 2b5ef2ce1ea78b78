package dev.tandem.train;

import dev.tandem.Tensor;
import dev.tandem.internal.Bulk;
import java.util.List;
import java.util.Objects;

/**
 * Some rows of each tensor of a {@link Batches}. It holds only their numbers, so there is nothing
 * to close: the rows are copied by {@link #get}, into the scope that is open then.
 */
public final class Batch {
  private final List<Tensor> tensors;
  private final long[] rows;
  private final long epoch;
  private final long index;

  Batch(List<Tensor> tensors, long[] rows, long epoch, long index) {
    this.tensors = tensors;
    this.rows = rows;
    this.epoch = epoch;
    this.index = index;
  }

  /**
   * {@return a new copy of its rows of one tensor, on that tensor's device}
   *
   * @param tensor the position of that tensor among those given to {@link Batches#of}
   */
  public Tensor get(int tensor) {
    Tensor source = tensors.get(Objects.checkIndex(tensor, tensors.size()));
    try (Tensor numbers = Bulk.tensorOf(rows)) {
      return source.take(numbers, 0);
    }
  }

  /** {@return the numbers of its rows, for data that is not in a tensor} */
  public long[] rows() {
    return rows.clone();
  }

  /** {@return how many rows it has} */
  public long size() {
    return rows.length;
  }

  /** {@return its epoch, from 0} */
  public long epoch() {
    return epoch;
  }

  /** {@return its place in its epoch, from 0} */
  public long index() {
    return index;
  }

  @Override
  public String toString() {
    return "Batch(%d of epoch %d, %d rows)".formatted(index, epoch, rows.length);
  }
}
