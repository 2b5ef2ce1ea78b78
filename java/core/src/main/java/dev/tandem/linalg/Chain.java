package dev.tandem.linalg;

import dev.tandem.Scope;
import dev.tandem.ShapeException;
import dev.tandem.Tensor;
import java.util.Arrays;

/** The product of several matrices, in the cheapest order. */
final class Chain {
  private Chain() {}

  static Tensor product(Tensor[] factors) {
    int count = factors.length;
    if (count < 2) {
      throw new IllegalArgumentException("multiDot: needs two factors or more, but got " + count);
    }
    // Factor i has sizes[i] rows and sizes[i + 1] columns.
    long[] sizes = new long[count + 1];
    for (int i = 0; i < count; i++) {
      Tensor factor = factors[i];
      boolean isRow = i == 0 && factor.rank() == 1;
      boolean isColumn = i == count - 1 && factor.rank() == 1;
      if (!(isRow || isColumn || factor.rank() == 2) || (i > 0 && factor.size(0) != sizes[i])) {
        throw new ShapeException(
            "multiDot: factor %d has shape %s, which does not continue the product"
                .formatted(i, Arrays.toString(factor.shape())));
      }
      sizes[i] = isRow ? 1 : factor.size(0);
      sizes[i + 1] = isColumn ? 1 : factor.size(-1);
    }
    try (Scope scope = Scope.open()) {
      return multiply(factors, splits(sizes), 0, count - 1).keep();
    }
  }

  /** For each run of factors, the last of the left operand of its last product. */
  private static int[][] splits(long[] sizes) {
    int count = sizes.length - 1;
    int[][] splits = new int[count][count];
    double[][] costs = new double[count][count];
    for (int first = count - 2; first >= 0; first--) {
      for (int last = first + 1; last < count; last++) {
        costs[first][last] = Double.POSITIVE_INFINITY;
        for (int split = first; split < last; split++) {
          double own = (double) sizes[first] * sizes[split + 1] * sizes[last + 1];
          double cost = costs[first][split] + costs[split + 1][last] + own;
          if (cost < costs[first][last]) {
            costs[first][last] = cost;
            splits[first][last] = split;
          }
        }
      }
    }
    return splits;
  }

  private static Tensor multiply(Tensor[] factors, int[][] splits, int first, int last) {
    if (first == last) {
      return factors[first];
    }
    int split = splits[first][last];
    return multiply(factors, splits, first, split).mmul(multiply(factors, splits, split + 1, last));
  }
}
