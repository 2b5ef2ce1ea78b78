package dev.tandem.internal.ops;

import dev.tandem.Tensor;
import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/** Builds the set operations from a sort and a pass over its result. */
public final class SetOps {
  private SetOps() {}

  public static Tensor searchSorted(Tensor sorted, Tensor values, boolean right) {
    return Call.of(Ops.SEARCH_SORTED).input(sorted).input(values).ints(right ? 1 : 0).run();
  }

  public static Tensor isIn(Tensor values, Tensor members) {
    try (Tensor sorted = sortAll(members)) {
      return Call.of(Ops.CONTAINS_SORTED).input(sorted).input(values).run();
    }
  }

  public static Tensor unique(Tensor input) {
    Tensor[] runs = uniqueCounts(input);
    runs[1].close();
    return runs[0];
  }

  /** The values and their counts. */
  public static Tensor[] uniqueCounts(Tensor input) {
    try (Tensor sorted = sortAll(input)) {
      long count = countRuns(sorted);
      return Call.of(Ops.RUNS).input(sorted).ints(count).runAll();
    }
  }

  /** The values, their counts, their first indices, and the inverse. */
  public static Tensor[] uniqueAll(Tensor input) {
    try (Tensor flat = input.reshape(input.length());
        Tensor sorted = flat.sort(0);
        Tensor flatOrder = flat.argSort(0);
        Tensor order = flatOrder.reshape(input.shape())) {
      long count = countRuns(sorted);
      return Call.of(Ops.RUNS).input(sorted).input(order).ints(count).runAll();
    }
  }

  private static Tensor sortAll(Tensor input) {
    try (Tensor flat = input.reshape(input.length())) {
      return flat.sort(0);
    }
  }

  private static long countRuns(Tensor sorted) {
    return Call.of(Ops.COUNT_RUNS).input(sorted).runToLong();
  }
}
