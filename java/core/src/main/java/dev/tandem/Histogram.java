package dev.tandem;

/** Elements counted by bin. A bin holds its lower edge, and the last bin its upper edge too. */
public final class Histogram implements AutoCloseable {
  private final Tensor counts;
  private final Tensor edges;

  Histogram(Tensor counts, Tensor edges) {
    this.counts = counts;
    this.edges = edges;
  }

  /** Returns each bin's INT64 count, or the FLOAT64 sum of its weights. */
  public Tensor counts() {
    return counts;
  }

  /** Returns the edges, of which there is one more than there are bins. */
  public Tensor edges() {
    return edges;
  }

  /** Moves the tensors to the parent scope, as {@link Tensor#keep()} does. */
  public Histogram keep() {
    counts.keep();
    edges.keep();
    return this;
  }

  /** Takes the tensors out of all scopes, as {@link Tensor#detach()} does. */
  public Histogram detach() {
    counts.detach();
    edges.detach();
    return this;
  }

  /** Closes the tensors. */
  @Override
  public void close() {
    counts.close();
    edges.close();
  }

  @Override
  public String toString() {
    return "counts: " + counts + "\nedges: " + edges;
  }
}
