package dev.tandem.spark;

import dev.tandem.Index;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.search.Metric;
import dev.tandem.search.Neighbors;
import java.util.List;

/**
 * The scores and ids of the best {@code k} rows for each query, or of all while there are fewer.
 */
record Nearest(BroadcastTensor queries, int k, Metric metric) implements Aggregation {
  @Override
  public List<Tensor> summarize(Block block) throws Exception {
    int wanted = (int) Math.min(k, block.rows);
    TopK best = Neighbors.search(block.load(), queries.value(), wanted, metric);
    Tensor rows = best.indices();
    Tensor ids = block.ids == null ? rows.addi(block.firstRow) : Tensors.of(block.ids).take(rows);
    return List.of(best.values(), ids);
  }

  @Override
  public List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) {
    Tensor scores = Tensors.concat(-1, earlier.get(0), later.get(0));
    Tensor ids = Tensors.concat(-1, earlier.get(1), later.get(1));
    // An ascending sort puts NaN last, and leaves a tie to the earlier row, as the search does.
    Tensor costs = metric == Metric.EUCLIDEAN ? scores : scores.neg();
    Tensor best = costs.argSort(-1).get(Index.ellipsis(), Index.until(k));
    return List.of(scores.takeAlongAxis(best, -1), ids.takeAlongAxis(best, -1));
  }
}
