package dev.tandem.spark;

import dev.tandem.Tensor;
import java.util.List;
import java.util.Objects;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.api.java.function.Function2;

/** An aggregation of the user's own. */
record Reduction(Function<Tensor, Tensor> ofBlock, Function2<Tensor, Tensor, Tensor> ofTwo)
    implements Aggregation {
  @Override
  public List<Tensor> summarize(Block block) throws Exception {
    Tensor summary =
        Objects.requireNonNull(
            ofBlock.call(block.load()), () -> "reduce: the function gave null for " + block);
    // The merge may overwrite it, and it may be a tensor that the function captured.
    return List.of(summary.dup());
  }

  @Override
  public List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) throws Exception {
    return List.of(
        Objects.requireNonNull(
            ofTwo.call(earlier.get(0), later.get(0)), "reduce: the merge gave null"));
  }
}
