package dev.tandem;

import dev.tandem.internal.ops.Binning;
import java.util.List;

/** Points counted by the cell of a grid. Along each axis, the bins are as in {@link Histogram}. */
public final class Histogram2d extends TensorGroup<Histogram2d> {

  Histogram2d(Binning.Grid grid) {
    super(List.of("counts", "xEdges", "yEdges"), grid.counts(), grid.xEdges(), grid.yEdges());
  }

  /** Returns each cell's INT64 count, or the FLOAT64 sum of its weights, with a row for each x. */
  public Tensor counts() {
    return tensors().get(0);
  }

  /** Returns the edges of the rows. */
  public Tensor xEdges() {
    return tensors().get(1);
  }

  /** Returns the edges of the columns. */
  public Tensor yEdges() {
    return tensors().get(2);
  }
}
