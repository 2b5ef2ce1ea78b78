package dev.tandem.spark;

import dev.tandem.Tensor;
import java.io.Serializable;
import java.util.List;

/** Sums up rows in a few tensors, of which two sets can be merged. */
interface Aggregation extends Serializable {
  /** The summary of one block. */
  List<Tensor> summarize(Block block) throws Exception;

  /** The summary of two runs of rows, one after the other. It may overwrite both. */
  List<Tensor> merge(List<Tensor> earlier, List<Tensor> later) throws Exception;
}
