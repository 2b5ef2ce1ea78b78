package dev.tandem.search;

import dev.tandem.DType;
import dev.tandem.DTypeException;
import dev.tandem.Index;
import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import dev.tandem.Tensors;
import dev.tandem.TopK;
import dev.tandem.internal.Internals;
import dev.tandem.internal.ops.Zeros;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Exact scores of a few candidates for each query, by a masked search of the gathered rows. */
final class Rescoring {
  /** The queries that share a search. Each is also scored with the others' rows, in vain. */
  private static final long GROUP = 8;

  private Rescoring() {}

  static TopK of(Tensor corpus, Tensor queries, Tensor candidates, int k, Metric metric) {
    check(corpus, queries, candidates, k);
    try (Scope scope = Scope.open()) {
      boolean isOne = queries.rank() == 1;
      Tensor all = isOne ? queries.expandDims(0) : queries;
      // In order, so that a tie goes to the lower row.
      Tensor rows = (isOne ? candidates.expandDims(0) : candidates).castTo(DType.INT64).sort(1);
      List<Tensor> values = new ArrayList<>();
      List<Tensor> indices = new ArrayList<>();
      for (long first = 0; first == 0 || first < all.size(0); first += GROUP) {
        Index some = Index.interval(first, first + GROUP);
        TopK best = ofGroup(corpus, all.get(some), rows.get(some), k, metric);
        values.add(best.values());
        indices.add(best.indices());
      }
      return Internals.topK(joined(values, isOne), joined(indices, isOne)).keep();
    }
  }

  private static TopK ofGroup(Tensor corpus, Tensor queries, Tensor rows, int k, Metric metric) {
    try (Scope scope = Scope.open()) {
      long count = rows.size(0);
      // A search needs k rows even if it has no query.
      Tensor flat = count == 0 ? Zeros.like(rows, k) : rows.ravel();
      Tensor owners = Tensors.eye(DType.BOOL, count).to(rows.device()).expandDims(2);
      Tensor allowed = owners.logicalAnd(rows.gte(0)).reshape(count, flat.length());
      // Row 0 stands in for no row, and an empty corpus lacks it.
      boolean none = corpus.size(0) == 0 && !allowed.any().getBoolean();
      Tensor found =
          none
              ? Zeros.like(corpus, flat.length(), corpus.size(1))
              : corpus.take(flat.maximum(0), 0);
      TopK best = Neighbors.search(found, queries, k, metric, allowed);
      Tensor places = best.indices();
      return Internals.topK(best.values(), Tensors.where(places.lt(0), places, flat.take(places)))
          .keep();
    }
  }

  private static Tensor joined(List<Tensor> parts, boolean isOne) {
    return isOne ? parts.get(0).squeeze(0) : Tensors.concat(0, parts);
  }

  private static void check(Tensor corpus, Tensor queries, Tensor candidates, int k) {
    if (!candidates.dtype().isInteger() || candidates.dtype().isUnsigned()) {
      throw new DTypeException(
          "rescore: the candidates must be signed integers, not " + candidates.dtype().numpyName());
    }
    int rank = queries.rank();
    boolean match =
        rank == 1 || (rank == 2 && candidates.rank() == 2 && candidates.size(0) == queries.size(0));
    if (corpus.rank() != 2 || candidates.rank() != rank || !match) {
      throw new ShapeException(
          "rescore: needs a corpus [n, d], queries [q, d] and candidates [q, c], not %s, %s and %s"
              .formatted(
                  Arrays.toString(corpus.shape()),
                  Arrays.toString(queries.shape()),
                  Arrays.toString(candidates.shape())));
    }
    if (k < 0 || k > candidates.size(-1)) {
      throw new IllegalArgumentException(
          "rescore: k is %d, but a query has %d candidates".formatted(k, candidates.size(-1)));
    }
  }
}
