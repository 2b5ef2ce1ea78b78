package dev.tandem;

import dev.tandem.internal.ops.Binning;
import java.util.List;

/** Elements counted by bin. A bin holds its lower edge, and the last bin its upper edge too. */
public final class Histogram extends TensorGroup<Histogram> {

  Histogram(Binning.Bins bins) {
    super(List.of("counts", "edges"), bins.counts(), bins.edges());
  }

  /** Returns each bin's INT64 count, or the FLOAT64 sum of its weights. */
  public Tensor counts() {
    return tensors().get(0);
  }

  /** Returns the edges, of which there is one more than there are bins. */
  public Tensor edges() {
    return tensors().get(1);
  }
}
