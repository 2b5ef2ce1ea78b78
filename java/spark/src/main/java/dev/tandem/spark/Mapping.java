package dev.tandem.spark;

import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function;
import org.jspecify.annotations.Nullable;

/** Adds a user's function to the recipe of each block. */
final class Mapping implements Function<Block, Block> {
  private static final long serialVersionUID = 1;

  private final Shipped<Function<Tensor, Tensor>> shipped;

  /** Each task has its own copy of this object, and so of the function. */
  private transient @Nullable Function<Tensor, Tensor> opened;

  Mapping(Function<Tensor, Tensor> function) {
    this.shipped = new Shipped<>(Objects.requireNonNull(function, "function"));
  }

  @Override
  public Block call(Block block) {
    if (opened == null) {
      opened = TandemTask.current().inTaskScope(shipped::open);
    }
    Function<Tensor, Tensor> function = opened;
    return block.then(rows -> checked(function.call(rows), block));
  }

  private static Tensor checked(@Nullable Tensor result, Block block) {
    if (result == null) {
      throw new NullPointerException("map: the function gave null for " + block);
    } else if (result.rank() == 0 || result.size(0) != block.rows) {
      throw new ShapeException(
          "map: the function must give a row for each row, but gave shape %s for %s"
              .formatted(Arrays.toString(result.shape()), block));
    }
    return result;
  }

  /** Learns what functions make of rows, with a job that computes one block. */
  static Form probe(JavaRDD<Block> blocks, Split split) {
    int[] first = {split.first()};
    return blocks.mapPartitions(Mapping::formOfFirst).collectPartitions(first)[0].get(0).open();
  }

  private static Iterator<Shipped<Form>> formOfFirst(Iterator<Block> blocks) {
    Block block = blocks.next();
    Form form = TandemTask.current().inScope(() -> Form.of(block.load()));
    return List.of(new Shipped<>(form)).iterator();
  }
}
