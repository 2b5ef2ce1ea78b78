package dev.tandem;

import dev.tandem.internal.Ops;
import dev.tandem.internal.call.Call;

/** Builds the set operations from a sort and a pass over its result. */
final class SetOps {
  private SetOps() {}

  static Tensor searchSorted(Tensor sorted, Tensor values, boolean right) {
    return Call.of(Ops.SEARCH_SORTED).input(sorted).input(values).ints(right ? 1 : 0).run();
  }

  static Tensor isIn(Tensor values, Tensor members) {
    try (Tensor sorted = sortAll(members)) {
      return Call.of(Ops.CONTAINS_SORTED).input(sorted).input(values).run();
    }
  }

  static Tensor unique(Tensor input) {
    UniqueCounts unique = uniqueCounts(input);
    unique.counts().close();
    return unique.values();
  }

  static UniqueCounts uniqueCounts(Tensor input) {
    try (Tensor sorted = sortAll(input)) {
      long count = countRuns(sorted);
      Tensor[] runs = Call.of(Ops.RUNS).input(sorted).ints(count).runAll();
      return new UniqueCounts(runs[0], runs[1]);
    }
  }

  static UniqueAll uniqueAll(Tensor input) {
    try (Tensor flat = input.reshape(input.length());
        Tensor sorted = flat.sort(0);
        Tensor flatOrder = flat.argSort(0);
        Tensor order = flatOrder.reshape(input.shape())) {
      long count = countRuns(sorted);
      Tensor[] runs = Call.of(Ops.RUNS).input(sorted).input(order).ints(count).runAll();
      return new UniqueAll(runs[0], runs[1], runs[2], runs[3]);
    }
  }

  private static Tensor sortAll(Tensor input) {
    try (Tensor flat = input.reshape(input.length())) {
      return flat.sort(0);
    }
  }

  private static long countRuns(Tensor sorted) {
    try (Tensor count = Call.of(Ops.COUNT_RUNS).input(sorted).run()) {
      return count.getLong();
    }
  }
}
